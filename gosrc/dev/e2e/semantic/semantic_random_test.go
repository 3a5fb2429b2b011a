package semantic

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/sqltext"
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
	}
	worldMeasures = map[string]struct{ agg, keys string }{
		"rows": {"count", ``}, "known": {"count", `, "expr": "n"`}, "kinds": {"count_distinct", `, "expr": "n"`},
		"total": {"sum", `, "expr": "n"`}, "total_a": {"sum", `, "expr": "n", "filters": ["label = 'a'"]`},
		"mean": {"avg", `, "expr": "n"`}, "low": {"min", `, "expr": "n"`}, "high": {"max", `, "expr": "n"`},
		"median": {"median", ``}, "median_a": {"median", `, "filters": ["label = 'a'"]`},
		"times_above": {"sum", `, "expr": "n * {ABOVE.n}"`},
	}
	worldGrains = []string{"month", "month", "quarter", "week", "year", "day"}
	worldZones  = []string{"UTC", "Europe/Berlin", "America/Havana"}
	worldLabels = []string{"a", "a%", "ab", "b"}
	// The instants lie around midnights, a quarter's end, and the clock changes of Berlin and Havana.
	worldInstants = []string{
		"2024-12-31T12:00:00Z", "2025-03-29T23:30:00Z", "2025-03-30T22:30:00Z", "2025-03-31T23:59:59.9995Z", "2025-04-01T00:00:00Z",
		"2025-11-02T03:59:00Z", "2025-11-02T04:30:00Z", "2025-12-31T23:30:00Z",
	}
	worldDays = []string{"2025-03-29", "2025-03-30", "2025-03-31", "2025-04-01", "2025-11-01", "2025-11-02", "2026-01-01"}
)

// declined is what a metric may be refused for, although the naive evaluator could work it out.
var declined = regexp.MustCompile(`cannot be added up by period|has no total across periods|a share above it|not made of whole|not a whole number of`)

