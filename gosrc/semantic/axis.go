package semantic

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp_endpoint/gosrc/lists"
)

// axis is the time dimension along which windows and offsets run, and whose gaps are filled.
type axis struct {
	member
	position int
	// column holds the start of each period, as a value of sqlType.
	column, sqlType string
	// fact is one of those along the axis. Its time has the type that the filters are read as.
	fact fact
	// requested is the request's grain, which differs from grain in a finer stage.
	requested string

	// filters are on this dimension, and pick the periods that are shown. ceilings are their upper bounds, which end the windows.
	filters  []*filter
	ceilings []alternatives
	// All that the filters admit lies between these days, of which either may be zero.
	earliest, latest time.Time
	// endsInPeriod says that an upper bound may fall inside a period.
	endsInPeriod bool
}

func (c *compiler) findAxis() error {
	terms := c.terms()
	hasGrain := func(m member) bool { return m.grain != "" }
	at := slices.IndexFunc(c.dimensions, hasGrain)
	switch {
	case !slices.ContainsFunc(terms, (*term).needsAxis):
		return nil
	case at < 0 && !slices.ContainsFunc(terms, func(t *term) bool { return t.has(c.lacksAxis) }):
		return nil
	case at < 0 || slices.ContainsFunc(c.dimensions[at+1:], hasGrain):
		return errors.New("a metric with a window, an offset or fill_gaps needs exactly one time dimension with a grain in dimensions, such as metric_time.month")
	}
	first := terms[slices.IndexFunc(terms, (*term).needsAxis)].measures()[0]
	c.axis = &axis{member: c.dimensions[at], position: at, column: dimensionColumn(at), requested: c.dimensions[at].grain}
	c.axis.setGrain(c.axis.requested, first.fact())
	for _, either := range c.rowFilters {
		if err := c.addAxisFilter(either); err != nil {
			return err
		}
	}
	return nil
}

// lacksAxis reports whether a term means nothing without an axis. Where there is no time at all, a running total is the total.
func (c *compiler) lacksAxis(t *term) bool {
	if !t.isOverTime() {
		return false
	}
	kind := t.metric.Kind.Cumulative
	return kind == nil || kind.Window != Window{} || kind.agg() != "sum" || t.operands[0].has((*term).isOverTime) ||
		slices.ContainsFunc(c.dimensions, member.isTime)
}

func (a *axis) setGrain(grain string, of fact) {
	a.grain, a.fact, a.sqlType = grain, of, date
	if grain == "hour" {
		a.sqlType = a.typeIn(of)
	}
}

// typeIn is the type of the time that a fact's periods are cut from.
func (a *axis) typeIn(of fact) string {
	own, _ := a.in(of)
	return own.dimension.SQLType
}

// addAxisFilter takes a filter for the axis if it is on its time. It must then be so for every measure:
// otherwise it would pick the periods of some, and the rows of others.
func (c *compiler) addAxisFilter(either alternatives) error {
	for _, f := range filtersIn(either) {
		others := lists.Filter(c.facts, func(of fact) bool { return !c.isOnAxis(f, of) })
		switch {
		case len(others) == len(c.facts):
			continue
		case len(others) > 0:
			return f.fault(fmt.Errorf("it is the time of only some of the measures: filter on '%s' in its place, or ask for them separately", c.axis.name))
		case len(either) > 1:
			return f.fault(errors.New("with a window, an offset or fill_gaps, a filter on their time cannot be in an or_group"))
		}
		if err := checkValueCount(f.Op, len(f.Values)); err != nil {
			return f.fault(err)
		}
		c.axis.filters = append(c.axis.filters, &either[0][0])
		c.axis.addBounds(f)
	}
	return nil
}

func (c *compiler) isOnAxis(f filter, of fact) bool {
	filtered, err := f.in(of)
	own, _ := c.axis.in(of)
	return err == nil && f.Related == "" && filtered.dimension == own.dimension
}

