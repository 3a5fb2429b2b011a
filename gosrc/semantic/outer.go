package semantic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

func (c *compiler) outerQuery() (string, error) {
	values := lists.Map(c.groupedBy(grouping{}), dimensionColumn)
	for _, t := range c.measures {
		v, err := c.shownValue(t)
		if err != nil {
			return "", t.fault(err)
		}
		values = append(values, v.sql)
	}
	for i, name := range c.columns() {
		// Postgres would cut a longer name, with a notice.
		if len(name) <= maxStem {
			values[i] += " AS " + quoteName(name)
		}
	}
	if len(c.measures) == 0 {
		for _, dimension := range c.dimensions {
			c.branch(branch{fact: fact{model: dimension.model}})
		}
	}
	where, err := c.groupConditions()
	if err != nil {
		return "", err
	}
	from, err := c.groups()
	if err != nil {
		return "", err
	}
	order, err := c.order()
	if err != nil {
		return "", err
	}
	if err := c.restrict(); err != nil {
		return "", err
	}
	where = append(where, c.keyChecks()...)
	sql := "SELECT " + strings.Join(values, ", ") + "\nFROM " + from + clause("\nWHERE ", where, " AND ") + clause("\nORDER BY ", order, ", ")
	if c.request.Limit != nil {
		sql += " LIMIT " + strconv.Itoa(*c.request.Limit)
	}
	return sql, nil
}

func (c *compiler) groupConditions() ([]string, error) {
	where, err := lists.TryMap(c.groupFilters, func(either alternatives) (string, error) { return either.sql(c.testGroup) })
	if err != nil || c.axis == nil {
		return where, err
	}
	shown, err := c.shownGroups()
	return append(where, shown), err
}

// shownValue is a term as the answer has it. One that needs no axis keeps its values when another brings one:
// its sums turn from null to 0 only in the groups where it has no rows.
func (c *compiler) shownValue(t *term) (value, error) {
	if c.axis == nil {
		return c.value(t, scope{})
	}
	c.lookback = max(c.lookback, c.reachOf(t, false))
	filled, err := c.value(t, scope{grouping: grouping{filled: true}})
	if err != nil || t.needsAxis() {
		return filled, err
	}
	alone, err := c.value(t, scope{})
	if alone.sql != filled.sql {
		filled.sql = fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", strings.Join(c.presenceOf(t, false), " OR "), alone.sql, filled.sql)
	}
	return filled, err
}

func (c *compiler) testGroup(f filter) (string, error) {
	v, err := c.shownValue(f.term)
	if err != nil {
		return "", f.term.fault(err)
	}
	tested := subject{sql: v.sql, sqlType: f.sqlType()}
	if f.measure != nil {
		tested.operators = f.measure.Operators
	}
	return c.test(f, tested)
}

// matchedBranches is a FROM item with the groups of all branches but those of totals.
func (c *compiler) matchedBranches() (string, error) {
	var names, items []string
	for _, b := range c.branches {
		if b.total != nil {
			continue
		}
		sql, err := c.branchSQL(b)
		if err != nil {
			return "", err
		}
		names, items = append(names, b.name), append(items, sql+" AS "+b.name)
	}
	if len(items) == 1 {
		return strings.TrimSuffix(items[0], names[0]) + "groups", nil
	}
	return c.matched(names, items), nil
}

func (c *compiler) withTotals(from string) (string, error) {
	for _, b := range c.branches {
		if b.total == nil || b.aggregates == nil {
			continue
		}
		sql, err := c.branchSQL(b)
		if err != nil {
			return "", err
		}
		from = joinedToGroups(from, sql, b.name, b.columns(), c.groupedBy(b.grouping))
	}
	return from, nil
}

// joinedToGroups adds to each group the columns of the subquery's row that has the same values of some dimensions.
func joinedToGroups(from, subquery, name string, columns []string, dimensions []int) string {
	return fmt.Sprintf("(SELECT groups.*%s FROM %s\nLEFT JOIN %s AS %s ON %s) AS groups",
		clause(", ", columns, ", "), from, subquery, name, sameGroup([]string{"groups"}, name, dimensions))
}

// matched is a FROM item with each group that any of the named items has, and all their aggregates.
func (c *compiler) matched(names, items []string, extra ...string) string {
	all, from := c.groupedBy(grouping{}), items[0]
	for i := 1; i < len(items); i++ {
		from += "\nFULL JOIN " + items[i] + " ON " + sameGroup(names[:i], names[i], all)
	}
	columns := lists.Map(all, func(i int) string { return dimensionOfAny(names, i) + " AS " + dimensionColumn(i) })
	for _, b := range c.branches {
		if b.total == nil {
			columns = append(columns, b.columns()...)
		}
	}
	return fmt.Sprintf("(SELECT %s FROM %s) AS groups", strings.Join(append(columns, extra...), ", "), from)
}

// sameGroup compares arrays, which treat nulls as equal. A join can hash them, and cannot hash IS NOT DISTINCT FROM.
func sameGroup(left []string, right string, dimensions []int) string {
	if dimensions == nil {
		return "true"
	}
	return strings.Join(lists.Map(dimensions, func(i int) string {
		return fmt.Sprintf("ARRAY[%s] = ARRAY[%s.%s]", dimensionOfAny(left, i), right, dimensionColumn(i))
	}), " AND ")
}

func dimensionOfAny(items []string, dimension int) string {
	columns := lists.Map(items, func(item string) string { return item + "." + dimensionColumn(dimension) })
	if len(columns) == 1 {
		return columns[0]
	}
	return "coalesce(" + strings.Join(columns, ", ") + ")"
}

// order ends with the dimensions, which makes it total, so that a limit always keeps the same rows.
func (c *compiler) order() (keys []string, err error) {
	columns, sorted := c.columns(), map[int]bool{}
	for _, order := range c.request.OrderBy {
		i := slices.Index(columns, order.Member)
		if i < 0 {
			return nil, fmt.Errorf("order_by takes one of the request's own dimensions and measures, not '%.300s': %s",
				order.Member, strings.Join(columns, ", "))
		}
		key := strconv.Itoa(i + 1)
		if order.Descending {
			key += " DESC NULLS LAST"
		}
		keys, sorted[i] = append(keys, key), true
	}
	for i := range c.dimensions {
		if !sorted[i] {
			keys = append(keys, strconv.Itoa(i+1))
		}
	}
	return keys, nil
}
