package dbt

import (
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

type join struct {
	entity string
	to     *model
}

// addRelationships joins each entity to the models in which it identifies a row.
func (t *translator) addRelationships() {
	homes := map[string][]*model{}
	for _, m := range t.models {
		for _, e := range m.Entities {
			if m.elements[e.Name].identifies() {
				homes[e.Name] = append(homes[e.Name], m)
			}
		}
	}
	for _, m := range t.models {
		for _, e := range m.Entities {
			for _, target := range homes[e.Name] {
				if target != m && m.members[e.Name] && !slices.Contains(m.joins, join{e.Name, target}) {
					t.leaveOut("relationship", m.Name+"."+e.Name+" to "+target.Name, m.addRelationship(e.Name, target, len(homes[e.Name]) > 1))
				}
			}
		}
	}
}

func (m *model) addRelationship(entity string, target *model, hasSeveralHomes bool) error {
	own := func(name string) string { return qualified("this", m.elements[name].Expr) }
	other := func(name string) string { return qualified(quoteName(target.Name), target.elements[name].Expr) }
	on := lists.Map(append([]string{entity}, m.sharedPartitions(target)...), func(name string) string { return own(name) + " = " + other(name) })
	kind := "many_to_one"
	switch validity := target.validity(); {
	case validity == nil && !target.elements[entity].isUnique():
		return fault.New("a natural entity needs validity_params")
	case validity != nil && (m.spec["default_time"] == nil || m.validity() != nil):
		return fault.New("rows that are valid for a period can be joined only from a model with an agg_time_dimension, and no such periods")
	case validity != nil:
		on = append(on, fmt.Sprintf("%s >= %s AND (%[1]s < %[3]s OR %[3]s IS NULL)", own(m.Defaults.Time), other(validity[0]), other(validity[1])))
	case m.elements[entity].isUnique() && m.validity() == nil:
		kind = "one_to_one"
		target.joins = append(target.joins, join{entity, m})
	}
	m.joins = append(m.joins, join{entity, target})
	name := entity
	if hasSeveralHomes {
		name += "__" + target.Name
	}
	m.spec.add("relationships", object{"name": name, "kind": kind, "target": target.Name, "on": strings.Join(on, " AND ")})
	return nil
}

func (m *model) sharedPartitions(other *model) (names []string) {
	for _, d := range m.Dimensions {
		if m.elements[d.Name].IsPartition && other.elements[d.Name].IsPartition {
			names = append(names, d.Name)
		}
	}
	return names
}

// validity returns the dimensions that say from when and until when a row holds, if the model has both.
func (m *model) validity() []string {
	ends := make([]string, 2)
	for name, e := range m.elements {
		if e.Params.Validity.IsStart {
			ends[0] = name
		} else if e.Params.Validity.IsEnd {
			ends[1] = name
		}
	}
	if slices.Contains(ends, "") {
		return nil
	}
	return ends
}

// follow returns the model whose element dbt means by a path of entities. We take the shortest route, so that must be the same one.
func (m *model) follow(path []string, name string) (*model, error) {
	isLocal := len(path) == 0 || len(path) == 1 && (path[0] == m.PrimaryEntity || m.elements[path[0]].identifies())
	if isLocal && m.elements[name].Name != "" {
		return m, nil
	}
	named := map[*model]bool{m: true}
	for _, entity := range path {
		next := map[*model]bool{}
		for from := range named {
			if from != m {
				delete(from.spec, "optional") // Without this model, a longer route would be taken.
			}
			for _, j := range from.joins {
				if j.entity == entity {
					next[j.to] = true
				}
			}
		}
		named = next
	}
	var found []*model
	for end := range named {
		if end.elements[name].Name != "" {
			found = append(found, end)
		}
	}
	written := strings.Join(append(slices.Clip(path), name), "__")
	if len(found) != 1 {
		return nil, fault.New("%q does not lead to one dimension from %s", written, m.Name)
	}
	steps, routes := m.shortestRoutes(found[0])
	if steps != len(path) || routes != 1 {
		return nil, fault.New("%q is not the only shortest route from %s to %s", written, m.Name, found[0].Name)
	} else if steps > 1 && m.sharedPartitions(found[0]) != nil {
		return nil, fault.New("for %q dbt matches partitions across several joins", written)
	}
	return found[0], nil
}

// shortestRoutes counts the shortest chains of joins to a model, up to two.
func (m *model) shortestRoutes(target *model) (steps, routes int) {
	seen, reached := map[*model]bool{m: true}, map[*model]int{m: 1}
	for ; len(reached) > 0 && reached[target] == 0; steps++ {
		next := map[*model]int{}
		for from, count := range reached {
			for _, j := range from.joins {
				if !seen[j.to] || next[j.to] > 0 {
					seen[j.to], next[j.to] = true, min(2, next[j.to]+count)
				}
			}
		}
		reached = next
	}
	return steps, reached[target]
}
