package semantic

import (
	"slices"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// This file decides what is described to a caller. It guards nothing: Postgres checks the grants when a query runs.

// Shown returns a copy of the model without the members whose columns the caller cannot read.
func (c *Catalog) Shown(model *Model) *Model {
	shown, sees := *model, sight{c, map[string]bool{}}
	shown.Dimensions = slices.DeleteFunc(slices.Clone(model.Dimensions), func(d Dimension) bool { return !sees.sql(model, d.SQL) })
	shown.Measures = slices.DeleteFunc(slices.Clone(model.Measures), func(m Measure) bool { return !sees.measure(model, m) })
	shown.Segments = slices.DeleteFunc(slices.Clone(model.Segments), func(s Segment) bool {
		return slices.ContainsFunc(s.Filters, func(f Filter) bool { return !sees.member(f.Member) })
	})
	if shown.dimension(shown.DefaultTime) == nil {
		shown.DefaultTime = ""
	}
	return &shown
}

// Shows reports whether the caller can read every column that a member or metric is made of.
func (c *Catalog) Shows(name string) bool { return sight{c, map[string]bool{}}.member(name) }

type sight struct {
	catalog *Catalog
	// known has the members that have been looked at, which also ends a cycle.
	known map[string]bool
}

func (s sight) member(name string) bool {
	if _, found := s.known[name]; !found {
		s.known[name] = true
		s.known[name] = s.lookAt(name)
	}
	return s.known[name]
}

// lookAt lets pass what no longer exists, so that a request for it is told so.
func (s sight) lookAt(name string) bool {
	if s.catalog.needMembers([]string{name}) != nil {
		return false
	}
	if metric := s.catalog.Metrics[name]; metric != nil {
		return !slices.ContainsFunc(metric.Operands(), func(operand Operand) bool {
			owner, _, _ := strings.Cut(operand.Member, ".")
			model := s.catalog.Models[owner]
			return !s.member(operand.Member) || model != nil && !s.sql(model, metric.Filter, operand.Filter)
		})
	}
	parts := append(strings.Split(name, "."), "")
	model := s.catalog.Models[parts[0]]
	if model == nil {
		return true
	}
	if dimension := model.dimension(parts[1]); dimension != nil {
		return s.sql(model, dimension.SQL)
	}
	return model.State == Readable && !slices.ContainsFunc(model.Measures, func(m Measure) bool { return m.Name == parts[1] && !s.measure(model, m) })
}

func (s sight) measure(model *Model, measure Measure) bool {
	return s.sql(model, measure.SQL) && s.sql(model, measure.Filters...)
}

// sql goes by words: one that spells a column's name, and is not called as a function, is taken to read it.
func (s sight) sql(model *Model, expressions ...string) bool {
	for _, expression := range expressions {
		if model.Unreadable == nil && !strings.Contains(expression, "{") {
			continue
		}
		words := tokens(expression)
		for i, word := range words {
			next := nextWord(words, i)
			isCalled := next < len(words) && words[next] == "("
			if isBraced(word) && !s.member(unbraced(word)) || !isCalled && slices.Contains(model.Unreadable, sqltext.FoldName(word)) {
				return false
			}
		}
	}
	return true
}
