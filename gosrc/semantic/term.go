package semantic

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

// maxOperands bounds the measures and metrics that one request unfolds into, as nesting can double them at each level.
const maxOperands = 2000

var errTooManyOperands = fmt.Errorf("the request unfolds into more than %d measures and metrics", maxOperands)

// term is a measure with the filters of the metrics above it, or a metric with its operands.
type term struct {
	member
	filters  []string
	operands []*term
}

func (c *compiler) unfoldMember(name string) (*term, error) {
	return c.unfold(Operand{Member: name}, nil, nil)
}

// unfold makes the tree of an operand's terms. It also notes the facts of its measures.
func (c *compiler) unfold(operand Operand, filters []string, above []*Metric) (*term, error) {
	if c.operands++; c.operands > maxOperands {
		return nil, errTooManyOperands
	}
	m, err := c.catalog.member(operand.Member)
	switch {
	case err != nil:
		return nil, err
	case !m.isAggregate():
		return nil, fmt.Errorf("'%s' is a dimension, not a measure", m.name)
	case slices.Contains(above, m.metric):
		return nil, fmt.Errorf("metric '%s' is made of itself", m.name)
	}
	t := &term{member: m, filters: including(filters, operand.Filter)}
	if m.measure != nil {
		c.addFact(m.fact())
		return t, nil
	}
	t.operands, err = lists.TryMap(m.metric.Operands(), func(operand Operand) (*term, error) {
		return c.unfold(operand, including(t.filters, m.metric.Filter), append(above, m.metric))
	})
	if above == nil {
		return t, t.fault(err)
	}
	return t, err
}

// has reports whether the term, or any below it, passes a test.
func (t *term) has(test func(*term) bool) bool {
	return test(t) || slices.ContainsFunc(t.operands, func(operand *term) bool { return operand.has(test) })
}

func (t *term) measures() []*term {
	if t.measure != nil {
		return []*term{t}
	}
	return slices.Concat(lists.Map(t.operands, (*term).measures)...)
}

func (t *term) isCumulative() bool { return t.metric != nil && t.metric.Kind.Cumulative != nil }

func (t *term) isOverTime() bool {
	return t.isCumulative() || t.metric != nil && t.metric.Kind.Offset != nil
}

func (t *term) needsAxis() bool {
	return t.has(func(t *term) bool { return t.isOverTime() || t.metric != nil && t.metric.FillGaps })
}

func (t *term) fault(err error) error {
	if err == nil || t.metric == nil {
		return err
	}
	return fmt.Errorf("metric '%s': %w", t.name, err)
}