func (a *axis) addBounds(f filter) {
	var lows, highs []string
	switch f.Op {
	case "gt", "gte":
		lows = f.Values
	case "lt", "lte":
		highs = f.Values
	case "in_range":
		lows, highs = f.Values[:1], f.Values[1:]
	case "equals", "in":
		lows, highs = f.Values, f.Values
	}
	if lows != nil {
		day := slices.MinFunc(lists.Map(lows, func(value string) time.Time { return daysAround(value, f.grain).first }), time.Time.Compare)
		if day.After(a.earliest) {
			a.earliest = day
		}
	}
	if highs == nil {
		return
	}
	day := slices.MaxFunc(lists.Map(highs, func(value string) time.Time { return daysAround(value, f.grain).last }), time.Time.Compare)
	if a.latest.IsZero() || day.Before(a.latest) {
		a.latest = day
	}
	if f.Op != "lt" {
		f.Op = "lte"
	}
	var ceiling alternatives
	for _, value := range highs {
		f.Values = []string{value}
		ceiling = append(ceiling, []filter{f})
		days, isPeriod := parsePeriod(value)
		a.endsInPeriod = a.endsInPeriod || !isPeriod || !beginsPeriod(days.widened(f.grain).edge(comparisons[f.Op]), a.grain)
	}
	a.ceilings = append(a.ceilings, ceiling)
}

// filtersOf returns the filters on a branch's rows. A window reads from the beginning, whichever periods are shown.
func (c *compiler) filtersOf(b *branch) []alternatives {
	if !b.allTime {
		return c.rowFilters
	}
	isOnAxis := func(either alternatives) bool { return slices.Contains(c.axis.filters, &either[0][0]) }
	return append(slices.DeleteFunc(slices.Clone(c.rowFilters), isOnAxis), c.axis.ceilings...)
}

// repeatsOverTime reports whether one row of the model can fall in several periods.
func (c *compiler) repeatsOverTime(model *Model) bool {
	return c.axis != nil && c.route(model, c.axis.model).fansOut()
}

func (c *compiler) seriesColumns() []string {
	return lists.Map(c.groupedBy(grouping{total: []int{c.axis.position}}), dimensionColumn)
}

func (a *axis) step() string { return length{1, a.grain}.interval() }

// shownGroups is the condition for a row of the answer. A value that needs no axis keeps all its rows, also those without a time.
// The others get the periods that the time filters reach into, but no empty one that is still to come.
func (c *compiler) shownGroups() (string, error) {
	conditions, err := lists.TryMap(c.axis.filters, func(f *filter) (string, error) { return c.testPeriod(*f) })
	begun := append(c.presence(func(*branch) bool { return true }), c.axis.column+" <= "+c.now())
	conditions = append(conditions, "picked", "("+strings.Join(begun, " OR ")+")")
	plain := c.presence(func(b *branch) bool { return !b.allTime })
	return "(" + strings.Join(append(plain, strings.Join(conditions, " AND ")), " OR ") + ")", err
}

func (c *compiler) now() string {
	if c.axis.sqlType == timestamptz {
		return "now()"
	}
	return "(now() AT TIME ZONE " + c.zone() + ")"
}

// testPeriod is the condition that a filter admits some moment of a period.
func (c *compiler) testPeriod(f filter) (string, error) {
	first, next := c.axis.column, fmt.Sprintf("(%s + %s)", c.axis.column, c.axis.step())
	sqlType := c.axis.typeIn(c.axis.fact)
	switch {
	case f.Op == "is_null" || f.Op == "is_not_null":
		return c.test(f, subject{sql: first})
	case sqlType == date:
		return c.test(f, subject{sql: first, last: "(" + next + "::date - 1)", sqlType: date, grain: f.grain})
	case sqlType == timestamptz && c.axis.sqlType == date:
		first, next = c.midnight(first), c.midnight(next)
	}
	return c.test(f, subject{sql: first, last: "(" + next + " - interval '1 us')", sqlType: sqlType, grain: f.grain})
}
