package semantic

import (
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

// This file decides what is described to a caller. It guards nothing: Postgres checks the grants when a query runs.

// Shown returns a copy of the model without the members whose columns the caller cannot read.
func (c *Catalog) Shown(model *Model) *Model {
	shown, canRead := *model, readability{c, map[string]bool{}}
	shown.Dimensions = lists.Filter(model.Dimensions, func(d Dimension) bool { return canRead.sql(model, d.SQL) })
	shown.Measures = lists.Filter(model.Measures, func(m Measure) bool { return canRead.measure(model, m) })
	shown.Segments = lists.Filter(model.Segments, func(s Segment) bool {
		return lists.All(s.Filters, func(f Filter) bool { return canRead.member(f.Member) })
	})
	if shown.dimension(shown.DefaultTime) == nil {
		shown.DefaultTime = ""
	}
	return &shown
}

// Lists reports whether a metric is not hidden, and the caller can read every column that it is made of.
func (c *Catalog) Lists(metric string) bool {
	return !c.Metrics[metric].Hidden && readability{c, map[string]bool{}}.member(metric)
}

// readability works out which members the caller can read.
type readability struct {
	catalog *Catalog
	// known has the members that have been looked at, which also ends a cycle.
	known map[string]bool
}

func (r readability) member(name string) bool {
	if _, found := r.known[name]; !found {
		r.known[name] = true
		r.known[name] = r.lookAt(name)
	}
	return r.known[name]
}

// lookAt counts a member that no longer exists as readable, so that a request for it gets the error that says so.
func (r readability) lookAt(name string) bool {
	if r.catalog.needMembers([]string{name}) != nil {
		return false
	}
	if metric := r.catalog.Metrics[name]; metric != nil {
		return lists.All(metric.Operands(), func(operand Operand) bool {
			owner, _, _ := strings.Cut(operand.Member, ".")
			model := r.catalog.Models[owner]
			return r.member(operand.Member) && (model == nil || r.sql(model, metric.Filter, operand.Filter))
		})
	}
	parts := append(strings.Split(name, "."), "")
	model := r.catalog.Models[parts[0]]
	if model == nil {
		return true
	}
	if dimension := model.dimension(parts[1]); dimension != nil {
		return r.sql(model, dimension.SQL)
	}
	return model.State == Readable && lists.All(model.Measures, func(m Measure) bool { return m.Name != parts[1] || r.measure(model, m) })
}

func (r readability) measure(model *Model, measure Measure) bool {
	if s := measure.Snapshot; s != nil && slices.ContainsFunc(append([]string{s.Time}, s.Per...), func(name string) bool { return !r.member(model.Name + "." + name) }) {
		return false
	}
	return r.sql(model, measure.SQL) && r.sql(model, measure.Filters...)
}

func (r readability) sql(model *Model, expressions ...string) bool {
	return lists.All(expressions, func(expression string) bool {
		if model.Unreadable != nil && readsAny(expression, model.Unreadable) {
			return false
		}
		return !strings.Contains(expression, "{") || lists.All(tokenize(expression), func(token string) bool { return !isBraced(token) || r.member(unbraced(token)) })
	})
}

// readsAny does not parse the SQL. A name that spells a column's name, and is not called as a function, is taken to read it.
func readsAny(sql string, columns []string) bool {
	tokens := tokenize(sql)
	for i, token := range tokens {
		next := nextToken(tokens, i)
		if slices.Contains(columns, sqltext.FoldName(token)) && (next == len(tokens) || tokens[next] != "(") {
			return true
		}
	}
	return false
}
