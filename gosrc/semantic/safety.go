package semantic

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

// RequiredParams lists the params that the model's predicates take.
func (m *Model) RequiredParams() []string {
	names := []string{}
	for _, predicate := range m.Predicates {
		// A malformed placeholder is reported when the predicate is bound.
		_, _ = sqltext.ReplaceParams(predicate, func(name string) (string, error) {
			names = append(names, name)
			return "", nil
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// restrict applies the required predicates. Each hides rows of its own model, and the rows that belong to those
// in every other model of the query. Either may join further models, which then count as in the query too.
func (c *compiler) restrict() error {
	done := map[*source]int{}
	for count := 0; count < len(c.sources); {
		if count = len(c.sources); count > maxSources {
			return fmt.Errorf("the query would need more than %d joins", maxSources)
		}
		guarded := lists.Filter(c.models(), func(m *Model) bool { return len(m.Predicates) > 0 })
		for _, s := range c.sources {
			for ; done[s] < len(guarded) && !s.unrestricted; done[s]++ {
				if err := c.hide(s, guarded[done[s]]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// hide leaves out of a source what the predicates of one model hide.
func (c *compiler) hide(s *source, guarded *Model) error {
	if s.model == guarded {
		predicates, err := c.predicates(s)
		s.where = append(s.where, predicates)
		return err
	}
	routes, err := c.router.belonging(s.model, guarded)
	if err != nil {
		return err
	}
	for _, way := range routes {
		if err := way.usable(); err != nil {
			return err
		}
		// If the query already needs a match along this link, the matched row gets the predicates itself.
		if child := s.child(way[0].link); way[0].is(s.link) || child != nil && child.join == innerJoin {
			continue
		}
		owner := c.excluding(s, way)
		predicates, err := c.predicates(owner)
		if err != nil {
			return err
		}
		owner.where = append(owner.where, "("+predicates+") IS NOT TRUE")
		c.hideUnseen(s, way)
	}
	return nil
}

// excluding returns a new source at the end of a route. The rows of s that lead to one of its rows are left out.
func (c *compiler) excluding(s *source, way route) *source {
	first := c.beyond(s, way[0])
	first.unrestricted = true
	s.where = append(s.where, "NOT "+first.exists())
	return c.follow(first, way[1:], true)
}

// hideUnseen leaves out the rows whose key leads to no visible row of a table with row security.
// The row that they belong to may exist but be hidden, and then it cannot be shown to pass the predicates.
func (c *compiler) hideUnseen(s *source, way route) {
	for i, next := range way {
		if !next.to.RowSecurity {
			continue
		}
		if i == 0 {
			s.where = append(s.where, "NOT ("+c.dangles(s, next)+")")
		} else {
			before := c.excluding(s, way[:i])
			before.where = append(before.where, c.dangles(before, next))
		}
	}
}

// dangles is the condition that a row has a key for the next step, and that the caller sees no row there.
func (c *compiler) dangles(s *source, next step) string {
	far := c.beyond(s, next)
	far.unrestricted = true
	var conditions []string
	next.condition(func(model *Model, column string) string {
		if model == s.model {
			conditions = including(conditions, model.Alias+"."+column+" IS NOT NULL")
		}
		return column
	})
	return strings.Join(append(conditions, "NOT "+far.exists()), " AND ")
}

func (c *compiler) predicates(s *source) (string, error) {
	conditions, err := lists.TryMap(s.model.Predicates, func(predicate string) (string, error) {
		// Each predicate has its own parameters, since each may give one name another type.
		bound := map[string]string{}
		sql, err := sqltext.ReplaceParams(predicate, func(name string) (string, error) {
			if bound[name] == "" {
				bound[name] = c.bind(c.request.Params[name])
			}
			return bound[name], nil
		})
		if err == nil {
			sql, err = c.resolved(s, sql)
		}
		return bracketed(sql), err
	})
	if err != nil {
		return "", fmt.Errorf("a required predicate of semantic model '%s': %w", s.model.Name, err)
	}
	return strings.Join(conditions, " AND "), nil
}

// checkRequirements names all that is missing at once, so that one more call is enough.
func (c *compiler) checkRequirements() error {
	var faults []string
	for _, model := range c.models() {
		if missing := c.missingFor(model); missing != nil {
			faults = append(faults, fmt.Sprintf("semantic model '%s' requires %s", model.Name, strings.Join(missing, " and ")))
		}
	}
	if faults == nil {
		return nil
	}
	return fault.New("%s", strings.Join(faults, "; ")).
		WithHint("Add what is missing to params or filters. A model's requirements hold also when it is only joined through.")
}

func (c *compiler) missingFor(model *Model) (missing []string) {
	for _, name := range model.RequiredParams() {
		if _, given := c.request.Params[name]; !given {
			missing = append(missing, fmt.Sprintf("param '%s'", name))
		}
	}
	for _, name := range model.RequiredFilters {
		if !c.isFiltered(model, func(d *Dimension) bool { return d.Name == name }) {
			missing = append(missing, fmt.Sprintf("a filter on '%s.%s'", model.Name, name))
		}
	}
	if model.NeedsFilter && !c.isFiltered(model, func(*Dimension) bool { return true }) {
		missing = append(missing, "at least one filter on its dimensions")
	}
	return missing
}

// isFiltered reports whether a filter on such a dimension of the model holds, whichever or_group does.
func (c *compiler) isFiltered(model *Model, counts func(*Dimension) bool) bool {
	isOnIt := func(f filter) bool {
		if !f.isMetricTime() {
			return f.model == model && counts(f.dimension)
		}
		return slices.Contains(c.roots, model) && lists.All(c.facts, func(of fact) bool {
			own, err := f.in(of)
			return of.model != model || err == nil && counts(own.dimension)
		})
	}
	return slices.ContainsFunc(c.rowFilters, func(either alternatives) bool {
		return lists.All(either, func(group []filter) bool { return slices.ContainsFunc(group, isOnIt) })
	})
}

// obey applies a model's limits to the query, where they are the strictest so far.
func (q *Query) obey(model *Model) {
	if model.MaxRows > 0 && (q.MaxRows == 0 || model.MaxRows < q.MaxRows) {
		q.MaxRows = model.MaxRows
	}
	if timeout := time.Duration(model.TimeoutMS) * time.Millisecond; timeout > 0 && (q.Timeout == 0 || timeout < q.Timeout) {
		q.Timeout, q.TimeoutModel = timeout, model.Name
	}
}
