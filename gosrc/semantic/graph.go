package semantic

import (
	"maps"
	"slices"

	"mcp_endpoint/gosrc/lists"
)

const (
	// maxSteps bounds one search, as the ways through a graph can double with each model.
	maxSteps = 50_000
	// maxPaths bounds what one search finds.
	maxPaths = 32
)

// graph says which models are linked, and little else, so that it is cheap to read for all of them.
// It knows a model by its place in names.
type graph struct {
	names      []string
	neighbours [][]int
	// toOne has the pairs where, by some relationship, a row of the first may belong to one row of the second.
	toOne map[[2]int]bool
}

func (c *Catalog) linked() (*graph, error) {
	if c.graph != nil {
		return c.graph, nil
	}
	if err := c.Need(Wanted{Links: true}); err != nil {
		return nil, err
	}
	g := &graph{names: slices.Sorted(maps.Keys(c.Links)), neighbours: make([][]int, len(c.Links)), toOne: map[[2]int]bool{}}
	for owner, name := range g.names {
		declared := c.Links[name]
		for i, targetName := range declared.Targets {
			target, exists := slices.BinarySearch(g.names, targetName)
			if !exists {
				continue
			}
			g.neighbours[owner], g.neighbours[target] = append(g.neighbours[owner], target), append(g.neighbours[target], owner)
			if !isToMany(declared.Kinds[i]) {
				g.toOne[[2]int{owner, target}] = true
			}
			if !isFromMany(declared.Kinds[i]) {
				g.toOne[[2]int{target, owner}] = true
			}
		}
	}
	for i, neighbours := range g.neighbours {
		slices.Sort(neighbours)
		g.neighbours[i] = slices.Compact(neighbours)
	}
	c.graph = g
	return g, nil
}

// search looks for the paths between two models that visit no model twice.
type search struct {
	from, to string
	through  []waypoint
	toOne    bool
	// onlyThrough asks for paths that are made of relationships in through, rather than for those that have them all.
	onlyThrough bool
	// enough is how many paths are wanted. The search still finds all others that are as short as the last of them.
	enough int
}

// paths returns what a search finds, the shortest first. It is not complete if a bound has cut it short.
func (g *graph) paths(s search) (found [][]string, complete bool) {
	from, fromExists := slices.BinarySearch(g.names, s.from)
	to, toExists := slices.BinarySearch(g.names, s.to)
	if !fromExists || !toExists {
		return nil, true
	}
	leads := func(a, b int) bool {
		joins := func(w waypoint) bool {
			return w.target != "" && liesOn([]waypoint{w}, []string{g.names[a], g.names[b]})
		}
		return (!s.toOne || g.toOne[[2]int{a, b}]) && (!s.onlyThrough || slices.ContainsFunc(s.through, joins))
	}
	distance := g.distancesTo(to, from, leads)

	var walk func(path []int, left int)
	steps, longerExist := 0, distance[from] > 0
	walk = func(path []int, left int) {
		at := path[len(path)-1]
		if at == to {
			if names := lists.Map(path, func(i int) string { return g.names[i] }); left == 0 && (s.onlyThrough || liesOn(s.through, names)) {
				found = append(found, names)
			}
			return
		}
		for _, next := range g.neighbours[at] {
			switch steps++; {
			case steps > maxSteps || len(found) > maxPaths:
				return
			case distance[next] < 0 || !leads(at, next) || slices.Contains(path, next):
			case distance[next] >= left:
				longerExist = true
			default:
				walk(append(path, next), left-1)
			}
		}
	}
	for length := distance[from]; longerExist && len(found) < s.enough; length++ {
		longerExist = false
		walk([]int{from}, length)
	}
	return found, steps <= maxSteps && len(found) <= maxPaths
}

// distancesTo counts the links from each model to the end, without passing the start. It gives -1 where there is no way.
func (g *graph) distancesTo(end, start int, leads func(a, b int) bool) []int {
	distance := slices.Repeat([]int{-1}, len(g.names))
	distance[end] = 0
	for queue := []int{end}; len(queue) > 0; queue = queue[1:] {
		for _, before := range g.neighbours[queue[0]] {
			if distance[before] < 0 && leads(before, queue[0]) {
				if distance[before] = distance[queue[0]] + 1; before != start {
					queue = append(queue, before)
				}
			}
		}
	}
	return distance
}
