package semantic

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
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
	sql = operandName.ReplaceAllStringFunc(dividingAsRatiosDo(metric.Kind.Derived.Expr), func(braced string) string {
		return "(" + operand(braced[1:len(braced)-1]).sql + ")"
	})
	return "(" + sql + ")", err
}

// dividingAsRatiosDo makes each division keep its remainder, and give null if a divisor in braces or brackets is zero.
// It also drops comments.
func dividingAsRatiosDo(expression string) string {
	tokens := sqltext.Tokens(expression)
	out := slices.Clone(tokens)
	for i, token := range tokens {
		divisor := nextWord(tokens, i)
		// A slash also ends the root operators, and OPERATOR(schema./).
		if token != "/" || i == 0 || tokens[i-1] == "|" || divisor == len(tokens) || tokens[divisor] == ")" {
			continue
		}
		// Unlike a cast, this factor suits floats and intervals too, and needs no search for the dividend's start.
		out[i] = " * 1::numeric /"
		if end := closing(tokens, divisor); end > divisor {
			out[divisor], out[end] = "nullif("+out[divisor], out[end]+", '0')"
		}
	}
	return strings.Join(out, "")
}

// closing finds the bracket or brace that closes the one at start. It returns start if none opens there.
func closing(tokens []string, start int) int {
	for i, depth := start, 0; i < len(tokens); i++ {
		switch tokens[i] {
		case "(", "{":
			depth++
		case ")", "}":
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return start
}
