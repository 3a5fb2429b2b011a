package advice

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
)

// failedAt is a failure whose position is at the ^ in the statement, if it has one.
func failedAt(marked string) failure {
	before, after, found := strings.Cut(marked, "^")
	failed := failure{Error: &pg.Error{Statement: before + after}}
	if found {
		failed.Position = int32(utf8.RuneCountInString(before)) + 1
	}
	return failed
}

func TestSurroundingsCountCharacters(t *testing.T) {
	assert.Equal(t, "SELECT 'éé', <HERE>x", failedAt("SELECT 'éé',\n\t^x").surroundings())
	assert.Equal(t, "SELECT<HERE>", failedAt("SELECT^").surroundings())
	assert.Empty(t, failedAt("SELECT").surroundings())
	long := strings.Repeat("€", 50)
	assert.Regexp(t, `^…€{19}a<HERE>b€{19}…$`, failedAt(long+"a^b"+long).surroundings())
}

func TestSyntaxHints(t *testing.T) {
	for marked, want := range map[string]string{
		"SELECT TOP ^5 * FROM t":           "Postgres has no TOP",
		"SELECT ^`a` FROM t":               "double quotes",
		"SELECT 'O'^Brien'":                "A quote is stray or missing",
		"SELECT 'it's a ^long way'":        "too early or begun too late, at: SELECT 'it<HERE>'s",
		"SELECT 'fine', top FROM ^WHERE x": "^$",
	} {
		failed := failedAt(marked)
		failed.Code = syntaxError
		assert.Regexp(t, want, failed.hint(), marked)
	}
}

func TestTheCulpritIsAtThePositionOrInTheMessage(t *testing.T) {
	assert.Equal(t, []string{"s", `"T"`}, failedAt(`SELECT a FROM ^s . "T" x`).culprit())
	unplaced := failure{Error: &pg.Error{PgError: pgconn.PgError{Message: `relation "s.t" does not exist`}, Statement: "TRUNCATE a, S.T"}}
	assert.Equal(t, []string{"S", "T"}, unplaced.culprit())
}

func TestAHugeNameIsNeverHeldWhole(t *testing.T) {
	assert.Len(t, failedAt("SELECT ^"+strings.Repeat("a.", 100_000)+"a").culprit(), 8)
	assert.Equal(t, []string{strings.Repeat("é", 31)}, folded([]string{strings.Repeat("é", 100_000)}))
}

func TestAnOutputNameIsToldFromAType(t *testing.T) {
	assert.True(t, failedAt("SELECT a AS total FROM t WHERE ^total > 1").namesOutput("total"))
	assert.False(t, failedAt("SELECT CAST(a AS date) FROM t WHERE ^date > 1").namesOutput("date"))
}

func TestATableWithAnAliasGoesOnlyByThat(t *testing.T) {
	orders := table{Name: "shop.orders", Bare: "orders", Quoted: []string{"id"}}
	assert.True(t, orders.isMeantBy("Orders"))
	assert.Equal(t, []string{"shop.orders.id"}, orders.references(0))
	orders.aliases = []string{"O"}
	assert.False(t, orders.isMeantBy("orders"))
	assert.Equal(t, []string{"O.id"}, orders.references(0))
}

func TestALongListCountsTheRest(t *testing.T) {
	assert.Equal(t, "aa, bb, cc", lists.JoinSome([]string{"aa", "bb", "cc"}, 10))
	assert.Equal(t, "aa, bb and 1 more", lists.JoinSome([]string{"aa", "bb", "cc"}, 9))
}

func TestOnlyAnIndexIsBuiltConcurrently(t *testing.T) {
	assert.True(t, buildsConcurrently("reindex table Concurrently t"))
	assert.False(t, buildsConcurrently("CREATE TABLE t AS SELECT 'concurrently'"))
	assert.False(t, buildsConcurrently("REFRESH MATERIALIZED VIEW CONCURRENTLY v"))
}
