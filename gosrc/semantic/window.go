package semantic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// frame is a window in SQL. expiry is the first period whose window no longer has the period in the axis's column, or null.
type frame struct{ sql, expiry string }

// over computes a window function of a value in the layer above it. Rows without a finite time are on no axis, and get null.
func (c *compiler) over(v value, function, window string) value {
	if v.layer == len(c.layers) {
		c.layers = append(c.layers, newSelectList())
	}
	sql := fmt.Sprintf("CASE WHEN isfinite(%s) THEN %s OVER (%s) END", c.axis.column, function, window)
	return value{sql: "groups." + c.layers[v.layer].add(sql, "w"+strconv.Itoa(v.layer+1)), layer: v.layer + 1, adds: v.adds}
}

// total adds up a value over a window, and keeps its type: Postgres would widen it at each level.
func (c *compiler) total(v value, window, sqlType string) value {
	sum := c.over(v, "sum("+v.sql+")", window)
	sum.sql += "::" + sqlType
	return sum
}

// inOrder is a window over the periods of each series, which begins anew whenever one of the extra values changes.
func (c *compiler) inOrder(extra ...string) string {
	return strings.TrimSpace(clause("PARTITION BY ", append(c.seriesColumns(), extra...), ", ") + " ORDER BY " + c.axis.column)
}

// alongAxis returns the grouping of what a window or offset reads.
func (c *compiler) alongAxis(t *term, by grouping) (grouping, error) {
	if slices.Contains(by.total, c.axis.position) {
		return by, fmt.Errorf("'%s' has no total across periods: a share of it needs the time dimension in its over", t.name)
	}
	return grouping{total: by.total, allTime: true, filled: true}, nil
}

func (c *compiler) cumulative(t *term, by grouping) (v value, err error) {
	if c.axis == nil {
		v, err = c.value(t.operands[0], scope{grouping: by})
	} else {
		v, err = c.overWindow(t, by)
	}
	if t.metric.Kind.Cumulative.PeriodAgg == "average" {
		v.sql = "(" + v.sql + ")::" + t.metric.SQLType
	}
	return v, err
}

func (c *compiler) overWindow(t *term, by grouping) (value, error) {
	kind, operand := t.metric.Kind.Cumulative, t.operands[0]
	by, err := c.alongAxis(t, by)
	if err != nil {
		return value{}, err
	}
	if toDate := kind.Window.GrainToDate; toDate != nil && kind.PeriodAgg == "" && c.axis.grain == "week" && grains[toDate.Grain].months > 0 {
		return value{}, fault.New("'%s' begins anew each %s, and that is not made of whole weeks: use another grain", t.name, toDate.Grain).
			WithHint("With a period_agg, the metric would show one day of each week.")
	}
	if kind.SkipEmpty && (kind.agg() != "sum" || operand.has((*term).isOverTime)) {
		return value{}, fmt.Errorf("'%s' has skip_empty, which needs the agg sum, and no window or offset below it", t.name)
	}
	if trailing := kind.Window.Trailing; trailing != nil && trailing.Grain == "" {
		c.notices = including(c.notices, fmt.Sprintf("the window of '%s' follows the request's grain, so it is %s", t.name, kind.length(c.axis.requested)))
	}
	if grain := c.grainOf(kind); grain != c.axis.grain {
		return c.inFinerStage(t, by, grain)
	}
	if kind.agg() == "sum" {
		return c.value(operand, scope{by, c.frameOf(kind)})
	}
	v, err := c.value(operand, scope{grouping: by})
	if err != nil {
		return value{}, err
	}
	if kind.agg() == "avg" && !v.adds && (operand.measure == nil || operand.measure.Snapshot == nil) {
		return value{}, notAdditive(operand)
	}
	v = c.sinceFirstRow(operand, v)
	v.adds = false
	return c.over(v, kind.agg()+"("+v.sql+")", c.frameOf(kind).sql), nil
}

// frameOf goes by time and never counts rows, as the periods before the grid have gaps.
func (c *compiler) frameOf(kind *Cumulative) frame {
	a, window := c.axis, kind.length(c.axis.requested)
	switch {
	case kind.Window.GrainToDate != nil:
		start := c.truncated(a.column, a.sqlType, window.grain)
		next := fmt.Sprintf("(%s + %s)", start, window.interval())
		if a.sqlType == timestamptz && window.grain != "hour" {
			next = c.midnight(next)
		}
		return frame{c.inOrder(start) + " ROWS UNBOUNDED PRECEDING", next}
	case kind.Window.Trailing == nil:
		return frame{c.inOrder() + " ROWS UNBOUNDED PRECEDING", "NULL"}
	}
	// Months count back from a day's date, so a month before April 30 leaves March 31 in. Where that day
	// stands for its whole month, they count back from the day after it.
	later, earlier := "", ""
	if a.grain == "day" && grains[a.requested].months > 0 && kind.periodAgg() == "last" && !kind.SkipEmpty {
		later, earlier = " + 1", " - interval '1 day'"
	}
	return frame{
		fmt.Sprintf("%s%s RANGE %s - %s PRECEDING", c.inOrder(), later, window.interval(), a.step()),
		fmt.Sprintf("(CASE WHEN %[1]s + %[2]s - %[2]s < %[1]s THEN %[1]s + %[2]s + %[3]s ELSE %[1]s + %[2]s END%[4]s)", a.column+later, window.interval(), a.step(), earlier),
	}
}

