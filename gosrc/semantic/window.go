package semantic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

// over computes a window function of a value in the layer above it. Rows without a time are on no axis, and get null.
func (c *compiler) over(v value, function, window string) value {
	if v.layer == len(c.layers) {
		c.layers = append(c.layers, newSelectList())
	}
	sql := fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s OVER (%s) END", c.axis.column, function, window)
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
	return grouping{total: by.total, allTime: true}, nil
}

func (c *compiler) cumulative(t *term, by grouping) (value, error) {
	kind := t.metric.Kind.Cumulative
	by, err := c.alongAxis(t, by)
	if err != nil {
		return value{}, err
	}
	window := c.inOrder() + " ROWS UNBOUNDED PRECEDING"
	if trailing := kind.Window.Trailing; trailing != nil {
		window = fmt.Sprintf("%s ROWS %d PRECEDING", c.inOrder(), whole(trailing.Periods)-1)
	} else if toDate := kind.Window.GrainToDate; toDate != nil {
		if !makesUp(c.axis.grain, toDate.Grain) {
			return value{}, fmt.Errorf("'%s' begins anew each %s, and that is not made of whole %ss: use a finer grain", t.name, toDate.Grain, c.axis.grain)
		}
		window = c.inOrder(c.truncated(c.axis.column, c.axis.sqlType, toDate.Grain)) + " ROWS UNBOUNDED PRECEDING"
	}

	agg := cmp.Or(kind.Agg, "sum")
	if agg == "sum" {
		return c.value(t.operands[0], scope{by, window})
	}
	v, err := c.value(t.operands[0], scope{grouping: by})
	if err != nil {
		return value{}, err
	}
	if agg == "avg" && !v.adds {
		return value{}, notAdditive(t.operands[0])
	}
	v.adds = false
	return c.over(v, agg+"("+v.sql+")", window), nil
}

// measureInWindow is the measure over all the rows of a window, worked out from the periods' own results.
func (c *compiler) measureInWindow(t *term, in scope) (value, error) {
	agg := t.measure.Agg
	if agg == "min" || agg == "max" {
		v := c.measure(t, in.grouping, agg)
		return c.over(v, agg+"("+v.sql+")", in.window), nil
	}
	if agg == "count_distinct" || agg == "custom" || c.repeatsOverTime(t.model) {
		return value{}, notAdditive(t)
	}
	if agg != "avg" {
		return c.total(c.measure(t, in.grouping, agg), in.window, t.measure.SQLType), nil
	}
	sum := c.total(c.measure(t, in.grouping, "sum"), in.window, t.measure.SQLType)
	count := c.total(c.measure(t, in.grouping, "count"), in.window, "bigint")
	return value{sql: fmt.Sprintf("(%s / nullif(%s, 0))", sum.sql, count.sql), layer: sum.layer}, nil
}

// addedUp is the total, over a window, of a metric that has a value for each period and none for their rows together.
func (c *compiler) addedUp(t *term, in scope) (value, error) {
	v, err := c.value(t, scope{grouping: in.grouping})
	if err != nil || !v.adds {
		return value{}, cmp.Or(err, notAdditive(t))
	}
	return c.total(v, in.window, t.metric.SQLType), nil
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
	before, err := c.earlier(now, whole(kind.Periods), cmp.Or(kind.Grain, c.axis.grain))
	change := fmt.Sprintf("(%s - %s)", now.sql, before.sql)
	switch kind.Output {
	case "delta":
		before.sql = change
	case "growth":
		before.sql, before.adds = quotient(change, before.sql), false
	}
	return before, err
}

// earlier is the value some periods of a grain back.
func (c *compiler) earlier(v value, periods int, grain string) (value, error) {
	back, step := grains[grain], grains[c.axis.grain]
	length, unit := periods*back.hours, step.hours
	if back.months > 0 {
		length, unit = periods*back.months, step.months
	}
	switch {
	case grain != "hour" && c.axis.sqlType == timestamptz && c.request.Zone() != utc:
		return v, fmt.Errorf("a %s in %s does not always have the same hours: use UTC, or a coarser grain", grain, c.request.Zone())
	case unit > 0 && length%unit == 0:
		return c.over(v, fmt.Sprintf("lag(%s, %d)", v.sql, length/unit), c.inOrder()), nil
	case c.axis.grain == "day" && back.months > 0:
		// The last day of a short month stands for several days, and that of a long one may stand for none.
		v.adds = false
		return c.over(v, "first_value("+v.sql+")",
			fmt.Sprintf("%s RANGE BETWEEN interval '%d months' PRECEDING AND interval '%[2]d months' PRECEDING", c.inOrder(), length)), nil
	}
	return v, fmt.Errorf("going back %d %s(s) is not a whole number of %ss: use another grain", periods, grain, c.axis.grain)
}
