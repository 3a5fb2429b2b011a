package semantic

import (
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

// This file fills the gaps in an axis. The grid has each period for each series, which is one combination of the other dimensions.
// Earlier periods than those shown are built only as far back as some value needs them. Before that, only periods with rows exist.

const (
	// An axis has at most maxPeriods, and at most maxCells for all its series together.
	maxPeriods = 100_000
	maxCells   = 2_000_000
	// forever is a reach, in hours, that stands for the whole history.
	forever = 2000 * 366 * 24
)

var errAxisTooLong = fault.New("the time axis is too long: it may have %d periods, and %d rows for all combinations of the other dimensions", maxPeriods, maxCells).
	WithHint("Filter it to a range, use a coarser grain or fewer dimensions, or look for a stray date.")

// reachOf is how many hours before a period must be without gaps for a term's value in it.
// A share's total is joined to each series, so its window would miss the periods in which the series has a gap.
func (c *compiler) reachOf(t *term, isTotal bool) (hours int) {
	if t.metric == nil {
		return 0
	}
	for _, operand := range t.operands {
		hours = max(hours, c.reachOf(operand, isTotal || t.metric.Kind.Share != nil))
	}
	switch kind := t.metric.Kind; {
	case kind.Offset != nil:
		hours += kind.Offset.length(c.axis.requested).hours()
	case kind.Cumulative == nil:
	case c.grainOf(kind.Cumulative) != c.axis.grain:
		return 0
	case isTotal && slices.ContainsFunc(t.measures(), func(m *term) bool { return m.measure.Agg == "count_distinct" }):
		return forever // It adds up its changes from the first row on.
	case isTotal || kind.Cumulative.agg() != "sum" || t.operands[0].has((*term).isOverTime):
		hours += kind.Cumulative.length(c.axis.requested).hours()
	}
	return min(hours, forever)
}

// gridDefinitions returns the entries of WITH that the grid is made of. The first, found, has the groups with rows.
func (c *compiler) gridDefinitions() (string, error) {
	a, hasRows := c.axis, c.hasTime(c.presence(func(*branch) bool { return true }))
	groups, err := c.matchedBranches()
	if err != nil {
		return "", err
	}
	definitions := fmt.Sprintf("found AS MATERIALIZED (SELECT * FROM %s),\n", groups)
	if columns := c.seriesColumns(); c.outer == nil && len(columns) > 0 {
		definitions += fmt.Sprintf("series AS (SELECT DISTINCT %s FROM found AS groups WHERE %s),\n", strings.Join(columns, ", "), hasRows)
	} else if c.outer == nil {
		definitions += "series AS (SELECT),\n"
	}

	low, high := c.gridEnds(fmt.Sprintf("min(%s) FILTER (WHERE %s)", a.column, hasRows), fmt.Sprintf("max(%s) FILTER (WHERE %s)", a.column, hasRows))
	start := "start::" + a.sqlType
	if a.sqlType == timestamptz {
		// A clock change of half an hour moves the starts of the hours.
		low, start = c.truncated(low, timestamptz, "hour"), c.truncated("start", timestamptz, "hour")
	} else {
		low, high = fmt.Sprintf("date_trunc('%s', %s::timestamp)", a.grain, low), high+"::timestamp"
	}
	c.ends.addAs(low, "low")
	c.ends.addAs(high, "high")
	count := fmt.Sprintf("round((extract(epoch FROM high) - extract(epoch FROM low)) / %d)", grains[a.grain].hours*60*60+grains[a.grain].months*2_629_746)
	starts := fmt.Sprintf("SELECT DISTINCT %s AS %s FROM ends, generate_series(low, CASE WHEN %s THEN high END, %s) AS start",
		start, a.column, c.refuseIf(fmt.Sprintf("%s >= %d", count, maxPeriods), errAxisTooLong), a.step())

	picked, conditions, err := c.pickedPeriods()
	return definitions + fmt.Sprintf("ends AS (SELECT %s FROM found AS groups),\nperiods AS (SELECT %s, %s AS picked FROM (%s) AS starts%s)",
		c.ends, a.column, picked, starts, clause(" WHERE ", conditions, " AND ")), err
}

// gridEnds returns a time in the grid's first period and one in its last, given the first and last periods with rows.
func (c *compiler) gridEnds(first, last string) (low, high string) {
	a, from := c.axis, ""
	switch {
	case c.outer != nil:
		// These read the periods of the outer stage: this stage defines its own only afterwards.
		from = fmt.Sprintf("(SELECT min(%s) FROM periods)", a.column)
		high = fmt.Sprintf("(SELECT max(%s) + %s FROM periods)", a.column, c.outer.axis.step())
		if a.sqlType == timestamptz {
			from, high = c.midnight(from), c.midnight(high)
		}
		high = "(" + high + " - interval '1 us')"
	case a.latest.IsZero():
		high = last
	default:
		high = fmt.Sprintf("least(%s - interval '1 us', greatest(%s, %s))", c.startOfDay(a.latest.AddDate(0, 0, 1), a.sqlType), last, c.now())
	}
	// Only a range with both ends begins before the data. "Since 1970" asks for no decades of zeros.
	isRange := c.outer != nil || !a.latest.IsZero()
	if c.outer == nil && !a.earliest.IsZero() && (isRange || c.lookback < forever) {
		from = c.startOfDay(a.earliest, a.sqlType)
	}
	low = first
	if from != "" && c.lookback < forever {
		low = fmt.Sprintf("greatest(%s, %s - interval '%d hours')", first, from, c.lookback)
	}
	if from != "" && isRange {
		low = fmt.Sprintf("least(%s, %s)", from, low)
	}
	return low, high
}

// grid is a FROM item with a row for each period of each series.
func (c *compiler) grid() string {
	periods := "periods"
	if c.outer != nil && c.lookback == 0 {
		periods = "(SELECT * FROM periods WHERE picked) AS periods"
	}
	tooMany := fmt.Sprintf("(SELECT count(*) FROM %s) * (SELECT count(*) FROM series) > %d", periods, maxCells)
	return fmt.Sprintf("(SELECT * FROM %s, series WHERE %s) AS grid", periods, c.refuseIf(tooMany, errAxisTooLong))
}

// presence returns, for some of the branches, the condition that a group has rows in it.
func (c *compiler) presence(wanted func(*branch) bool) (conditions []string) {
	for _, b := range c.branches {
		if b.total == nil && b.counted == nil && wanted(b) {
			conditions = append(conditions, c.columnOf(b, present))
		}
	}
	return conditions
}

// presenceOf is presence for the rows of a term's measures.
func (c *compiler) presenceOf(t *term, allTime bool) (conditions []string) {
	for _, m := range t.measures() {
		conditions = including(conditions, c.columnOf(c.rowsOf(m, grouping{allTime: allTime}), present))
	}
	return conditions
}

func (c *compiler) hasTime(presence []string) string {
	return fmt.Sprintf("isfinite(%s) AND (%s)", c.axis.column, strings.Join(presence, " OR "))
}

// sinceFirstRow makes a term's value null before the term's own first row. The grid may begin earlier, for a filter or another measure.
func (c *compiler) sinceFirstRow(t *term, v value) value {
	origin := c.ends.add(fmt.Sprintf("min(%s) FILTER (WHERE %s)", c.axis.column, c.hasTime(c.presenceOf(t, true))), "origin")
	v.sql = fmt.Sprintf("CASE WHEN %s >= (SELECT %s FROM ends) THEN %s END", c.axis.column, origin, v.sql)
	return v
}
