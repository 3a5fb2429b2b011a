package semantic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// branch aggregates one model's rows by the request's dimensions. Its columns are d1, d2, … and m1, m2, ….
type branch struct {
	model    *Model
	name     string
	measures []*Measure
}

func (c *compiler) branch(model *Model) *branch {
	if i := slices.IndexFunc(c.branches, func(b *branch) bool { return b.model == model }); i >= 0 {
		return c.branches[i]
	}
	c.branches = append(c.branches, &branch{model: model, name: "g" + strconv.Itoa(len(c.branches)+1)})
	return c.branches[len(c.branches)-1]
}

// measure is how the outer query reads a measure. A group that the branch lacks has no rows, so counts 0.
func (b *branch) measure(measure *Measure) string {
	if !slices.Contains(b.measures, measure) {
		b.measures = append(b.measures, measure)
	}
	column := fmt.Sprintf("%s.m%d", b.name, slices.Index(b.measures, measure)+1)
	if measure.Agg == "count" || measure.Agg == "count_distinct" {
		return "coalesce(" + column + ", 0)"
	}
	return column
}

func (b *branch) dimension(i int) string { return fmt.Sprintf("%s.d%d", b.name, i+1) }

func (m *Measure) isCustom() bool { return m.Agg == "custom" }

func (m *Measure) mindsRepeats() bool {
	return m.Agg != "min" && m.Agg != "max" && m.Agg != "count_distinct"
}

func (m *Measure) aggregate(input string) string {
	switch {
	case m.isCustom():
		return m.SQL
	case m.SQL == "":
		return "count(*)"
	case m.Agg == "count_distinct":
		return "count(DISTINCT " + input + ")"
	}
	return m.Agg + "(" + input + ")"
}

// grouping is a branch's query in parts. inputs has one entry for each measure, empty if it takes none.
type grouping struct {
	dimensions, inputs []string
	from               string
}

func (c *compiler) branchSQL(b *branch, ways routes) (string, error) {
	tree, err := c.joinTree(ways)
	if err != nil {
		return "", err
	}
	joined, own := c.joinsFrom(tree), c.source(b.model)
	parts := grouping{from: joined.String(), inputs: make([]string, len(b.measures))}
	for _, dimension := range c.dimensions {
		parts.dimensions = append(parts.dimensions, c.truncated(c.dimensionValue(dimension), dimension.dimension.SQLType, dimension.grain))
	}
	for i, measure := range b.measures {
		if measure.SQL != "" && !measure.isCustom() {
			parts.inputs[i] = own.value(measure.SQL, measure.Name)
		}
	}

	var key []string
	if i := slices.IndexFunc(b.measures, (*Measure).mindsRepeats); i >= 0 && joined.repeatedBy != nil {
		if len(b.model.PrimaryKey) == 0 {
			return "", fmt.Errorf("the join to '%s' repeats rows of '%[2]s', which has no primary key to count each once in '%[2]s.%s'\n"+
				"HINT: Leave out the members of '%[1]s', or have a member of aidb_admins give the model a primary_key.",
				joined.repeatedBy.Name, b.model.Name, b.measures[i].Name)
		}
		for _, column := range b.model.PrimaryKey {
			key = append(key, own.column(column))
		}
	}
	if key != nil || slices.ContainsFunc(b.measures, (*Measure).isCustom) {
		parts = b.overSubquery(parts, own, key)
	}

	var columns, positions []string
	for i, dimension := range parts.dimensions {
		columns, positions = append(columns, fmt.Sprintf("%s AS d%d", dimension, i+1)), append(positions, strconv.Itoa(i+1))
	}
	for i, measure := range b.measures {
		columns = append(columns, fmt.Sprintf("%s AS m%d", measure.aggregate(parts.inputs[i]), i+1))
	}
	return fmt.Sprintf("(SELECT %s\n  %s%s) AS %s", strings.Join(columns, ", "), parts.from, clause(" GROUP BY ", positions, ", "), b.name), nil
}

// overSubquery moves the joins into a subquery. That shows a custom aggregate its own table's columns under
// their own names and, given a key, has each of the model's rows once for each group that it belongs to.
func (b *branch) overSubquery(parts grouping, own *source, key []string) grouping {
	rows, distinct := newSelectList(), "DISTINCT "
	for _, measure := range b.measures {
		for _, column := range measure.Columns {
			rows.addAs(own.column(column), column)
			// DISTINCT can hash and DISTINCT ON cannot, but these columns may have no equality.
			distinct = "DISTINCT ON (" + strings.Join(slices.Concat(key, parts.dimensions), ", ") + ") "
		}
	}
	if key == nil {
		distinct = ""
	}
	for _, column := range key {
		rows.add(column, "key")
	}
	lift := func(expressions []string, hint string) []string {
		lifted := make([]string, len(expressions))
		for i, expression := range expressions {
			if expression != "" {
				lifted[i] = b.model.Alias + "." + rows.add(expression, hint)
			}
		}
		return lifted
	}
	outer := grouping{dimensions: lift(parts.dimensions, "dimension"), inputs: lift(parts.inputs, "input")}
	outer.from = fmt.Sprintf("FROM (SELECT %s%s %s) AS %s", distinct, rows, parts.from, b.model.Alias)
	return outer
}

func (c *compiler) dimensionValue(m member) string {
	return c.source(m.model).value(m.dimension.SQL, m.dimension.Name)
}
