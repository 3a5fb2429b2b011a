package semantic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// branch aggregates one model's rows. Its columns are d1, d2, … by the request's dimensions, and its aggregates'.
type branch struct {
	name  string
	model *Model
	grouping
	// only has conditions for all of its rows. Custom aggregates need that, since they cannot filter their own input.
	only       []string
	aggregates []aggregate
}

// grouping is how rows make the groups of a value.
type grouping struct {
	// total has the positions of the dimensions that it adds up across.
	total []int
	// allTime leaves out the time filters, for a window or an offset.
	allTime bool
}

// aggregate is a measure, or with another agg a part of one, over the rows that pass some metrics' filters.
type aggregate struct {
	column  string
	measure *Measure
	agg     string
	filters []string
}

// present is an aggregate that is true for every group of its branch.
var present = aggregate{measure: &Measure{}, agg: "present"}

func (c *compiler) branch(model *Model, by grouping, only []string) *branch {
	for _, b := range c.branches {
		if b.model == model && b.allTime == by.allTime && slices.Equal(b.total, by.total) && slices.Equal(b.only, only) {
			return b
		}
	}
	c.branches = append(c.branches, &branch{name: "g" + strconv.Itoa(len(c.branches)+1), model: model, grouping: by, only: only})
	return c.branches[len(c.branches)-1]
}

// column is how the outer query reads an aggregate of a model's rows.
func (c *compiler) column(model *Model, by grouping, a aggregate) string {
	// An aggregate's filters must not remove a group, so the branch of all rows is always made.
	b := c.branch(model, by, nil)
	if a.agg == "custom" {
		b, a.filters = c.branch(model, by, slices.Concat(a.measure.Filters, a.filters)), nil
	}
	for _, known := range b.aggregates {
		if known.measure == a.measure && known.agg == a.agg && slices.Equal(known.filters, a.filters) {
			return "groups." + known.column
		}
	}
	c.aggregates++
	a.column = "m" + strconv.Itoa(c.aggregates)
	b.aggregates = append(b.aggregates, a)
	return "groups." + a.column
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

func (a aggregate) mindsRepeats() bool {
	return !slices.Contains([]string{"min", "max", "count_distinct", present.agg}, a.agg)
}

// input is what the aggregate takes from each row, in the words of the model. It is empty if it takes nothing.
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
	root := c.newSource(b.model)
	rows := &branchRows{root: root}
	var dimensions []string
	for _, i := range c.groupedBy(b.grouping) {
		value, err := c.reach(root, c.dimensions[i])
		if err != nil {
			return "", err
		}
		if !value.canGroup() {
			return "", errNotStored
		}
		dimensions = append(dimensions, c.truncated(root.export(value.sql, c.dimensions[i].name), value.sqlType, value.grainToCut()))
	}
	if err := c.applyFilters(root, c.filtersOf(b)); err != nil {
		return "", err
	}
	for _, condition := range b.only {
		sql, err := c.resolved(root, condition)
		if err != nil {
			return "", err
		}
		root.where = append(root.where, bracketed(sql))
	}
	if err := rows.prepare(b, dimensions); err != nil {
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
	if columns == nil {
		return "(SELECT)", nil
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
	if a.agg == "count_distinct" {
		return "count(DISTINCT " + input + ")", err
	}
	return a.agg + "(" + input + ")", err
}

// branchRows is what a branch aggregates: its root source, or a subquery of that. The subquery shows a custom
// aggregate its table's columns under their own names, and has each row once for each group that it belongs to.
type branchRows struct {
	root     *source
	subquery *selectList
	distinct string
}

func (r *branchRows) prepare(b *branch, dimensions []string) error {
	var key []string
	if i := slices.IndexFunc(b.aggregates, aggregate.mindsRepeats); i >= 0 && r.root.repeatedBy() != nil {
		if len(b.model.PrimaryKey) == 0 {
			joined := r.root.repeatedBy().Name
			return fault.New("the join to '%s' repeats rows of '%[2]s', which has no primary key to count each once in '%[2]s.%s'",
				joined, b.model.Name, b.aggregates[i].measure.Name).
				WithHint("Leave out the members of '%s', or have a member of aidb_admins give the model a primary_key.", joined)
		}
		key, r.distinct = lists.Map(b.model.PrimaryKey, r.root.column), "DISTINCT "
	}
	if key == nil && !slices.ContainsFunc(b.aggregates, func(a aggregate) bool { return a.agg == "custom" }) {
		return nil
	}
	r.subquery = newSelectList()
	for _, a := range b.aggregates {
		for _, column := range a.measure.Columns {
			r.subquery.addAs(r.root.column(column), column)
		}
		if key != nil && a.agg == "custom" {
			// DISTINCT can hash and DISTINCT ON cannot, but these columns may have no equality.
			r.distinct = "DISTINCT ON (" + strings.Join(slices.Concat(key, dimensions), ", ") + ") "
		}
	}
	for _, column := range key {
		r.read(column)
	}
	return nil
}

// read returns how the aggregates write a value of the root source.
func (r *branchRows) read(value string) string {
	if r.subquery == nil {
		return value
	}
	return r.root.model.Alias + "." + r.subquery.add(value, "value "+strconv.Itoa(len(r.subquery.items)+1))
}

func (r *branchRows) String() string {
	if r.subquery == nil {
		return r.root.name
	}
	return fmt.Sprintf("(SELECT %s%s FROM %s) AS %s", r.distinct, r.subquery, r.root.name, r.root.model.Alias)
}
