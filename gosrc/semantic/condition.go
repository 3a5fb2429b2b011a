package semantic

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

// maxAlternatives bounds the values of a filter that needs a comparison for each.
const maxAlternatives = 500

// Operators are all that a filter can use.
var Operators = []string{
	"equals", "not_equals", "in", "not_in", "gt", "gte", "lt", "lte", "in_range",
	"contains", "starts_with", "ends_with", "is_null", "is_not_null",
}

var (
	comparisons = map[string]string{"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
	patterns    = map[string]string{"contains": "%%%s%%", "starts_with": "%s%%", "ends_with": "%%%s"}
)

// subject is the value that a filter tests.
type subject struct {
	sql, sqlType, grain string
	// operators is the schema of the type's comparisons, unless that is pg_catalog.
	operators string
	// last, if set, makes the subject a span of time from sql to last. It passes a test if any moment in it does.
	last string
	// stored is the grain that a rollup has cut the subject to.
	stored string
}

func (c *compiler) condition(tested subject, op string, values []string) (string, error) {
	if err := checkValueCount(op, len(values)); err != nil {
		return "", err
	}
	switch op {
	case "is_null":
		return tested.sql + " IS NULL", nil
	case "is_not_null":
		return tested.sql + " IS NOT NULL", nil
	case "equals", "in":
		return c.oneOf(tested, values)
	case "not_equals", "not_in":
		if tested.last != "" {
			// Some moment of a span lies outside a period unless both of its ends lie inside.
			tested.sql, tested.last = tested.last, tested.sql
		}
		sql, err := c.oneOf(tested, values)
		return "(" + sql + ") IS NOT TRUE", err
	case "in_range":
		return c.between(tested, values[0], values[1])
	case "contains", "starts_with", "ends_with":
		return anyOf(values, func(value string) (string, error) { return c.like(tested, patterns[op], value) })
	}
	return c.compare(tested, comparisons[op], values[0])
}

func checkValueCount(op string, count int) error {
	switch {
	case !slices.Contains(Operators, op):
		return unknown("op", op, Operators)
	case op == "is_null" || op == "is_not_null":
		if count > 0 {
			return fmt.Errorf("%s takes no values", op)
		}
	case count == 0:
		return fmt.Errorf("values is empty, and %s needs at least one", op)
	case comparisons[op] != "" && count != 1:
		return fmt.Errorf("%s takes one value, not %d", op, count)
	case op == "in_range" && count != 2:
		return fmt.Errorf("in_range takes two values, the first and the last, not %d", count)
	}
	return nil
}

func (c *compiler) oneOf(tested subject, values []string) (string, error) {
	switch {
	case isTime(tested.sqlType):
		return anyOf(values, func(value string) (string, error) { return c.between(tested, value, value) })
	case len(values) == 1:
		return c.compare(tested, "=", values[0])
	}
	list := c.bind(values)
	if cast := numberCast(tested.sqlType, values...); cast != "" {
		list += cast + "[]"
	}
	return fmt.Sprintf("%s %s ANY (%s)", tested.sql, tested.operator("="), list), nil
}

func (c *compiler) between(tested subject, first, last string) (string, error) {
	lower, err := c.compare(tested, ">=", first)
	if err != nil {
		return "", err
	}
	upper, err := c.compare(tested, "<=", last)
	return lower + " AND " + upper, err
}

// compare leaves the subject bare and lets the value take its type, so that an index can serve.
func (c *compiler) compare(tested subject, operator, value string) (string, error) {
	if isTime(tested.sqlType) {
		return c.compareTime(tested, operator, value)
	}
	return fmt.Sprintf("%s %s %s%s", tested.sql, tested.operator(operator), c.bind(value), numberCast(tested.sqlType, value)), nil
}

func (c *compiler) like(tested subject, pattern, value string) (string, error) {
	if isTime(tested.sqlType) {
		return "", errors.New("a time is not text: use equals with a year, month or day, such as 2025-03")
	}
	return tested.sql + "::text LIKE " + c.bind(fmt.Sprintf(pattern, sqltext.EscapeLike(value))), nil
}

func anyOf(values []string, condition func(value string) (string, error)) (string, error) {
	if len(values) > maxAlternatives {
		return "", fmt.Errorf("at most %d times or patterns can be listed, not %d", maxAlternatives, len(values))
	}
	conditions, err := lists.TryMap(values, condition)
	return "(" + strings.Join(conditions, " OR ") + ")", err
}

func (s subject) operator(symbol string) string {
	if s.operators == "" {
		return symbol
	}
	return "OPERATOR(" + s.operators + "." + symbol + ")"
}

// numberCast lets an integer be compared with a value that its own type cannot hold, such as 1.5.
func numberCast(sqlType string, values ...string) string {
	if !isExactNumber(sqlType) {
		return ""
	}
	for _, value := range values {
		if _, err := strconv.ParseInt(value, 10, 64); err != nil {
			return "::numeric"
		}
	}
	return "::bigint"
}

func isExactNumber(sqlType string) bool {
	return sqlType == "smallint" || sqlType == "integer" || sqlType == "bigint" || sqlType == "numeric"
}
