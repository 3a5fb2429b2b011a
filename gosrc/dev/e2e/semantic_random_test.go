package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/sqltext"
)

var (
	worldTables = []string{"t0", "t1", "t2", "t3"}
	worldShapes = map[string][]foreignKey{
		"star":      {{"t0", "t1"}, {"t0", "t2"}, {"t0", "t3"}},
		"chain":     {{"t0", "t1"}, {"t1", "t2"}, {"t2", "t3"}},
		"two facts": {{"t0", "t2"}, {"t1", "t2"}, {"t3", "t0"}},
	}
	worldLabels = []string{"a", "a%", "ab", "b"}
	// The instants lie around midnights, a quarter's end, and the clock changes of Berlin and Havana.
	worldInstants = []string{
		"2025-03-29T23:30:00Z", "2025-03-30T22:30:00Z", "2025-03-31T23:59:59.9995Z", "2025-04-01T00:00:00Z",
		"2025-11-02T03:59:00Z", "2025-11-02T04:30:00Z", "2025-12-31T23:30:00Z",
	}
	worldDays = []string{"2025-03-29", "2025-03-30", "2025-03-31", "2025-04-01", "2025-11-01", "2025-11-02", "2026-01-01"}
)

func TestSemanticAnswersMatchANaiveEvaluator(t *testing.T) {
	t.Parallel()
	// Logins, and compiling plans for tables without statistics, would take most of the time.
	c := start(t, "reuse_connections", "on")
	analyst := c.agent("analyst")
	c.admin("ALTER ROLE analyst SET jit = off")
	for _, table := range worldTables {
		c.admin(fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, label text COLLATE "C", n int, at timestamptz,
			t0_id int, t1_id int, t2_id int, t3_id int); GRANT SELECT ON %[1]s TO analyst`, table))
	}
	for _, shape := range []string{"star", "chain", "two facts"} {
		c.admin(worldModels(worldShapes[shape]))
		t.Run(shape, func(t *testing.T) {
			rapid.Check(t, func(r *rapid.T) {
				w := drawWorld(r, worldShapes[shape])
				c.admin(w.insertSQL())
				for range 4 {
					q := drawQuestion(r)
					request, _ := json.Marshal(q)
					reply := analyst.in(t).call("semantic_query", q)
					require.False(r, reply.isError, "%s: %s", request, reply.text)
					got := [][]string{}
					for _, row := range decode[struct{ Rows [][]any }](t, reply.text).Rows {
						texts := make([]string, len(row))
						for i, value := range row {
							texts[i] = comparableText(value)
						}
						got = append(got, texts)
					}
					require.Equal(r, w.answer(q), got, "%s\n%s", request, w.insertSQL())
				}
			})
		})
	}
}

// worldModels declares the first key at its child, the second at its parent and the third at both.
func worldModels(keys []foreignKey) (sql string) {
	for _, table := range worldTables {
		relationships := []args{}
		for i, key := range keys {
			if key.child == table && i != 1 {
				relationships = append(relationships, args{"name": key.parent, "kind": "many_to_one", "target": key.parent,
					"on": fmt.Sprintf("this.%s_id = %[1]s.id", key.parent)})
			}
			if key.parent == table && i != 0 {
				relationships = append(relationships, args{"name": key.child, "kind": "one_to_many", "target": key.child,
					"on": fmt.Sprintf("this.id = %s.%s_id", key.child, table)})
			}
		}
		links, _ := json.Marshal(relationships)
		safety := "null"
		if table == "t2" {
			safety = `{"required_predicates": ["n IS DISTINCT FROM ${param:hidden}"]}`
		}
		sql += modelSQL(fmt.Sprintf(`{"name": %q, "source": %[1]q, "relationships": %s, "safety": %s,
			"dimensions": [{"name": "label", "expr": "label"}, {"name": "filled", "expr": "coalesce(label, 'none')"},
				{"name": "n", "expr": "n"}, {"name": "at", "expr": "at"}],
			"measures": [{"name": "rows", "agg": "count"}, {"name": "known", "agg": "count", "expr": "n"},
				{"name": "kinds", "agg": "count_distinct", "expr": "n"}, {"name": "total", "agg": "sum", "expr": "n"},
				{"name": "total_a", "agg": "sum", "expr": "n", "filters": ["label = 'a'"]}, {"name": "mean", "agg": "avg", "expr": "n"},
				{"name": "low", "agg": "min", "expr": "n"}, {"name": "high", "agg": "max", "expr": "n"},
				{"name": "median", "agg": {"custom": {"sql": "percentile_disc(0.5) WITHIN GROUP (ORDER BY n)"}}}]}`, table, links, safety))
	}
	return sql + metricSQL(`{"name": "share", "kind": {"ratio": {"numerator": "t0.total", "denominator": "t1.rows"}}}`) +
		metricSQL(`{"name": "gap", "kind": {"derived": {"expr": "{t0.rows} - {t1.total}"}}}`)
}

// pick chooses evenly. rapid.SampledFrom favours the first choices, which leaves the last measures and operators untried.
func pick[T any](r *rapid.T, choices ...T) T {
	return choices[rapid.Custom(func(r *rapid.T) (n int) {
		for range 7 {
			if n *= 2; rapid.Bool().Draw(r, "bit") {
				n++
			}
		}
		return n % len(choices)
	}).Draw(r, "choice")]
}

func pickOrNull[T any](r *rapid.T, choices ...T) *T {
	if pick(r, false, false, false, false, true) {
		return nil
	}
	return new(pick(r, choices...))
}

func drawWorld(r *rapid.T, keys []foreignKey) world {
	w := world{tables: worldTables, keys: keys, rows: map[string][]*worldRow{}}
	for _, table := range worldTables {
		for id := range pick(r, 0, 1, 4, 5, 6, 6, 7, 7, 8, 8) {
			row := &worldRow{id: id, refs: map[string]*int{}, label: pickOrNull(r, worldLabels...), n: pickOrNull(r, 1, 5, 2, 0, -3)}
			if text := pickOrNull(r, worldInstants...); text != nil {
				at, _ := time.Parse(time.RFC3339, *text)
				row.at = &at
			}
			for _, key := range keys {
				if key.child == table {
					row.refs[key.parent] = pickOrNull(r, 0, 1, 2, 3, 99)
				}
			}
			w.rows[table] = append(w.rows[table], row)
		}
	}
	return w
}

func (w world) insertSQL() (sql string) {
	for _, table := range w.tables {
		records := []args{}
		for _, row := range w.rows[table] {
			record := args{"id": row.id, "label": row.label, "n": row.n, "at": row.at}
			for parent, id := range row.refs {
				record[parent+"_id"] = id
			}
			records = append(records, record)
		}
		text, _ := json.Marshal(records)
		sql += fmt.Sprintf("DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM json_populate_recordset(NULL::%[1]s, %s);\n",
			table, sqltext.QuoteLiteral(string(text)))
	}
	return sql
}

func drawQuestion(r *rapid.T) question {
	q := question{
		Limit: pick(r, 1000, 1000, 1000, 2), TimeZone: pick(r, "UTC", "Europe/Berlin", "America/Havana"), Params: args{"hidden": 2},
	}
	member := func(names ...string) string { return pick(r, worldTables...) + "." + pick(r, names...) }
	for range pick(r, 1, 2, 0, 3) {
		q.Dimensions = append(q.Dimensions, member("label", "filled", "n", "at."+pick(r, "day", "week", "month", "quarter", "year")))
	}
	for range max(pick(r, 2, 1, 3, 0), 1-len(q.Dimensions)) {
		measure := member("total", "rows", "known", "kinds", "total_a", "mean", "low", "high", "median")
		q.Measures = append(q.Measures, pick(r, measure, measure, measure, "share", "gap"))
	}
	for range pick(r, 1, 0, 0, 2) {
		tested := member("label", "filled", "n", "at")
		if q.Measures != nil {
			tested = pick(r, tested, tested, tested, pick(r, q.Measures...))
		}
		q.Filters = append(q.Filters, drawFilter(r, tested))
	}
	if pick(r, false, true) {
		q.OrderBy = []questionOrder{{pick(r, slices.Concat(q.Measures, q.Dimensions)...), pick(r, "desc", "asc")}}
	}
	return q
}

func drawFilter(r *rapid.T, member string) questionFilter {
	ops, values := semantic.Operators, append([]string{"%", "_", "none"}, worldLabels...)
	if _, name, _ := strings.Cut(member, "."); name != "label" && name != "filled" {
		ops = slices.DeleteFunc(slices.Clone(ops), func(op string) bool { return op == "contains" || strings.HasSuffix(op, "_with") })
		if values = []string{"1", "0", "5", "1.5", "-3", "9999999999"}; name == "at" {
			values = worldDays
		}
	}
	filter := questionFilter{Member: member, Op: pick(r, ops...)}
	count, fixed := map[string]int{"is_null": 0, "is_not_null": 0, "gt": 1, "gte": 1, "lt": 1, "lte": 1, "in_range": 2}[filter.Op]
	if !fixed {
		count = pick(r, 1, 2, 3)
	}
	for range count {
		filter.Values = append(filter.Values, pick(r, values...))
	}
	return filter
}
