package semantic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

// branch aggregates one model's rows. Its columns are d1, d2, … by the request's dimensions, and its aggregates'.
type branch struct {
	name string
	fact
	grouping
	// only has conditions that all of its rows must meet. It is for aggregates that cannot filter their own input.
	only     []string
	snapshot *Snapshot
	// counted, if set, is a distinct count over a window, and expiry is that of the window's frame.
	counted    *Measure
	expiry     string
	aggregates []aggregate
}

// grouping is how rows make the groups of a value.
type grouping struct {
	// total has the positions of the dimensions that it adds up across.
	total []int
	// allTime keeps only the upper bounds of the time filters, for a window or an offset.
	allTime bool
	// filled makes a sum of nothing 0, as on a time axis.
	filled bool
}

// aggregate is a measure, or with another agg a part of one, over the rows that pass some metrics' filters.
type aggregate struct {
	column  string
	measure *Measure
	agg     string
	filters []string
}

// eachValue is the agg that leaves its input as it is.
const eachValue = "each value"

// present is an aggregate that is true for every group of its branch.
var present = aggregate{measure: &Measure{}, agg: "present"}

// branch returns the stage's branch that reads the same rows in the same groups, and adds it if there is none.
func (c *compiler) branch(like branch) *branch {
	if !slices.ContainsFunc(c.rowMembers(), member.isMetricTime) {
		like.time = ""
	}
	for _, b := range c.branches {
		if b.fact == like.fact && b.allTime == like.allTime && slices.Equal(b.total, like.total) && slices.Equal(b.only, like.only) &&
			b.snapshot == like.snapshot && b.counted == like.counted && b.expiry == like.expiry {
			return b
		}
	}
	like.name = "g" + strconv.Itoa(len(c.branches)+1)
	c.branches = append(c.branches, &like)
	return &like
}

// rowsOf is the branch with the groups of a measure. Its filters remove none of those, unless it is a snapshot:
// that is picked from the rows that pass them.
func (c *compiler) rowsOf(t *term, by grouping) *branch {
	rows := branch{fact: t.fact(), grouping: by, snapshot: t.measure.Snapshot}
	if rows.snapshot != nil {
		rows.only = slices.Concat(t.measure.Filters, t.filters)
	}
	return c.branch(rows)
}

// column is how the outer query reads an aggregate of a measure's rows.
func (c *compiler) column(t *term, by grouping, agg string) string {
	b := c.rowsOf(t, by)
	if agg != "custom" {
		return c.columnOf(b, aggregate{measure: t.measure, agg: agg, filters: t.filters})
	}
	b = c.branch(branch{fact: b.fact, grouping: by, snapshot: b.snapshot, only: slices.Concat(t.measure.Filters, t.filters)})
	return c.columnOf(b, aggregate{measure: t.measure, agg: agg})
}

func (c *compiler) columnOf(b *branch, a aggregate) string {
	for _, known := range b.aggregates {
		if known.measure == a.measure && known.agg == a.agg && slices.Equal(known.filters, a.filters) {
			return "groups." + known.column
		}
	}
	a.column = c.newColumn()
	b.aggregates = append(b.aggregates, a)
	return "groups." + a.column
}

func (c *compiler) newColumn() string {
	c.aggregates++
	return "m" + strconv.Itoa(c.aggregates)
}

func (b *branch) columns() []string {
	return lists.Map(b.aggregates, func(a aggregate) string { return a.column })
}

func dimensionColumn(i int) string { return "d" + strconv.Itoa(i+1) }

// groupedBy returns the positions of the dimensions that a grouping keeps apart.
func (c *compiler) groupedBy(by grouping) (positions []int) {
	for i := range c.dimensions {
		if !slices.Contains(by.total, i) {
			positions = append(positions, i)
		}
	}
	return positions
}

// mindsRepeats reports whether a row that a join repeats would change the result.
func (a aggregate) mindsRepeats() bool {
	return !slices.Contains([]string{"min", "max", "count_distinct", eachValue, present.agg}, a.agg)
}

// input is what the aggregate takes from each row, as SQL over the model's table. It is empty if it takes nothing.
func (a aggregate) input() string {
	input := a.measure.SQL
	switch {
	case a.agg == "custom":
		return ""
	case a.agg == "sum" && a.measure.Agg == "avg" && a.measure.SQLType == "double precision":
		// An average adds up reals in double precision.
		input += "::float8"
	case input == "" && a.filters != nil:
		input = "1"
	}
	if a.filters == nil {
		return input
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s END", strings.Join(lists.Map(a.filters, bracketed), " AND "), input)
}

func (c *compiler) branchSQL(b *branch) (string, error) {
	rows, dimensions, err := c.rowsIn(b)
	if err != nil {
		return "", err
	}
	var columns, positions []string
	for n, i := range c.groupedBy(b.grouping) {
		columns, positions = append(columns, rows.read(dimensions[n])+" AS "+dimensionColumn(i)), append(positions, strconv.Itoa(n+1))
	}
	for _, a := range b.aggregates {
		sql, err := c.aggregateSQL(a, rows)
		if err != nil {
			return "", err
		}
		columns = append(columns, sql+" AS "+a.column)
	}
	switch {
	case columns == nil:
		return "(SELECT)", nil
	case b.counted != nil:
		return c.distinctChanges(b, fmt.Sprintf("(SELECT DISTINCT %s\n  FROM %s)", strings.Join(columns, ", "), rows)), nil
	}
	return fmt.Sprintf("(SELECT %s\n  FROM %s%s)", strings.Join(columns, ", "), rows, clause(" GROUP BY ", positions, ", ")), nil
}

func (c *compiler) aggregateSQL(a aggregate, rows *branchRows) (string, error) {
	take := func(expression string) (string, error) {
		sql, err := c.resolved(rows.root, expression)
		return rows.read(rows.root.export(sql, rows.root.hint(a.measure.Name))), err
	}
	switch {
	case a.agg == present.agg:
		return "true", nil
	case c.rollup != nil:
		return c.rollup.aggregate(a, take)
	case a.agg == "custom":
		return replaceBraced(a.measure.SQL, func(name string) (string, error) { return take("{" + name + "}") })
	case a.input() == "":
		return "count(*)", nil
	}
	input, err := take(a.input())
	switch a.agg {
	case eachValue:
		return input, err
	case "count_distinct":
		return "count(DISTINCT " + input + ")", err
	}
	return a.measure.call(a.agg, input), err
}
