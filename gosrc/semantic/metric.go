package semantic

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// maxOperands bounds the measures and metrics that one request unfolds into, as nesting can double them at each level.
const maxOperands = 2000

var operandName = regexp.MustCompile(`\{[^{}]*\}`)

// aggregated returns a measure or metric as the outer query computes it.
func (c *compiler) aggregated(name string) (subject, error) {
	if c.operands++; c.operands > maxOperands {
		return subject{}, fmt.Errorf("the request unfolds into more than %d measures and metrics", maxOperands)
	}
	m, err := c.catalog.member(name)
	switch {
	case err != nil:
		return subject{}, err
	case m.dimension != nil:
		return subject{}, fmt.Errorf("'%s' is a dimension, not a measure", name)
	case m.measure != nil:
		return subject{sql: c.branch(m.model).measure(m.measure), sqlType: m.measure.SQLType}, nil
	}
	if c.unfolding[name] {
		return subject{}, fmt.Errorf("metric '%s' is made of itself", name)
	}
	c.unfolding[name] = true
	defer delete(c.unfolding, name)
	sql, err := c.metricSQL(m.metric)
	if err != nil && len(c.unfolding) == 1 {
		err = fmt.Errorf("metric '%s': %w", name, err)
	}
	return subject{sql: sql, sqlType: m.metric.SQLType}, err
}

func (c *compiler) metricSQL(metric *Metric) (sql string, err error) {
	operand := func(name string) subject {
		value, operandErr := c.aggregated(name)
		err = cmp.Or(err, operandErr)
		return value
	}
	if ratio := metric.Kind.Ratio; ratio != nil {
		sql = fmt.Sprintf("(%s::numeric / nullif(%s::numeric, 0))", operand(ratio.Numerator).sql, operand(ratio.Denominator).sql)
		return sql, err
	}
	expression := metric.Kind.Derived.Expr
	sql = operandName.ReplaceAllStringFunc(expression, func(braced string) string {
		value := operand(braced[1 : len(braced)-1])
		// Dividing integers would drop the remainder.
		if strings.Contains(expression, "/") && isExactNumber(value.sqlType) {
			return "(" + value.sql + "::numeric)"
		}
		return "(" + value.sql + ")"
	})
	return bracketed(sql), err
}