// measureInWindow is the measure over all the rows of a window, worked out from the periods' own results.
func (c *compiler) measureInWindow(t *term, in scope) (value, error) {
	switch agg := t.measure.Agg; {
	case t.measure.Snapshot != nil:
		return value{}, notAdditive(t)
	case agg == "min" || agg == "max":
		v := c.measure(t, in.grouping, agg)
		return c.over(v, t.measure.call(agg, v.sql), in.window.sql), nil
	case agg == "count_distinct":
		return c.distinctInWindow(t, in), nil
	case agg == "custom" || c.repeatsOverTime(t.model):
		return value{}, notAdditive(t)
	case agg != "avg":
		return c.total(c.measure(t, in.grouping, agg), in.window.sql, t.measure.SQLType), nil
	}
	sum := c.total(c.measure(t, in.grouping, "sum"), in.window.sql, t.measure.SQLType)
	count := c.total(c.measure(t, in.grouping, "count"), in.window.sql, "bigint")
	return value{sql: fmt.Sprintf("(%s / nullif(%s, 0))", sum.sql, count.sql), layer: sum.layer}, nil
}

// distinctInWindow is the running total of the changes in a distinct count. So no row is read once for each window that it is in.
func (c *compiler) distinctInWindow(t *term, in scope) value {
	c.rowsOf(t, in.grouping)
	changes := c.branch(branch{fact: t.fact(), grouping: in.grouping, only: t.filters, counted: t.measure, expiry: in.window.expiry})
	change := value{sql: "coalesce(" + c.columnOf(changes, aggregate{measure: t.measure, agg: eachValue}) + ", 0)"}
	return c.total(change, c.inOrder()+" ROWS UNBOUNDED PRECEDING", "bigint")
}

// distinctChanges turns the values that each group has into the change in their count. A value adds 1 in each period
// that has it. That 1 is taken back when the value comes again, or else when the period leaves the window.
func (c *compiler) distinctChanges(b *branch, values string) string {
	a, column := c.axis, b.aggregates[0].column
	series := lists.Map(c.groupedBy(grouping{total: append([]int{a.position}, b.total...)}), dimensionColumn)
	stays := fmt.Sprintf("(SELECT *, least(lead(%s) OVER (PARTITION BY %s ORDER BY %[1]s), %[3]s)::%s AS gone FROM %s AS seen WHERE num_nonnulls(%s) = 1)",
		a.column, strings.Join(append(series, column), ", "), b.expiry, a.sqlType, values, column)
	groups := strings.Join(append(series, "period"), ", ")
	return fmt.Sprintf("(SELECT %s AS %s, sum(change) AS %s FROM %s AS stays,\n  LATERAL (VALUES (%[2]s, 1), (gone, -1)) AS changes (period, change) WHERE period IS NOT NULL GROUP BY %[1]s)",
		groups, a.column, column, stays)
}

// addedUp is the total, over a window, of a metric that has a value for each period and none for their rows together.
func (c *compiler) addedUp(t *term, in scope) (value, error) {
	v, err := c.value(t, scope{grouping: in.grouping})
	if err != nil || !v.adds {
		return value{}, cmp.Or(err, notAdditive(t))
	}
	return c.total(c.sinceFirstRow(t, v), in.window.sql, t.metric.SQLType), nil
}

func notAdditive(t *term) error {
	return fault.New("'%s' cannot be added up by period: it is no sum or count, or one row counts in several periods", t.name).
		WithHint("Ask for it with a time filter that covers the window, or use query.")
}

func (c *compiler) offset(t *term, by grouping) (value, error) {
	kind := t.metric.Kind.Offset
	by, err := c.alongAxis(t, by)
	if err != nil {
		return value{}, err
	}
	now, err := c.value(t.operands[0], scope{grouping: by})
	if err != nil {
		return value{}, err
	}
	before, err := c.earlier(c.sinceFirstRow(t, now), kind.length(c.axis.requested))
	change := fmt.Sprintf("(%s - %s)", now.sql, before.sql)
	switch kind.Output {
	case "delta":
		before.sql = change
	case "growth":
		before.sql, before.adds = quotient(change, "abs("+before.sql+"::numeric)"), false
	}
	return before, err
}

// earlier is the value some periods of a grain back.
func (c *compiler) earlier(v value, back length) (value, error) {
	switch {
	case back.grain != "hour" && c.axis.sqlType == timestamptz && c.request.Zone() != utc:
		return v, fmt.Errorf("a %s in %s does not always have the same hours: use UTC, or a coarser grain", back.grain, c.request.Zone())
	case back.in(c.axis.grain) > 0:
		return c.over(v, fmt.Sprintf("lag(%s, %d)", v.sql, back.in(c.axis.grain)), c.inOrder()), nil
	case c.axis.grain == "day" && grains[back.grain].months > 0:
		// The last day of a short month stands for several days, and that of a long one may stand for none.
		v.adds = false
		return c.over(v, "first_value("+v.sql+")", fmt.Sprintf("%s RANGE BETWEEN %s PRECEDING AND %[2]s PRECEDING", c.inOrder(), back.interval())), nil
	}
	return v, fmt.Errorf("going back %s is not a whole number of %ss: use another grain", back, c.axis.grain)
}
