package semantic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

// stage is a query with a row for each group. A window that is not made of the request's periods, such as 30 days by month,
// is computed in a finer stage, which gives one value for each period of its outer stage.
type stage struct {
	axis     *axis
	branches []*branch
	// layers have the window functions, each of which may read the layers before it.
	layers []*selectList
	// ends has what is found once for the whole axis, and lookback is the greatest reach of any value.
	ends     *selectList
	lookback int

	outer *stage
	finer []*stage
	// pick is the first or last period, whose value a finer stage gives. Without it, the results aggregate all the periods.
	pick    string
	results *selectList
}

// enter makes a stage the current one, and returns the function that goes back.
func (c *compiler) enter(s *stage) (leave func()) {
	before := c.stage
	c.stage = s
	return func() { c.stage = before }
}

// grainOf is the grain at which a window is computed: the axis's own if its periods can give the answer.
func (c *compiler) grainOf(kind *Cumulative) string {
	own, window := c.axis.grain, kind.length(c.axis.requested)
	trailing := kind.Window.Trailing
	switch {
	case own == "hour" || window.grain == "hour":
		return "hour"
	case kind.periodAgg() != "last" || kind.SkipEmpty:
		return "day"
	case kind.Window.GrainToDate != nil && !makesUp(own, window.grain):
		return "day"
	case trailing == nil:
		return own
	case trailing.Grain != "" && kind.agg() == "sum" && c.axis.endsInPeriod:
		return "day"
	case window.in(own) > 0 && kind.agg() == "sum":
		return own
	case makesUp(window.grain, own):
		return window.grain // The average of 7 days is one of days, also by week.
	case window.in(own) > 0:
		return own
	}
	return "day"
}

// inFinerStage computes a cumulative metric at a finer grain.
func (c *compiler) inFinerStage(t *term, by grouping, grain string) (value, error) {
	finer, kind := *c.axis, t.metric.Kind.Cumulative
	pick := kind.periodAgg()
	if pick == "average" || kind.SkipEmpty {
		pick = ""
	}
	finer.setGrain(grain, t.measures()[0].fact())
	for _, m := range t.measures() {
		if sqlType := finer.typeIn(m.fact()); grain == "hour" && (sqlType == date || sqlType != finer.sqlType) {
			return value{}, fmt.Errorf("'%s' has a window of hours, so its measures need a time of day, all with a zone or all without", t.name)
		}
	}
	// The series and the ends of the axis come from the outer stage, so that must know of these rows too.
	c.presenceOf(t, true)

	i := slices.IndexFunc(c.finer, func(s *stage) bool {
		return s.axis.grain == grain && s.axis.sqlType == finer.sqlType && s.pick == pick
	})
	if i < 0 {
		i = len(c.finer)
		c.finer = append(c.finer, &stage{axis: &finer, ends: newSelectList(), results: newSelectList(), outer: c.stage, pick: pick})
	}
	defer c.enter(c.finer[i])()
	c.lookback = max(c.lookback, c.reachOf(t, by.total != nil))
	v, err := c.overWindow(t, by)
	if err == nil && pick == "" {
		v.sql = c.ofAllPeriods(t, by, v.sql)
	}
	return value{sql: "groups." + c.results.add(v.sql, c.newColumn())}, err
}

// ofAllPeriods is the aggregate that makes one value of a cumulative metric's finer periods.
func (c *compiler) ofAllPeriods(t *term, by grouping, sql string) string {
	kind, counted := t.metric.Kind.Cumulative, ""
	if kind.SkipEmpty {
		by = grouping{total: by.total, allTime: true, filled: true}
		counts := lists.Map(t.measures(), func(m *term) string { return c.total(c.measure(m, by, "count"), c.frameOf(kind).sql, "bigint").sql })
		counted = " FILTER (WHERE " + strings.Join(counts, " + ") + " > 0)"
	}
	if kind.periodAgg() == "average" {
		return "avg(" + sql + ")" + counted
	}
	return fmt.Sprintf("(array_agg(%s ORDER BY %s %s)%s)[1]", sql, c.axis.column, map[string]string{"first": "ASC", "last": "DESC"}[kind.periodAgg()], counted)
}

// pickedPeriods returns the condition for the periods that a stage gives a value for, and the conditions for those that it has at all.
func (c *compiler) pickedPeriods() (picked string, conditions []string, err error) {
	if c.outer == nil {
		return "true", nil, nil
	}
	conditions, err = lists.TryMap(c.axis.ceilings, func(ceiling alternatives) (string, error) { return ceiling.sql(c.testPeriod) })
	if c.pick == "" {
		return "true", conditions, err
	}
	return fmt.Sprintf("%s = %s(%[1]s) OVER (PARTITION BY %[3]s)", c.axis.column, pickers[c.pick], c.outerPeriod()), conditions, err
}

// pickers has the aggregate that finds the first or the last of some times.
var pickers = map[string]string{"first": "min", "last": "max"}

func (c *compiler) outerPeriod() string {
	return c.truncated(c.axis.column, c.axis.sqlType, c.outer.axis.grain)
}

// finerSQL is a subquery with a finer stage's results for each group of its outer stage.
func (c *compiler) finerSQL(s *stage) (string, error) {
	defer c.enter(s)()
	from, err := c.groups()
	keys := strings.Join(append(c.seriesColumns(), c.outerPeriod()), ", ")
	sql := fmt.Sprintf("SELECT %s AS %s, %s FROM %s WHERE picked", keys, c.axis.column, s.results, from)
	if s.pick == "" {
		sql += " GROUP BY " + keys
	}
	return "(" + sql + ")", err
}

// groups is a FROM item with a row for each group of the stage: its dimensions, aggregates, totals and window functions.
func (c *compiler) groups() (string, error) {
	if c.axis != nil {
		return c.groupsOnAxis()
	}
	from, err := c.matchedBranches()
	if err != nil {
		return "", err
	}
	return c.withTotals(from)
}

func (c *compiler) groupsOnAxis() (string, error) {
	definitions, err := c.gridDefinitions()
	if err != nil {
		return "", err
	}
	from, err := c.withTotals(c.matched([]string{"found", "grid"}, []string{"found", c.grid()}, "picked"))
	if err != nil {
		return "", err
	}
	for _, s := range c.finer {
		sql, err := c.finerSQL(s)
		if err != nil {
			return "", err
		}
		from = joinedToGroups(from, sql, "finer", slices.Sorted(maps.Values(s.results.names)), c.groupedBy(grouping{}))
	}
	for _, layer := range c.layers {
		from = fmt.Sprintf("(SELECT *, %s\nFROM %s) AS groups", layer, from)
	}
	return fmt.Sprintf("(WITH %s\nSELECT * FROM %s) AS groups", definitions, from), nil
}
