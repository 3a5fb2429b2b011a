package semantic

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/lists"
)

var (
	worldTables = []string{"t0", "t1", "t2", "t3"}
	// The first key of each shape leads from t0 to the model that its references name.
	worldShapes = map[string][]foreignKey{
		"star":      {{"a", "t0", "t1"}, {"b", "t0", "t2"}, {"c", "t0", "t3"}},
		"chain":     {{"a", "t0", "t1"}, {"b", "t1", "t2"}, {"c", "t2", "t3"}},
		"two facts": {{"a", "t0", "t2"}, {"b", "t1", "t2"}, {"c", "t3", "t0"}},
		"cycles":    {{"a", "t0", "t1"}, {"b", "t1", "t2"}, {"c", "t0", "t2"}, {"d", "t3", "t0"}, {"e", "t3", "t0"}},
		"rollups":   {{"a", "t0", "t1"}, {"b", "t3", "t2"}, {"c", "t3", "t0"}},
		// Only t0 is asked about, and mostly over time.
		"time": {{"a", "t0", "t1"}, {"b", "t0", "t2"}, {"c", "t0", "t3"}},
		// The last, as it drops the tables' keys. Those of t3 then repeat.
		"without keys": {{"a", "t0", "t1"}, {"b", "t0", "t2"}, {"c", "t0", "t3"}},
	}
	worldMeasures = map[string]struct {
		agg, keys, time string
		isSnapshot      bool
	}{
		"rows":        {agg: "count"},
		"known":       {agg: "count", keys: `, "expr": "n"`},
		"kinds":       {agg: "count_distinct", keys: `, "expr": "n"`},
		"total":       {agg: "sum", keys: `, "expr": "n"`},
		"total_a":     {agg: "sum", keys: `, "expr": "n", "filters": ["label = 'a'"]`},
		"total_due":   {agg: "sum", keys: `, "expr": "n", "time": "due"`, time: "due"},
		"closing":     {agg: "sum", keys: `, "expr": "n", "snapshot": {"time": "at", "per": ["label"]}`, isSnapshot: true},
		"opening_a":   {agg: "median", keys: `, "filters": ["label = 'a'"], "snapshot": {"time": "at", "pick": "first"}`, isSnapshot: true},
		"mean":        {agg: "avg", keys: `, "expr": "n"`},
		"low":         {agg: "min", keys: `, "expr": "n"`},
		"high":        {agg: "max", keys: `, "expr": "n"`},
		"median":      {agg: "median"},
		"median_a":    {agg: "median", keys: `, "filters": ["label = 'a'"]`},
		"times_above": {agg: "sum", keys: `, "expr": "n * {ABOVE.n}"`},
	}
	worldGrains = []string{"month", "month", "quarter", "week", "year", "day"}
	worldZones  = []string{"UTC", "Europe/Berlin", "America/Havana"}
	worldLabels = []string{"a", "a%", "ab", "b"}
	// The instants lie around midnights, a quarter's end, and the clock changes of Berlin and Havana.
	worldInstants = []string{
		"2024-12-31T12:00:00Z", "2025-03-29T23:30:00Z", "2025-03-30T22:30:00Z", "2025-03-31T23:59:59.9995Z", "2025-04-01T00:00:00Z",
		"2025-11-02T03:59:00Z", "2025-11-02T04:30:00Z", "2025-12-31T23:30:00Z",
	}
	worldDays = []string{"2025-01-31", "2025-03-29", "2025-03-30", "2025-03-31", "2025-04-01", "2025-04-30", "2025-11-01", "2025-11-02", "2026-01-01"}
)

// declined is what a metric may be refused for, although the naive evaluator could work it out.
var declined = regexp.MustCompile(`cannot be added up by period|has no total across periods|a share above it|not made of whole|not a whole number of`)

