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
		v, err := c.value(t, scope{})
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
			c.branch(dimension.model, grouping{}, nil)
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
	shown, err := c.shownPeriods()
	return append(where, shown...), err
}

func (c *compiler) testGroup(f filter) (string, error) {
	v, err := c.value(f.term, scope{})
	if err != nil {
		return "", f.term.fault(err)
	}
	return c.test(f, subject{sql: v.sql, sqlType: f.sqlType()})
}

// groups is a FROM item with a row for each group: its dimensions, aggregates, totals and window functions.
func (c *compiler) groups() (from string, err error) {
	var names, items []string
	written := make([]string, len(c.branches))
	for i, b := range c.branches {
		if b.total != nil && b.aggregates == nil {
			continue
		}
		if written[i], err = c.branchSQL(b); err != nil {
			return "", err
		}
		if b.total == nil {
			names, items = append(names, b.name), append(items, written[i]+" AS "+b.name)
		}
	}
	if from = strings.TrimSuffix(items[0], names[0]) + "groups"; len(items) > 1 {
		from = c.matched(names, items)
	}
	if c.axis != nil {
		from = c.withoutGaps(from)
	}
	for i, b := range c.branches {
		if b.total != nil && b.aggregates != nil {
			columns := clause(", ", lists.Map(b.aggregates, func(a aggregate) string { return a.column }), ", ")
			from = fmt.Sprintf("(SELECT groups.*%s FROM %s\nLEFT JOIN %s AS %s ON %s) AS groups",
				columns, from, written[i], b.name, sameGroup([]string{"groups"}, b.name, c.groupedBy(b.grouping)))
		}
	}
	for _, layer := range c.layers {
		from = fmt.Sprintf("(SELECT *, %s\nFROM %s) AS groups", layer, from)
	}
	return from, nil
}

// matched is a FROM item with each group that any of the named items has, and all their aggregates.
func (c *compiler) matched(names, items []string) string {
	all, from := c.groupedBy(grouping{}), items[0]
	for i := 1; i < len(items); i++ {
		from += "\nFULL JOIN " + items[i] + " ON " + sameGroup(names[:i], names[i], all)
	}
	columns := lists.Map(all, func(i int) string { return dimensionOfAny(names, i) + " AS " + dimensionColumn(i) })
	for _, b := range c.branches {
		if b.total == nil {
			columns = append(columns, lists.Map(b.aggregates, func(a aggregate) string { return a.column })...)
		}
	}
	return fmt.Sprintf("(SELECT %s FROM %s) AS groups", strings.Join(columns, ", "), from)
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
