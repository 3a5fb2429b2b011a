package semantic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// A reply names at most maxChoices joins that could have gone another way, and as many ways for each.
const maxChoices = 5

// Choice is a join that could have taken another route.
type Choice struct {
	Taken  string  `json:"taken"`
	Others []Other `json:"others"`
}

// Other is a route, and the via that picks it.
type Other struct {
	Route string   `json:"route"`
	Via   []string `json:"via"`
}

// trip is the joins from the model of some measures to the models of the request's dimensions and filters.
type trip struct {
	root    *Model
	targets []*Model
}

// pick returns the best routes to each target: the shortest that the entries of via allow.
// It also returns the entries that some route can pass through.
//
// An entry decides each ambiguous join that can pass through it. Of the other joins it diverts only those that it
// lengthens least. So for customers, "orders" in via changes the route to a supplier, but not that to their own nation.
// A route that via spells link by link is always taken.
func (r *router) pick(t trip, via []string) (best [][]route, passable []string, err error) {
	best, through := make([][]route, len(t.targets)), make([][]waypoint, len(t.targets))
	for i, target := range t.targets {
		if best[i], err = r.shortest(t.root, target, nil); err != nil {
			return nil, nil, err
		}
		if len(best[i]) == 0 {
			return nil, nil, notConnected(t.root, target)
		}
	}
	entries, err := lists.TryMap(via, r.catalog.waypoint)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		diverted, least := make([][]route, len(t.targets)), math.MaxInt
		detour := func(i int) int { return len(diverted[i][0]) - len(best[i][0]) }
		for i, target := range t.targets {
			if diverted[i], err = r.shortest(t.root, target, append(slices.Clip(through[i]), entry)); err != nil {
				return nil, nil, err
			}
			if len(diverted[i]) > 0 && !slices.EqualFunc(diverted[i], best[i], route.is) {
				least = min(least, detour(i))
			}
		}
		// A relationship that is in use already must not make another join ambiguous.
		inUse := slices.ContainsFunc(best, func(routes []route) bool { return len(routes) == 1 && routes[0].uses(entry.name) })
		for i := range t.targets {
			if len(diverted[i]) > 0 && (len(best[i]) > 1 || detour(i) <= least && (len(diverted[i]) == 1 || !inUse)) {
				best[i], through[i], passable = diverted[i], append(through[i], entry), append(passable, entry.name)
			}
		}
	}
	for i := 0; i < len(t.targets) && len(entries) > 1; i++ {
		spelled, err := r.find(search{from: t.root.Name, to: t.targets[i].Name, through: entries, onlyThrough: true, enough: 2})
		if err != nil {
			return nil, nil, err
		}
		if len(spelled.routes) == 1 && spelled.complete {
			best[i] = spelled.routes
		}
	}
	return best, passable, nil
}

func notConnected(a, b *Model) error {
	return fault.New("no relationships connect semantic models '%s' and '%s'", a.Name, b.Name).WithHint("Query each by itself.")
}

// planRoutes chooses the route from each model with measures to each model with a dimension or filter.
func (c *compiler) planRoutes() error {
	for _, t := range c.trips() {
		best, entries, err := c.router.pick(t, c.request.Via)
		if err != nil {
			return err
		}
		for i, target := range t.targets {
			if len(best[i]) > 1 {
				return c.ambiguous(t, i, best[i])
			}
			if err := best[i][0].usable(); err != nil {
				return err
			}
			c.routes[[2]*Model{t.root, target}] = best[i][0]
		}
		c.passable = append(append(c.passable, entries...), t.root.Name)
	}
	return c.checkConnected()
}

// checkVia refuses an entry that has nothing to do with the request. It needs the routes that references have taken.
func (c *compiler) checkVia() error {
	taken := slices.AppendSeq(slices.Clone(c.router.referenced), maps.Values(c.routes))
	for _, name := range c.request.Via {
		if !slices.Contains(c.passable, name) && !slices.Concat(taken...).uses(name) {
			return fault.New("via: no route of this request passes through '%.300s'", name).
				WithHint("Leave via out to see the routes that there are.")
		}
	}
	return nil
}

// checkConnected refuses measures that have nothing to do with each other, unless they share metric_time.
func (c *compiler) checkConnected() error {
	if slices.ContainsFunc(c.rowMembers(), member.isMetricTime) {
		return nil
	}
	for _, root := range c.roots[1:] {
		if routes, err := c.router.shortest(root, c.roots[0], nil); len(routes) == 0 {
			return cmp.Or(err, notConnected(root, c.roots[0]))
		}
	}
	return nil
}

func (c *compiler) trips() []trip {
	return lists.Map(c.roots, func(root *Model) trip {
		t := trip{root: root}
		for _, m := range c.rowMembers() {
			if m.model != root {
				t.targets = including(t.targets, m.model)
			}
		}
		return t
	})
}

func (c *compiler) ambiguous(t trip, target int, routes []route) error {
	routes = routes[:min(len(routes), maxChoices)]
	var hints []string
	for _, other := range c.others(t, target, routes) {
		via, _ := json.Marshal(other.Via) // Strings always encode.
		hints = append(hints, fmt.Sprintf(`"via": %s for %s`, via, other.Route))
	}
	return fault.New("the join from '%s' to '%s' is ambiguous: %s", t.root.Name, t.targets[target].Name, strings.Join(lists.Map(routes, route.String), ", or ")).
		WithHint("%s.", cmp.Or(clause("Pass ", hints, ", or "), "Use query for this"))
}

// choices lists the joins for which there is another route that the caller could take.
func (c *compiler) choices() (choices []Choice, err error) {
	for _, t := range c.trips() {
		for i, target := range t.targets {
			if len(choices) == maxChoices || len(c.router.searched) == maxSearches {
				return choices, nil
			}
			found, err := c.router.find(search{from: t.root.Name, to: target.Name, enough: maxChoices + 1})
			if err != nil {
				return nil, err
			}
			taken := c.routes[[2]*Model{t.root, target}]
			routes := slices.DeleteFunc(slices.Clone(found.routes), taken.is)
			if others := c.others(t, i, routes[:min(len(routes), maxChoices)]); others != nil {
				choices = append(choices, Choice{Taken: taken.String(), Others: others})
			}
		}
	}
	return choices, nil
}

// others finds a via for each route by trying them out, the simplest first.
func (c *compiler) others(t trip, target int, routes []route) (others []Other) {
	for _, wanted := range routes {
		if wanted.usable() != nil {
			continue
		}
		models := lists.Map(wanted[:len(wanted)-1], func(s step) string { return s.to.Name })
		links := lists.Map(wanted, func(s step) string { return s.names[0] })
		alone := append(slices.Collect(slices.Chunk(slices.Concat(models, links), 1)), models, links)
		tries := append(lists.Map(alone, func(added []string) []string { return slices.Concat(c.request.Via, added) }), alone...)
		if i := slices.IndexFunc(tries, func(via []string) bool {
			best, passable, err := c.router.pick(t, via)
			return err == nil && len(via) > 0 && slices.Contains(passable, via[len(via)-1]) && len(best[target]) == 1 && best[target][0].is(wanted)
		}); i >= 0 {
			others = append(others, Other{Route: wanted.String(), Via: tries[i]})
		}
	}
	return others
}