func TestSemanticAnswersMatchANaiveEvaluator(t *testing.T) {
	t.Parallel()
	// Logins, and compiling plans for tables without statistics, would take most of the time.
	c := harness.Start(t, "reuse_connections", "on")
	analyst := c.Agent("analyst")
	c.Admin("ALTER ROLE analyst SET jit = off")
	for _, table := range worldTables {
		c.Admin(fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, label text COLLATE "C", n int, at timestamptz,
			a int, b int, c int, d int, e int); GRANT SELECT ON %[1]s TO analyst`, table))
	}
	answered := map[string]int{}
	for _, shape := range slices.Sorted(maps.Keys(worldShapes)) {
		t.Run(shape, func(t *testing.T) {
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
	for feature := range strings.FieldsSeq("cumulative offset share ratio derived nested metric_time or_group related above via routes rollup") {
		assert.GreaterOrEqual(t, answered[feature], 30, "answers with %s", feature)
	}
	assert.Less(t, answered["declined"], answered["measure"]/3)
}

// compareAnswers returns the features that an answer with rows has put to the test.
func compareAnswers(r *rapid.T, analyst *harness.Agent, d *drawing, q question) (features []string) {
	request, _ := json.Marshal(q)
	reply, e := analyst.Call("semantic_query", q), d.evaluator(q)
	want, context := e.answer(), fmt.Sprintf("%s\n%.300s\n%s", request, reply.Text, d.sql)
	if e.refusals != nil {
		require.Regexp(r, strings.Join(e.refusals, "|"), reply.Text, context)
		return nil
	}
	if reply.IsError {
		require.Regexp(r, declined, reply.Text, context)
		return []string{"declined"}
	}
	got := [][]string{}
	for _, row := range harness.Decode[struct{ Rows [][]any }](analyst.T, reply.Text).Rows {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = comparableText(value)
		}
		got = append(got, texts)
	}
	require.Equal(r, want, got, context)
	if len(got) == 0 {
		return nil
	}
	features = regexp.MustCompile(`metric_time|or_group|related|above|routes|rollup`).FindAllString(string(request)+reply.Text, -1)
	for _, name := range q.Measures {
		d.metric(name).walk(false, func(m *naiveMetric, _ bool) {
			if features = append(features, m.kind); m.name != name && m.kind != "measure" {
				features = append(features, "nested")
			}
		})
	}
	if q.Via != nil {
		features = append(features, "via")
	}
	return slices.Compact(slices.Sorted(slices.Values(features)))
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
		sql += modelSQL(strings.ReplaceAll(fmt.Sprintf(`{"name": %q, "source": %[1]q, "relationships": %s, "safety": {%s}, "measures": [%s],
			"dimensions": [{"name": "label", "expr": "label"}, {"name": "filled", "expr": "coalesce(label, 'none')"},
				{"name": "n", "expr": "n"}, {"name": "at", "expr": "at"}%s]}`,
			table, links, map[string]string{"t2": `"required_predicates": ["n IS DISTINCT FROM ${param:hidden}"]`}[table], strings.Join(measures, ", "),
			map[string]string{"t0": `, {"name": "above", "expr": "coalesce({ABOVE.label}, 'none')"}`}[table]), "ABOVE", keys[0].parent))
	}
	return sql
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

// drawing is a random world, and the SQL that sets it up.
type drawing struct {
	world
	r     *rapid.T
	shape string
	sql   string
	// tables are those that questions ask about. shared are the dimensions that a share may be within: a time, and another.
	tables, shared []string
	zone           string
}

func newDrawing(r *rapid.T, shape string) *drawing {
	d := &drawing{r: r, shape: shape, tables: worldTables, zone: pick(r, worldZones...), sql: "DELETE FROM aidb.metric_definitions;\n"}
	d.world = world{keys: worldShapes[shape], rows: map[string][]*worldRow{}, metrics: map[string]*naiveMetric{}}
	if shape == "rollups" {
		d.tables = []string{"t0"}
	}
	d.shared = []string{pick(r, "metric_time", "metric_time", d.member("at")) + "." + pick(r, worldGrains...), d.member("label", "filled", "n")}
	for _, table := range worldTables {
		d.addRows(table)
	}
	for i := range 5 {
		d.addMetric(fmt.Sprint("m", i))
	}
	if shape == "rollups" {
		d.addRollups()
	}
	return d
}

func (d *drawing) addRows(table string) {
	records := []args{}
	for id := range pick(d.r, 0, 1, 4, 5, 6, 6, 7, 7, 8, 8) {
		row := &worldRow{id: id, refs: map[string]*int{}, label: pickOrNull(d.r, worldLabels...), n: pickOrNull(d.r, 1, 5, 2, 0, -3)}
		if text := pickOrNull(d.r, worldInstants...); text != nil {
			at, _ := time.Parse(time.RFC3339, *text)
			row.at = &at
		}
		record := args{"id": row.id, "label": row.label, "n": row.n, "at": row.at}
		for _, key := range d.keys {
			if key.child == table {
				row.refs[key.name] = pickOrNull(d.r, 0, 1, 2, 3, 99)
				record[key.name] = row.refs[key.name]
			}
		}
		d.rows[table], records = append(d.rows[table], row), append(records, record)
	}
	text, _ := json.Marshal(records)
	d.sql += fmt.Sprintf("DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM json_populate_recordset(NULL::%[1]s, %s);\n",
		table, sqltext.QuoteLiteral(string(text)))
}

func (d *drawing) member(names ...string) string {
	if name := pick(d.r, names...); !strings.Contains(name, "above") {
		return pick(d.r, d.tables...) + "." + name
	} else if d.shape != "rollups" || pick(d.r, true, false, false) {
		return "t0." + name
	}
	return d.member(names[0])
}

func (d *drawing) measure() string {
	return d.member("total", "total", "total", "rows", "rows", "known", "total_a", "times_above", "mean", "low", "high",
		pick(d.r, "kinds", "median", "median_a"))
}

func (d *drawing) measureOrMetric() string {
	if len(d.metrics) == 0 || pick(d.r, true, false) {
		return d.measure()
	}
	return pick(d.r, slices.Sorted(maps.Keys(d.metrics))...)
}

// metricFilter may name a dimension of t0 if there are only measures of t0 below.
func (d *drawing) metricFilter(operands ...*naiveMetric) string {
	filter := pick(d.r, "n > 0", "label || '}' <> 'b}'", "{t0.above} <> 'a'")
	for _, operand := range operands {
		operand.walk(false, func(m *naiveMetric, _ bool) {
			if m.kind == "measure" && tableOf(m.name) != "t0" && filter[0] == '{' {
				filter = "n > 0"
			}
		})
	}
	if d.shape == "rollups" {
		filter = pick(d.r, filter, "", "", "")
	}
	return pick(d.r, "", "", "", filter)
}

func (d *drawing) addMetric(name string) {
	m := &naiveMetric{name: name, kind: pick(d.r, "cumulative", "cumulative", "offset", "offset", "share", "ratio", "derived")}
	var operands []args
	for range 1 + strings.Count("ratio derived", m.kind) {
		operand := d.metric(d.measureOrMetric())
		m.operands, m.filters = append(m.operands, operand), append(m.filters, d.metricFilter(operand))
		operands = append(operands, args{"member": operand.name, "filter": orNil(m.filters[len(operands)])})
	}
	m.filter = d.metricFilter(m.operands...)
	settings := args{"measure": operands[0]}
	switch m.kind {
	case "ratio":
		settings = args{"numerator": operands[0], "denominator": operands[1]}
	case "derived":
		braced := func(i int) string { return "{" + strings.TrimSuffix(m.operands[i].name+" | "+m.filters[i], "| ") + "}" }
		settings = args{"expr": braced(0) + " - " + braced(1)}
	case "share":
		m.over = pick(d.r, nil, d.shared[:1], d.shared[:1], d.shared[1:], d.shared)
		settings["over"] = m.over
	case "offset":
		m.periods, m.grain = pick(d.r, 1, 1, 2, 3), pick(d.r, "", "", "", "", "year", "quarter", "month", "week")
		m.choice = pick(d.r, "value", "delta", "growth")
		settings["periods"], settings["grain"], settings["output"] = m.periods, orNil(m.grain), m.choice
	case "cumulative":
		m.choice = pick(d.r, "sum", "sum", "sum", "avg", "min", "max")
		switch settings["agg"] = m.choice; pick(d.r, "running", "trailing", "to date") {
		case "trailing":
			m.periods = pick(d.r, 1, 2, 3, 7)
			settings["window"] = args{"trailing": args{"periods": m.periods}}
		case "to date":
			m.grain = pick(d.r, "year", "year", "quarter", "month", "week")
			settings["window"] = args{"grain_to_date": args{"grain": m.grain}}
		}
	}
	spec, _ := json.Marshal(args{"name": name, "filter": orNil(m.filter), "kind": args{m.kind: settings}})
	d.metrics[name], d.sql = m, d.sql+metricSQL(string(spec))+"\n"
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (d *drawing) addRollups() {
	most := func(names ...string) []string {
		return slices.DeleteFunc(names, func(string) bool { return pick(d.r, true, false, false, false, false, false) })
	}
	var rollups []args
	for i := range 3 {
		rollups = append(rollups, args{
			"name": fmt.Sprint("r", i), "time_zone": pick(d.r, d.zone, d.zone, d.zone, pick(d.r, worldZones...)),
			"dimensions": most("label", "filled", "n", pick(d.r, "at", "at.hour", "at.day", "at.day", "at.week", "at.month", "at.month", "at.year")),
			"measures":   most(slices.Sorted(maps.Keys(worldMeasures))...),
		})
	}
	keys, _ := json.Marshal(args{"pre_aggregations": rollups})
	d.sql += fmt.Sprintf("SELECT aidb.create_semantic_model(spec || %s) FROM aidb.semantic_models WHERE name = 't0'; SELECT aidb.refresh_rollups();",
		sqltext.QuoteLiteral(string(keys)))
}

func (d *drawing) question() question {
	r := d.r
	q := question{Limit: pick(r, 1000, 1000, 1000, 2), TimeZone: d.zone, Params: args{"hidden": 2}}
	for range pick(r, 2, 1, 1, 3, 1, 2, 0) {
		q.Measures = append(q.Measures, d.measureOrMetric())
	}
	times := []string{d.member("at") + "." + pick(r, worldGrains...)}
	for _, name := range q.Measures {
		d.metric(name).walk(false, func(m *naiveMetric, _ bool) {
			if q.Dimensions = append(q.Dimensions, m.over...); m.isOverTime() {
				q.Dimensions, times = append(q.Dimensions, d.shared[0]), nil
			}
		})
	}
	for range max(pick(r, 1, 2, 0, 0, 1), 1-len(q.Measures)) {
		q.Dimensions = append(q.Dimensions, pick(r, append(times, d.member("label", "filled", "n", "above"), d.member("label", "n"))...))
	}
	q.Dimensions = slices.Compact(slices.Sorted(slices.Values(q.Dimensions)))
	d.addFilters(&q)
	if d.shape == "cycles" {
		q.Via = pick(r, nil, []string{"t1"}, []string{"t1"}, []string{"t3.d"}, []string{"t3.e"}, []string{"t0.c"}, []string{"t2"})
	}
	if pick(r, false, true) {
		q.OrderBy = []questionOrder{{pick(r, slices.Concat(q.Measures, q.Dimensions)...), pick(r, "desc", "asc")}}
	}
	return q
}

func (d *drawing) addFilters(q *question) {
	r := d.r
	onRows := func() questionFilter {
		tested := d.member("label", "filled", "n", "at", "above")
		if q.Measures != nil {
			tested = pick(r, tested, tested, d.shared[0][:strings.LastIndex(d.shared[0], ".")])
		}
		f := drawFilter(r, tested)
		if tested != "metric_time" && d.shape != "rollups" {
			f.Related = pick(r, "", "", "", "some", "none")
		}
		return f
	}
	onGroups := onRows
	if q.Measures != nil {
		onGroups = func() questionFilter { return drawFilter(r, pick(r, q.Measures...)) }
	}
	for range pick(r, 1, 1, 0, 0, 2) {
		q.Filters = append(q.Filters, pick(r, onRows, onRows, onRows, onGroups)())
	}
	either := pick(r, onRows, onRows, onGroups)
	for _, group := range pick(r, nil, nil, nil, nil, []int{0, 1}, []int{2, 1, 2}) {
		f := either()
		f.OrGroup = &group
		q.Filters = append(q.Filters, f)
	}
}

func drawFilter(r *rapid.T, member string) questionFilter {
	ops, values := semantic.Operators, append([]string{"%", "_", "none"}, worldLabels...)
	if _, name, _ := strings.Cut(member, "."); name != "label" && name != "filled" && name != "above" {
		ops = slices.DeleteFunc(slices.Clone(ops), func(op string) bool { return op == "contains" || strings.HasSuffix(op, "_with") })
		if values = []string{"1", "0", "5", "1.5", "-3", "9999999999"}; name == "at" || member == "metric_time" {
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
	slices.Sort(filter.Values)
	return filter
}
