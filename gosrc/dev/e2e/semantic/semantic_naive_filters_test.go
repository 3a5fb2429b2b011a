package semantic

import (
	"maps"
	"math/big"
	"slices"
	"strings"
)

// This file is the naive evaluator's filters.

func (f questionFilter) admits(value cell) bool {
	if value == nil {
		return f.Op == "is_null" || strings.HasPrefix(f.Op, "not_")
	}
	against := func(text string) int {
		if _, isText := value.(string); isText {
			return compareCells(value, text)
		}
		parsed, _ := new(big.Rat).SetString(text)
		return compareCells(value, parsed)
	}
	some := func(holds func(text string) bool) bool { return slices.ContainsFunc(f.Values, holds) }
	switch f.Op {
	case "equals", "in":
		return some(func(text string) bool { return against(text) == 0 })
	case "not_equals", "not_in":
		return !some(func(text string) bool { return against(text) == 0 })
	case "gt":
		return against(f.Values[0]) > 0
	case "gte":
		return against(f.Values[0]) >= 0
	case "lt":
		return against(f.Values[0]) < 0
	case "lte":
		return against(f.Values[0]) <= 0
	case "in_range":
		return against(f.Values[0]) >= 0 && against(f.Values[1]) <= 0
	case "contains":
		return some(func(text string) bool { return strings.Contains(value.(string), text) })
	case "starts_with":
		return some(func(text string) bool { return strings.HasPrefix(value.(string), text) })
	case "ends_with":
		return some(func(text string) bool { return strings.HasSuffix(value.(string), text) })
	}
	return f.Op == "is_not_null"
}

func (q question) isOnMeasure(f questionFilter) bool { return slices.Contains(q.Measures, f.Member) }

// holds applies or_group to filters that are all on rows or all on groups.
func holds(filters []questionFilter, passes func(questionFilter) bool) bool {
	groups := map[int]bool{}
	for _, f := range filters {
		if f.OrGroup == nil && !passes(f) {
			return false
		} else if f.OrGroup != nil {
			soFar, seen := groups[*f.OrGroup]
			groups[*f.OrGroup] = (soFar || !seen) && passes(f)
		}
	}
	return len(groups) == 0 || slices.Contains(slices.Collect(maps.Values(groups)), true)
}

func (e *evaluator) isOnAxis(f questionFilter, source naiveSource) bool {
	return e.axis >= 0 && f.Related == "" && strings.HasPrefix(source.own(e.Dimensions[e.axis]), source.own(f.Member)+".")
}

// checkFilters notes the filters that must be refused, and returns those that pick the periods shown.
func (e *evaluator) checkFilters(leaves []leaf) (onAxis []questionFilter) {
	for _, f := range e.rowFilters() {
		if f.Related != "" && !slices.ContainsFunc(leaves, func(l leaf) bool {
			return !e.routes[[2]string{l.table, tableOf(f.Member)}].isToOne(l.table)
		}) {
			e.refusals = append(e.refusals, "related needs a to-many join")
		}
		switch {
		case !slices.ContainsFunc(leaves, func(l leaf) bool { return e.isOnAxis(f, l.source()) }):
		case slices.ContainsFunc(leaves, func(l leaf) bool { return !e.isOnAxis(f, l.source()) }):
			e.refusals = append(e.refusals, "the time of only some")
		case f.OrGroup != nil:
			e.refusals = append(e.refusals, "cannot be in an or_group")
		default:
			onAxis = append(onAxis, f)
			e.addBounds(f)
		}
	}
	return onAxis
}
