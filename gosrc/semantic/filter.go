package semantic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// filter is a Filter with its member looked up.
type filter struct {
	Filter
	member
	// term is set for a filter on a measure or metric.
	term *term
	// segment names the one that it comes from, if any.
	segment string
}

// alternatives hold if all the filters of any one group do. A filter without an or_group stands alone in its own.
type alternatives [][]filter

// filtersIn lists every filter, whatever its group.
func filtersIn(required ...alternatives) []filter {
	return slices.Concat(slices.Concat(required...)...)
}

func (a alternatives) sql(condition func(filter) (string, error)) (string, error) {
	groups, err := lists.TryMap(a, func(group []filter) (string, error) {
		conditions, err := lists.TryMap(group, condition)
		return strings.Join(conditions, " AND "), err
	})
	if len(groups) == 1 {
		return groups[0], nil
	}
	return "(" + strings.Join(groups, " OR ") + ")", err
}

func (f filter) keepsNull() bool {
	return f.Op == "not_equals" || f.Op == "not_in" || f.Op == "is_null"
}

func (f filter) fault(err error) error {
	return inSegment(f.segment, fmt.Errorf("filter on '%s': %w", f.Member, err))
}

func inSegment(segment string, err error) error {
	if segment == "" {
		return err
	}
	return fmt.Errorf("segment '%s': %w", segment, err)
}

func (c *compiler) test(f filter, tested subject) (string, error) {
	sql, err := c.condition(tested, f.Op, f.Values)
	if err != nil {
		return "", f.fault(err)
	}
	return sql, nil
}

// addFilters takes the request's filters, or a segment's. The or_groups of each list are its own.
func (c *compiler) addFilters(list []Filter, segment string) error {
	var either alternatives
	for _, given := range list {
		m, err := c.catalog.member(given.Member)
		f := filter{Filter: given, member: m, segment: segment}
		if err == nil && m.isAggregate() {
			f.term, err = c.unfoldMember(given.Member)
		}
		switch {
		case err != nil:
			return inSegment(segment, err)
		case f.term != nil && f.Related != "":
			return f.fault(errors.New("related is for a filter on a dimension"))
		case f.OrGroup == nil:
			c.require(alternatives{{f}})
		case either != nil && either[0][0].isAggregate() != f.isAggregate():
			return f.fault(errors.New("or_group cannot mix filters on dimensions, which pick rows, with filters on measures, which pick groups"))
		default:
			i := slices.IndexFunc(either, func(group []filter) bool { return *group[0].OrGroup == *f.OrGroup })
			if i < 0 {
				i, either = len(either), append(either, nil)
			}
			either[i] = append(either[i], f)
		}
	}
	if len(either) > 1 {
		c.require(either)
		return nil
	}
	for _, f := range filtersIn(either) {
		c.require(alternatives{{f}})
	}
	return nil
}

func (c *compiler) require(either alternatives) {
	if either[0][0].isAggregate() {
		c.groupFilters = append(c.groupFilters, either)
	} else {
		c.rowFilters = append(c.rowFilters, either)
	}
}

// checkRelated refuses a related that would quietly act as a plain filter.
func (c *compiler) checkRelated() error {
	for _, f := range filtersIn(c.rowFilters...) {
		if f.Related != "" && !slices.ContainsFunc(c.roots, func(root *Model) bool { return c.route(root, f.model).fansOut() }) {
			return f.fault(fault.New("related needs a to-many join from the measures to this dimension, and there is none").
				WithHint("Leave it out. To leave rows out, use not_equals or not_in."))
		}
	}
	return nil
}
