package semantic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (c *compiler) outerQuery() (string, error) {
	from, err := c.combinedBranches()
	if err != nil {
		return "", err
	}
	order, err := c.order()
	if err != nil {
		return "", err
	}
	var values []string
	for i := range c.dimensions {
		values = append(values, dimensionOfAny(c.branches, i))
	}
	values = append(values, c.measures...)
	for i, name := range c.columns() {
		// Postgres would cut a longer name, with a notice.
		if len(name) <= maxStem {
			values[i] += " AS " + quoteName(name)
		}
	}
	sql := "SELECT " + strings.Join(values, ", ") + "\nFROM " + from +
		clause("\nWHERE ", c.groupFilters, " AND ") + clause("\nORDER BY ", order, ", ")
	if c.request.Limit != nil {
		sql += " LIMIT " + strconv.Itoa(*c.request.Limit)
	}
	return sql, nil
}

func (c *compiler) combinedBranches() (from string, err error) {
	links := c.catalog.graph()
	for i, b := range c.branches {
		ways := links.routesFrom(b.model)
		if err := ways.checkConnected(c.branches[0].model); err != nil {
			return "", err
		}
		sql, err := c.branchSQL(b, ways)
		if err != nil {
			return "", err
		}
		// Arrays treat nulls as equal, and FULL JOIN can hash them. It refuses IS NOT DISTINCT FROM.
		var matches []string
		for d := range c.dimensions {
			matches = append(matches, fmt.Sprintf("ARRAY[%s] = ARRAY[%s]", dimensionOfAny(c.branches[:i], d), b.dimension(d)))
		}
		switch {
		case i == 0:
			from = sql
		case matches == nil:
			from += "\nCROSS JOIN " + sql
		default:
			from += "\nFULL JOIN " + sql + " ON " + strings.Join(matches, " AND ")
		}
	}
	return from, nil
}

func dimensionOfAny(branches []*branch, dimension int) string {
	columns := make([]string, len(branches))
	for i, b := range branches {
		columns[i] = b.dimension(dimension)
	}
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
