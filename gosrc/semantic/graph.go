package semantic

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// graph holds the links at each model.
type graph map[*Model][]*link

func (c Catalog) graph() graph {
	links := graph{}
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		owner := c.Models[name]
		for i, targetName := range owner.Targets {
			var relationship Relationship
			if owner.State == Readable {
				relationship = owner.Relationships[i]
			}
			if target := c.Models[targetName]; target != nil {
				links.add(newLink(owner, target, relationship))
			}
		}
	}
	return links
}

func (g graph) add(added *link) {
	for _, known := range g[added.owner] {
		if known.other(added.owner) == added.target && known.sameAs(added) {
			// If the two declarations disagree, the cautious one holds.
			known.manyOwners = known.manyOwners || added.fansOutTo(known.owner)
			known.manyTargets = known.manyTargets || added.fansOutTo(known.target)
			return
		}
	}
	g[added.owner], g[added.target] = append(g[added.owner], added), append(g[added.target], added)
}

// routes are the shortest ways from one model to all others.
type routes struct {
	root *Model
	// last holds, for each model that can be reached, the final link of every shortest way there.
	last map[*Model][]*link
}

func (g graph) routesFrom(root *Model) routes {
	last, distance := map[*Model][]*link{root: nil}, map[*Model]int{root: 0}
	for queue := []*Model{root}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, link := range g[from] {
			to := link.other(from)
			if _, seen := distance[to]; !seen {
				distance[to], queue = distance[from]+1, append(queue, to)
			}
			if distance[to] == distance[from]+1 {
				last[to] = append(last[to], link)
			}
		}
	}
	return routes{root: root, last: last}
}

func (r routes) checkConnected(model *Model) error {
	if _, reached := r.last[model]; reached {
		return nil
	}
	return fmt.Errorf("no relationships connect semantic models '%s' and '%s'\nHINT: Query each by itself.", r.root.Name, model.Name)
}

// linkTo returns the final link of the one shortest way to a model other than the root.
func (r routes) linkTo(model *Model) (*link, error) {
	if err := r.checkConnected(model); err != nil {
		return nil, err
	}
	links := r.last[model]
	if len(links) > 1 {
		return nil, fmt.Errorf("the join from '%s' to '%s' is ambiguous: %s, or %s\n"+
			"HINT: Use query for this. A member of aidb_admins can give each way a model of its own.",
			r.root.Name, model.Name, r.describe(model, links[0]), r.describe(model, links[1]))
	}
	return links[0], model.usable()
}

func (r routes) describe(model *Model, final *link) string {
	names := []string{model.Name}
	for at := final.other(model); ; at = r.last[at][0].other(at) {
		if names = append(names, at.Name); at == r.root {
			break
		}
	}
	slices.Reverse(names)
	if final.Name == "" {
		return strings.Join(names, " -> ")
	}
	return fmt.Sprintf("%s (by %s.%s)", strings.Join(names, " -> "), final.owner.Name, final.Name)
}

// Neighbour is a relationship as one of its ends sees it.
type Neighbour struct {
	Name        string `json:"name,omitempty"`
	Kind        string `json:"kind"`
	Target      string `json:"target"`
	Description string `json:"description,omitempty"`
}

// Neighbours lists the usable models that a model is related to, whichever end declares it.
func (c Catalog) Neighbours(model *Model) []Neighbour {
	amount := map[bool]string{false: "one", true: "many"}
	neighbours := []Neighbour{}
	for _, link := range c.graph()[model] {
		other := link.other(model)
		if other.State != Readable {
			continue
		}
		neighbour := Neighbour{Kind: amount[link.fansOutTo(model)] + "_to_" + amount[link.fansOutTo(other)], Target: other.Name}
		for _, own := range model.Relationships {
			if own.Target == other.Name && link.sameAs(newLink(model, other, own)) {
				neighbour.Name, neighbour.Description = own.Name, own.Description
			}
		}
		neighbours = append(neighbours, neighbour)
	}
	return neighbours
}