func TestSemanticAnswersMatchANaiveEvaluator(t *testing.T) {
	t.Parallel()
	// Logins would take most of the time.
	c := harness.Start(t, "reuse_connections", "on")
	analyst := c.Agent("analyst")
	for _, table := range worldTables {
		c.Admin(fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, label text COLLATE "C", n int, at timestamptz, due date,
			a int, b int, c int, d int, e int); GRANT SELECT ON %[1]s TO analyst`, table))
	}
	answered := map[string]int{}
	for _, shape := range slices.Sorted(maps.Keys(worldShapes)) {
		t.Run(shape, func(t *testing.T) {
			if shape == "without keys" {
				for _, table := range worldTables {
					c.Admin(fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %[1]s_pkey", table))
				}
			}
			c.Admin("DELETE FROM aidb.metric_definitions; DELETE FROM aidb.model_definitions;" + worldModels(worldShapes[shape]))
			rapid.Check(t, func(r *rapid.T) {
				d := newDrawing(r, shape)
				c.Admin(d.sql)
				for range 4 {
					for _, feature := range compareAnswers(r, analyst.In(t), d, d.question()) {
						answered[feature]++
					}
				}
			})
		})
	}
	t.Log(answered)
	for feature := range strings.FieldsSeq("cumulative offset share ratio derived nested metric_time or_group related above via routes rollup " +
		"snapshot own_time fill_gaps fixed_length first average infinity ceiling kept") {
		assert.GreaterOrEqual(t, answered[feature], 30, "answers with %s", feature)
	}
	for feature := range strings.FieldsSeq("distinct_window no_axis repeats despite_repeats") {
		assert.GreaterOrEqual(t, answered[feature], 3, "answers with %s", feature)
	}
	assert.Less(t, answered["declined"], answered["measure"]/3)
}

// compareAnswers returns the features that an answer with rows has put to the test.
func compareAnswers(r *rapid.T, analyst *harness.Agent, d *drawing, q question) (features []string) {
	request, _ := json.Marshal(q)
	reply, e := analyst.Call("semantic_query", q), d.evaluator(q)
	context := fmt.Sprintf("%s\n%.300s\n%s", request, reply.Text, d.sql)
	if reply.IsError && declined.MatchString(reply.Text) {
		return []string{"declined"}
	}
	if reply.IsError && d.repeats && strings.Contains(reply.Text, "repeats") {
		require.Regexp(r, `'t0.c'|'t3.c'|model 't3'`, reply.Text, context)
		return []string{"repeats"}
	}
	want := e.answer()
	if e.refusals != nil {
		require.Regexp(r, strings.Join(e.refusals, "|"), reply.Text, context)
		return nil
	}
	require.False(r, reply.IsError, context)
	got := comparableRows(analyst, reply.Text)
	require.Equal(r, want, got, context)
	if len(got) == 0 {
		return nil
	}
	features = regexp.MustCompile(`metric_time|or_group|related|above|routes|rollup|infinity`).FindAllString(string(request)+reply.Text, -1)
	note := func(feature string, applies bool) {
		if applies {
			features = append(features, feature)
		}
	}
	for _, name := range q.Measures {
		d.metric(name).walk(false, func(m *naiveMetric, _ bool) {
			measure := worldMeasures[grainOf(m.name)]
			features = append(features, m.kind, m.periodAgg)
			note("nested", m.name != name && m.kind != "measure")
			note("snapshot", measure.isSnapshot)
			note("own_time", measure.time != "" && strings.Contains(string(request), "metric_time"))
			note("fill_gaps", m.fillsGaps && e.axis >= 0)
			note("fixed_length", m.kind == "cumulative" && m.periods > 0 && m.grain != "")
			note("distinct_window", m.kind == "cumulative" && m.choice == "sum" && grainOf(m.operands[0].name) == "kinds")
			note("no_axis", m.kind == "cumulative" && e.axis < 0)
		})
	}
	note("via", q.Via != nil)
	note("ceiling", e.ceiling != "")
	note("despite_repeats", d.repeats && strings.Contains(string(request), "t3."))
	note("kept", keepsFirstMeasure(r, analyst, e, got, context))
	return slices.Compact(slices.Sorted(slices.Values(append(features, e.features...))))
}

// keepsFirstMeasure requires that an answer has every row that its first measure gives alone, with the same value.
// It reports whether that could be tried: a limit, a filter on groups or a required predicate may rightly remove rows.
func keepsFirstMeasure(r *rapid.T, analyst *harness.Agent, e *evaluator, together [][]string, context string) bool {
	if len(e.Measures) < 2 || len(together) == e.Limit || slices.ContainsFunc(e.Filters, e.isOnMeasure) {
		return false
	}
	alone := e.question
	alone.Measures, alone.OrderBy = alone.Measures[:1], nil
	first := e.evaluator(alone)
	first.groups()
	if first.refusals != nil || first.guarded != e.guarded {
		return false
	}
	together = lists.Map(together, func(row []string) []string { return row[:len(e.Dimensions)+1] })
	require.Subset(r, together, comparableRows(analyst, analyst.OK("semantic_query", alone)), context)
	return true
}

func comparableRows(analyst *harness.Agent, reply string) [][]string {
	return lists.Map(harness.Decode[struct{ Rows [][]any }](analyst.T, reply).Rows, func(row []any) []string { return lists.Map(row, comparableText) })
}

// worldModels declares the second key at its parent, the third at both ends, and the others at their child.
func worldModels(keys []foreignKey) (sql string) {
	for _, table := range slices.Backward(worldTables) {
		relationships := []args{}
		for i, key := range keys {
			if key.child == table && i != 1 {
				relationships = append(relationships, args{"name": key.name, "kind": "many_to_one", "target": key.parent,
					"on": fmt.Sprintf("this.%s = %s.id", key.name, key.parent)})
			}
			if key.parent == table && (i == 1 || i == 2) {
				relationships = append(relationships, args{"name": key.name, "kind": "one_to_many", "target": key.child,
					"on": fmt.Sprintf("this.id = %s.%s", key.child, key.name)})
			}
		}
		var measures []string
		for _, name := range slices.Sorted(maps.Keys(worldMeasures)) {
			agg := strings.Replace(`"`+worldMeasures[name].agg+`"`, `"median"`, `{"custom": {"sql": "percentile_disc(0.5) WITHIN GROUP (ORDER BY n)"}}`, 1)
			if table == "t0" || name != "times_above" {
				measures = append(measures, fmt.Sprintf(`{"name": %q, "agg": %s%s}`, name, agg, worldMeasures[name].keys))
			}
		}
		links, _ := json.Marshal(relationships)
		sql += modelSQL(strings.ReplaceAll(fmt.Sprintf(`{"name": %q, "source": %[1]q, "primary_key": ["id"], "default_time": "at",
			"relationships": %s, "safety": {%s}, "measures": [%s],
			"dimensions": [{"name": "label", "expr": "label"}, {"name": "filled", "expr": "coalesce(label, 'none')"},
				{"name": "n", "expr": "n"}, {"name": "at", "expr": "at"}, {"name": "due", "expr": "due"}%s]}`,
			table, links, map[string]string{"t2": `"required_predicates": ["n IS DISTINCT FROM ${param:hidden}"]`}[table], strings.Join(measures, ", "),
			map[string]string{"t0": `, {"name": "above", "expr": "coalesce({ABOVE.label}, 'none')"}`}[table]), "ABOVE", keys[0].parent))
	}
	return sql
}
