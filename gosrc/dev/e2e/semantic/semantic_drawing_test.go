package semantic

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/sqltext"
)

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
	// years moves all times, so that some drawings have today among them.
	years   int
	repeats bool
}

func newDrawing(r *rapid.T, shape string) *drawing {
	d := &drawing{r: r, shape: shape, tables: worldTables, zone: pick(r, worldZones...), sql: "DELETE FROM aidb.metric_definitions;\n"}
	d.world = world{keys: worldShapes[shape], rows: map[string][]*worldRow{}, metrics: map[string]*naiveMetric{}}
	if shape == "rollups" || shape == "time" {
		d.tables = []string{"t0"}
	}
	d.years = pick(r, 0, 0, 0, time.Now().Year()-2025)
	d.shared = []string{pick(r, "metric_time", "metric_time", "metric_time", d.member("at"), d.member("at", "due")) + "." + pick(r, worldGrains...), d.member("label", "filled", "n")}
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
		if d.shape == "without keys" && table == "t3" && id == 5 {
			row.id, d.repeats = pick(d.r, 0, 1, 4), true
		}
		record := args{"id": row.id, "label": row.label, "n": row.n}
		row.at, record["at"] = d.time(time.RFC3339, worldInstants)
		row.due, record["due"] = d.time(time.DateOnly, worldDays)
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

// time also returns it as Postgres is to get it.
func (d *drawing) time(layout string, choices []string) (*time.Time, any) {
	text := pickOrNull(d.r, choices...)
	if text == nil {
		return nil, nil
	}
	if year := pick(d.r, append(make([]int, 30), 1, 9999)...); year > 0 {
		return new(time.Date(year, 6, 1, 0, 0, 0, 0, time.UTC)), endless[year]
	}
	moment, _ := time.Parse(layout, *text)
	moment = moment.AddDate(d.years, 0, 0)
	return &moment, moment.Format(strings.Replace(layout, "05", "05.9999", 1))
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
		"kinds", "total_due", pick(d.r, "closing", "closing", "opening_a"), pick(d.r, "median", "median_a"))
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
	if d.shape == "time" {
		m.kind = pick(d.r, m.kind, "cumulative")
	}
	// A share of the metric before it, within each period, has totals that run along the axis.
	isShareOfLast := d.shape == "time" && name == "m4" && pick(d.r, true, false)
	if isShareOfLast {
		m.kind = "share"
	}
	var operands []args
	for range 1 + strings.Count("ratio derived", m.kind) {
		operand := d.metric(d.measureOrMetric())
		if d.shape == "time" {
			operand = pick(d.r, operand, operand, d.metric("t0.kinds"), d.metric("t0.total"))
		}
		if isShareOfLast {
			operand = d.metric("m3")
		}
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
		if isShareOfLast {
			m.over = d.shared[:1]
		}
		settings["over"] = m.over
	case "offset":
		m.periods, m.grain = pick(d.r, 1, 1, 2, 3), pick(d.r, "", "", "", "", "year", "quarter", "month", "week")
		m.choice = pick(d.r, "value", "delta", "growth")
		settings["periods"], settings["grain"], settings["output"] = m.periods, orNil(m.grain), m.choice
	case "cumulative":
		m.choice = pick(d.r, "sum", "sum", "sum", "avg", "min", "max")
		m.periodAgg = pick(d.r, "", "", "", "last", "first", "average")
		settings["agg"], settings["period_agg"] = m.choice, orNil(m.periodAgg)
		switch pick(d.r, "running", "running", "trailing", "trailing", "trailing", "to date") {
		case "trailing":
			m.periods, m.grain = pick(d.r, 1, 2, 3, 7, 30), pick(d.r, "", "", "day", "week", "month", "month", "quarter")
			settings["window"] = args{"trailing": args{"periods": m.periods, "grain": orNil(m.grain)}}
		case "to date":
			m.grain = pick(d.r, "year", "year", "quarter", "month", "week")
			settings["window"] = args{"grain_to_date": args{"grain": m.grain}}
		}
	}
	if m.isRefusedWhenDefined() {
		d.addMetric(name)
		return
	}
	m.fillsGaps = pick(d.r, true, false, false, false, false)
	spec, _ := json.Marshal(args{"name": name, "filter": orNil(m.filter), "fill_gaps": m.fillsGaps, "hidden": pick(d.r, true, false), "kind": args{m.kind: settings}})
	d.metrics[name], d.sql = m, d.sql+metricSQL(string(spec))+"\n"
}

