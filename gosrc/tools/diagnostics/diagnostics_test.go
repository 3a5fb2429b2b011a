package diagnostics

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyStatementsWithoutTheirConstantsAreShown(t *testing.T) {
	for sql, shown := range map[string]bool{
		"(SELECT $1)": true, "INSERT INTO t VALUES ($1)": true, "PREPARE p (int) AS SELECT $1": true, "SELECT t.into FROM t": true,
		"ALTER ROLE r PASSWORD 'x'": false, "SELECT 'secret' INTO t": false, "EXECUTE p('x')": false, "": false,
	} {
		assert.Equal(t, shown, isNormalized(sql), sql)
	}
}

func TestParametersAreMovedToWhereTheGrammarTakesThem(t *testing.T) {
	mended, count := withValidParameters("SELECT now() - interval $3, extract($1 FROM at), '$9', $2")
	assert.Equal(t, "SELECT now() - $3::interval, pg_catalog.extract($1, at), '$9', $2", mended)
	assert.Equal(t, 3, count)
}

func TestAPlanShowsHowEachTableIsRead(t *testing.T) {
	found := usesOf(&planNode{
		HashCond: "(o.customer = c.id)", SortKey: []string{"o.day DESC", "o.id", "c.id"},
		Plans: []planNode{
			{Relation: "orders", Alias: "o", Filter: "(o.paid AND (o.total > $1) AND (o.note = '(c.x = 1)'::text))"},
			{Relation: "customers", Alias: "c", Filter: "((lower(c.mail) = $2) AND ((c.name)::text ~~ 'A%'::text))"},
		},
	})
	assert.Equal(t, &use{scanned{relation: "orders"}, []string{"customer", "note", "paid"}, []string{"total"}, []string{"day DESC", "id"}, nil}, found["o"])
	assert.Equal(t, &use{scanned{relation: "customers"}, []string{"id", "(lower(mail))"}, []string{"name text_pattern_ops"}, nil, nil}, found["c"])
}

func TestEqualKeysComeBeforeARange(t *testing.T) {
	lists := (&use{equal: []string{"a", "b"}, ranged: []string{"r"}}).keyLists()
	assert.Subset(t, lists, [][]string{{"a"}, {"r"}, {"a", "r"}, {"a", "b", "r"}})
	assert.NotContains(t, lists, []string{"r", "a"})
}

func TestAHypotheticalIndexIsKnownByItsNumber(t *testing.T) {
	index := hypotheticalIndex{Name: "<135>btree_t_a"}
	assert.True(t, index.isIn(`Index Scan using "<135>btree_t_a" on t`))
	assert.False(t, index.isIn(`Index Scan using "<1356>btree_t_a" on t`))
}
