package changes

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASummaryReadsAsASentence(t *testing.T) {
	many := &Summary{}
	for i := range maxNamed + 2 {
		many.Tables = append(many.Tables, Table{Name: fmt.Sprint("t", i), Updated: 2})
	}
	assert.Regexp(t, `^update 2 rows of t0, 2 of t1, .* and 2 of t9, and change 4 rows in 2 more tables$`, many.String())
	many.Tables[maxNamed].Uncounted = Foreign
	assert.Contains(t, many.String(), "change any number of rows in 2 more tables")

	for want, summary := range map[string]*Summary{
		"change nothing": {},
		"delete 1 row of a and 3 of b, and insert 2 rows into b": {Tables: []Table{{Name: "a", Deleted: 1}, {Name: "b", Deleted: 3, Inserted: 2}}},
		"drop a, and truncate or rewrite b, and change the system catalogs (definitions, grants or roles)": {
			Tables: []Table{{Name: "b", Uncounted: Replaced}, {Name: "a", Uncounted: Dropped}}, SchemaChanged: true,
		},
	} {
		assert.Equal(t, want, summary.String())
	}
}

func TestAnyFurtherChangeIsNotWithinWhatWasShown(t *testing.T) {
	shown := &Summary{Tables: []Table{{Name: "a", Inserted: 1, Updated: 2, Deleted: 3}, {Name: "b", Uncounted: Replaced}}}
	assert.True(t, shown.Within(shown))
	assert.True(t, (&Summary{Tables: []Table{{Name: "a", Deleted: 1}}}).Within(shown))
	assert.False(t, (&Summary{SchemaChanged: true}).Within(shown))
	for _, more := range []Table{
		{Name: "a", Inserted: 2}, {Name: "a", Updated: 3}, {Name: "a", Deleted: 4}, {Name: "a", Uncounted: Replaced},
		{Name: "b", Uncounted: Dropped}, {Name: "c", Inserted: 1},
	} {
		assert.False(t, (&Summary{Tables: []Table{more}}).Within(shown), more)
	}
}

func TestUncountedTablesComeFirstAndThenTheLargest(t *testing.T) {
	want := []Table{{Name: "z", Uncounted: Dropped}, {Name: "y", Deleted: 9}, {Name: "a", Updated: 1}, {Name: "b", Inserted: 1}}
	got := []Table{want[3], want[1], want[2], want[0]}
	slices.SortFunc(got, byWeight)
	assert.Equal(t, want, got)
}

func TestOnlyAToolsOwnTablesAreExempt(t *testing.T) {
	work := &ownWork{schema: "kept", records: []string{"aidb.origins"}}
	assert.True(t, work.covers(relation{schema: "kept", own: true}))
	assert.True(t, work.covers(relation{Table: Table{Name: "aidb.origins"}}))
	assert.False(t, work.covers(relation{schema: "kept"}), "another role's table")
	assert.False(t, work.covers(relation{schema: "shop", own: true}))

	found := &Summary{Tables: []Table{{Name: "kept.t", Inserted: 9, exempt: true}, {Name: "shop.t", Deleted: 1}}, SchemaChanged: true}
	assert.Equal(t, &Summary{Tables: found.Tables[1:]}, (&Meter{ownWork: work, result: found}).Chargeable())
	assert.Equal(t, found, (&Meter{result: found}).Chargeable())
}

func TestStatisticsAreNoChangeOfTheSchema(t *testing.T) {
	assert.EqualValues(t, 2, catalogRows(map[uint32]relation{
		1259:  {Table: Table{Name: "pg_catalog.pg_class", Updated: 2}, kind: "r"},
		2619:  {Table: Table{Name: "pg_catalog.pg_statistic", Inserted: 5}, kind: "r"},
		20000: {Table: Table{Name: "shop.t", Inserted: 7}, kind: "r"},
	}))
}