func (m *naiveMetric) isRefusedWhenDefined() (refused bool) {
	hasWindow := func(m *naiveMetric) bool { return m.periods > 0 || m.grain != "" }
	m.operands[0].walk(m.choice == "avg", func(part *naiveMetric, byPeriod bool) {
		picksPeriods := part.kind == "cumulative" && part.choice != "sum"
		switch measure := worldMeasures[grainOf(part.name)]; {
		case m.kind == "share":
			refused = refused || (hasWindow(part) || picksPeriods) && !slices.ContainsFunc(m.over, isTime)
		case m.kind != "cumulative", m.choice == "min", m.choice == "max", measure.isSnapshot && byPeriod && part == m.operands[0]:
		case measure.isSnapshot, measure.agg == "median", part.kind == "share":
			refused = refused || byPeriod || hasWindow(m)
		case part.choice == "growth", picksPeriods:
			refused = true
		case part.kind == "ratio", part.kind == "measure" && measure.agg != "sum" && measure.agg != "count":
			refused = refused || byPeriod
		}
	})
	return refused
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
	if d.shape == "time" {
		q.Measures = append([]string{pick(r, slices.Sorted(maps.Keys(d.metrics))...)}, q.Measures[:len(q.Measures)/2]...)
	}
	times := []string{d.member("at") + "." + pick(r, worldGrains...)}
	axis := d.shared[:pick(r, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0)]
	for _, name := range q.Measures {
		d.metric(name).walk(false, func(m *naiveMetric, _ bool) {
			q.Dimensions = append(q.Dimensions, m.over...)
			if m.isOverTime() || m.fillsGaps {
				q.Dimensions, times = append(q.Dimensions, axis...), nil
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
			tested = pick(r, tested, d.shared[0][:strings.LastIndex(d.shared[0], ".")])
		}
		f := d.filter(tested)
		if tested != "metric_time" && d.shape != "rollups" {
			f.Related = pick(r, "", "", "", "some", "none")
		}
		return f
	}
	onGroups := onRows
	if q.Measures != nil {
		onGroups = func() questionFilter { return d.filter(pick(r, q.Measures...)) }
	}
	for range pick(r, 1, 1, 0, 0, 2) {
		q.Filters = append(q.Filters, pick(r, onRows, onRows, onRows, onGroups)())
	}
	if d.shape == "time" && pick(r, true, false) {
		days := slices.Sorted(slices.Values([]string{pick(r, d.days()...), pick(r, d.days()...)}))
		q.Filters = []questionFilter{{Member: "metric_time", Op: "in_range", Values: days}}
	}
	either := pick(r, onRows, onRows, onGroups)
	for _, group := range pick(r, nil, nil, nil, nil, []int{0, 1}, []int{2, 1, 2}) {
		f := either()
		f.OrGroup = &group
		q.Filters = append(q.Filters, f)
	}
}

func (d *drawing) days() []string {
	return lists.Map(worldDays, func(day string) string { return moved(day, d.years, "year") })
}

func (d *drawing) filter(member string) questionFilter {
	r := d.r
	ops, values := semantic.Operators, append([]string{"%", "_", "none"}, worldLabels...)
	if _, name, _ := strings.Cut(member, "."); name != "label" && name != "filled" && name != "above" {
		ops = slices.DeleteFunc(slices.Clone(ops), func(op string) bool { return op == "contains" || strings.HasSuffix(op, "_with") })
		if values = []string{"1", "0", "5", "1.5", "-3", "9999999999"}; name == "at" || name == "due" || member == "metric_time" {
			values = d.days()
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
