package semantic

import (
	"slices"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// This file decides what is described to a caller. It guards nothing: Postgres checks the grants when a query runs.

// Shown returns a copy of the model without the members whose columns the caller cannot read.
func (c *Catalog) Shown(model *Model) *Model {
	shown, canRead := *model, readability{c, map[string]bool{}}
	shown.Dimensions = slices.DeleteFunc(slices.Clone(model.Dimensions), func(d Dimension) bool { return !canRead.sql(model, d.SQL) })
	shown.Measures = slices.DeleteFunc(slices.Clone(model.Measures), func(m Measure) bool { return !canRead.measure(model, m) })
	shown.Segments = slices.DeleteFunc(slices.Clone(model.Segments), func(s Segment) bool {
		return slices.ContainsFunc(s.Filters, func(f Filter) bool { return !canRead.member(f.Member) })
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
		return !slices.ContainsFunc(metric.Operands(), func(operand Operand) bool {
			owner, _, _ := strings.Cut(operand.Member, ".")
			model := r.catalog.Models[owner]
			return !r.member(operand.Member) || model != nil && !r.sql(model, metric.Filter, operand.Filter)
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
	return model.State == Readable && !slices.ContainsFunc(model.Measures, func(m Measure) bool { return m.Name == parts[1] && !r.measure(model, m) })
}

func (r readability) measure(model *Model, measure Measure) bool {
	if s := measure.Snapshot; s != nil && slices.ContainsFunc(append([]string{s.Time}, s.Per...), func(name string) bool { return !r.member(model.Name + "." + name) }) {
		return false
	}
	return r.sql(model, measure.SQL) && r.sql(model, measure.Filters...)
}

func (r readability) sql(model *Model, expressions ...string) bool {
	return !slices.ContainsFunc(expressions, func(expression string) bool {
		return model.Unreadable != nil && readsAny(expression, model.Unreadable) || strings.Contains(expression, "{") &&
			slices.ContainsFunc(tokens(expression), func(word string) bool { return isBraced(word) && !r.member(unbraced(word)) })
	})
}

// readsAny goes by words: one that spells a column's name, and is not called as a function, is taken to read it.
func readsAny(sql string, columns []string) bool {
	words := tokens(sql)
	for i, word := range words {
		next := nextWord(words, i)
		if slices.Contains(columns, sqltext.FoldName(word)) && (next == len(words) || words[next] != "(") {
			return true
		}
	}
	return false
}