// including returns the list with the item, unless that is the zero value. It leaves the given list as it is.
func including[T comparable](list []T, item T) []T {
	if item == *new(T) || slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

// value is a term as the outer query computes it.
type value struct {
	sql string
	// layer is how many layers of window functions must lie below the query that reads it.
	layer int
	// adds says that it makes sense to add up its values for several periods.
	adds bool
}

// scope says which rows a term is computed over: those of a group and, with a window, of the earlier periods in that.
type scope struct {
	grouping
	window frame
}

func (c *compiler) value(t *term, in scope) (value, error) {
	if c.values++; c.values > maxOperands {
		return value{}, errTooManyOperands
	}
	switch {
	case t.measure != nil && in.window.sql != "":
		return c.measureInWindow(t, in)
	case t.measure != nil:
		return c.measure(t, in.grouping, t.measure.Agg), nil
	case t.metric.Kind.Ratio != nil, t.metric.Kind.Derived != nil:
		return c.arithmetic(t, in)
	case in.window.sql != "":
		return c.addedUp(t, in)
	case t.metric.Kind.Cumulative != nil:
		return c.cumulative(t, in.grouping)
	case t.metric.Kind.Offset != nil:
		return c.offset(t, in.grouping)
	case t.metric.Kind.Share != nil:
		return c.share(t, in.grouping)
	}
	return value{}, fmt.Errorf("'%s' is of an unknown kind", t.name)
}

// measure reads an aggregate of a measure's rows. A group that its branch lacks has no rows, so counts 0.
// On a time axis, so does a sum.
func (c *compiler) measure(t *term, by grouping, agg string) value {
	sql := c.column(t, by, agg)
	if agg == "count" || agg == "count_distinct" || agg == "sum" && by.filled {
		sql = "coalesce(" + sql + ", '0')"
	}
	return value{sql: sql, adds: (agg == "sum" || agg == "count") && t.measure.Snapshot == nil && !c.repeatsOverTime(t.model)}
}

func (c *compiler) arithmetic(t *term, in scope) (value, error) {
	result, operands := value{adds: true}, make([]string, len(t.operands))
	for i, operand := range t.operands {
		v, err := c.value(operand, in)
		if err != nil {
			return value{}, err
		}
		operands[i], result.layer, result.adds = v.sql, max(result.layer, v.layer), result.adds && v.adds
	}
	if t.metric.Kind.Ratio != nil {
		return value{sql: quotient(operands[0], operands[1]), layer: result.layer}, nil
	}
	tokens := tokenize(t.metric.Kind.Derived.Expr)
	result.adds = result.adds && isLinear(tokens)
	for i, token := range tokens {
		if isBraced(token) {
			// Keep the braces, so that dividingAsRatiosDo sees the operand as a single token.
			tokens[i], operands = "{"+operands[0]+"}", operands[1:]
		}
	}
	result.sql = "(" + dividingAsRatiosDo(tokens) + ")"
	return result, nil
}

// linear matches a step of arithmetic that commutes with adding up. § is an operand, or what has been reduced to one.
var linear = regexp.MustCompile(`coalesce\(§,0\)|\(-?§\)|§(::numeric|[*/][\d.]+|[-+]§)|[\d.]+\*§|^-§`)

// isLinear proves that the values of an expression add up to its value over the sums of its operands.
func isLinear(tokens []string) bool {
	shape := strings.ToLower(strings.Join(lists.Map(tokens, func(token string) string {
		if isBraced(token) {
			return "§"
		}
		return strings.TrimSpace(token)
	}), ""))
	for linear.MatchString(shape) {
		shape = linear.ReplaceAllString(shape, "§")
	}
	return shape == "§"
}

func quotient(dividend, divisor string) string {
	return fmt.Sprintf("(%s::numeric / nullif(%s::numeric, 0))", dividend, divisor)
}

// dividingAsRatiosDo makes each division keep its remainder, and give null if a divisor in braces or brackets is zero.
// It turns the braces into brackets.
func dividingAsRatiosDo(tokens []string) string {
	out := lists.Map(tokens, func(token string) string {
		if isBraced(token) {
			return "(" + unbraced(token) + ")"
		}
		return token
	})
	for i, token := range tokens {
		divisor := nextToken(tokens, i)
		// A slash also ends the root operators, and OPERATOR(schema./).
		if token != "/" || i == 0 || tokens[i-1] == "|" || divisor == len(tokens) || tokens[divisor] == ")" {
			continue
		}
		// Unlike a cast, this factor suits floats and intervals too, and needs no search for the dividend's start.
		out[i] = " * 1::numeric /"
		if end := closing(tokens, divisor); end > divisor || isBraced(tokens[divisor]) {
			out[divisor] = "nullif(" + out[divisor]
			out[end] += ", '0')"
		}
	}
	return strings.Join(out, "")
}

// share computes its total from the rows again. The groups need not add up to it: one row can be in several.
func (c *compiler) share(t *term, by grouping) (value, error) {
	kept := make([]bool, len(c.dimensions))
	for _, name := range t.metric.Kind.Share.Over {
		found := false
		for _, i := range c.groupedBy(by) {
			if d := c.dimensions[i]; d.name == name || d.name == name+"."+d.grain {
				kept[i], found = true, true
			}
		}
		if !found && by.total != nil {
			return value{}, fmt.Errorf("'%s' is a share within '%s', and a share above it takes its total across that", t.name, name)
		} else if !found {
			return value{}, fmt.Errorf("'%s' is a share within '%s': add that to the dimensions", t.name, name)
		}
	}
	within := by
	within.total = nil
	for i := range kept {
		if !kept[i] {
			within.total = append(within.total, i)
		}
	}
	part, err := c.value(t.operands[0], scope{grouping: by})
	if err != nil {
		return value{}, err
	}
	total, err := c.value(t.operands[0], scope{grouping: within})
	return value{sql: quotient(part.sql, total.sql), layer: max(part.layer, total.layer)}, err
}
