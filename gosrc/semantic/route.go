package semantic

import (
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// maxSearches bounds the searches of one request.
const maxSearches = 2000

// route leads from one model to another. From a model to itself it is empty.
type route []step

type step struct {
	*link
	to *Model
}

func (s step) fansOut() bool { return s.fansOutTo(s.to) }

func (r route) fansOut() bool { return slices.ContainsFunc(r, step.fansOut) }

func (r route) is(other route) bool {
	return slices.EqualFunc(r, other, func(a, b step) bool { return a.is(b.link) })
}

func (r route) usable() error {
	for _, s := range r {
		if err := s.to.usable(); err != nil {
			return err
		}
	}
	return nil
}

func (r route) String() string {
	last := r[len(r)-1]
	text := r[0].other(r[0].to).Name + clause(" -> ", lists.Map(r, func(s step) string { return s.to.Name }), " -> ")
	if last.Name == "" {
		return text
	}
	return fmt.Sprintf("%s (by %s)", text, last.names[0])
}

// waypoint is an entry of via: a model, or a relationship from that model to a target.
type waypoint struct{ name, model, target string }

func (c *Catalog) waypoint(name string) (waypoint, error) {
	modelName, relationshipName, isRelationship := strings.Cut(name, ".")
	if err := c.Need(Wanted{Outlines: []string{modelName}}); err != nil {
		return waypoint{}, err
	}
	model := c.Models[modelName]
	if model == nil || model.usable() != nil {
		_, err := c.Model(modelName)
		return waypoint{}, fmt.Errorf("via: %w", err)
	}
	if !isRelationship {
		return waypoint{name: name, model: name}, nil
	}
	for _, relationship := range model.Relationships {
		if relationship.Name == relationshipName {
			return waypoint{name: name, model: modelName, target: relationship.Target}, nil
		}
	}
	return waypoint{}, fmt.Errorf("via: %w",
		unknown("relationship", name, lists.Map(model.Relationships, func(r Relationship) string { return modelName + "." + r.Name })))
}

// liesOn reports whether a path of models has all the waypoints.
func liesOn(waypoints []waypoint, path []string) bool {
	return lists.All(waypoints, func(w waypoint) bool {
		i := slices.Index(path, w.model)
		return i >= 0 && (w.target == "" || slices.Contains(path[max(0, i-1):min(len(path), i+2)], w.target))
	})
}

func (r route) follows(waypoints []waypoint) bool {
	return lists.All(waypoints, func(w waypoint) bool { return w.target == "" || r.uses(w.name) })
}

func (r route) uses(relationship string) bool {
	return slices.ContainsFunc(r, func(s step) bool { return slices.Contains(s.names, relationship) })
}

// router finds routes, and remembers them.
type router struct {
	catalog  *Catalog
	searched map[string]findings
	// referenced has the routes that references have taken.
	referenced []route
}

type findings struct {
	routes   []route
	complete bool
}

// find returns the routes along the paths that a search finds.
func (r *router) find(s search) (findings, error) {
	key := fmt.Sprint(s)
	if known, found := r.searched[key]; found {
		return known, nil
	}
	if len(r.searched) == maxSearches {
		return findings{}, fmt.Errorf("the request needs more than %d searches for a route: ask for fewer models at once", maxSearches)
	}
	g, err := r.catalog.linked()
	if err != nil {
		return findings{}, err
	}
	paths, complete := g.paths(s)
	if err := r.catalog.Need(Wanted{Outlines: slices.Concat(paths...)}); err != nil {
		return findings{}, err
	}
	result := findings{complete: complete}
	for _, path := range paths {
		routes, all := r.along(path, s)
		result = findings{append(result.routes, routes...), result.complete && all}
	}
	r.searched[key] = result
	return result, nil
}

// along returns a route for each choice of links between the models of a path.
func (r *router) along(path []string, s search) (routes []route, all bool) {
	routes, all = []route{nil}, true
	for i, name := range path[1:] {
		from, to := r.catalog.Models[path[i]], r.catalog.Models[name]
		if from == nil || to == nil {
			return nil, true // It has been deleted since the links were read.
		}
		links := slices.DeleteFunc(linksBetween(from, to), func(l *link) bool { return s.toOne && l.fansOutTo(to) })
		named := lists.Filter(links, func(l *link) bool {
			return slices.ContainsFunc(s.through, func(w waypoint) bool { return slices.Contains(l.names, w.name) })
		})
		if len(named) > 0 || s.onlyThrough {
			links = named
		}
		var longer []route
		for _, start := range routes {
			for _, link := range links {
				longer = append(longer, append(slices.Clip(start), step{link, to}))
			}
		}
		routes, all = longer[:min(len(longer), maxPaths)], all && len(longer) <= maxPaths
	}
	return slices.DeleteFunc(routes, func(found route) bool { return !s.onlyThrough && !found.follows(s.through) }), all
}

// shortest returns the shortest routes that have all the waypoints.
func (r *router) shortest(from, to *Model, through []waypoint) ([]route, error) {
	found, err := r.find(search{from: from.Name, to: to.Name, through: through, enough: 1})
	if len(found.routes) == 1 && !found.complete {
		return nil, tooManyRoutes(from, to)
	}
	return found.routes, err
}

// belonging returns every route by which a row of one model belongs to one row of another, the shortest first.
func (r *router) belonging(from, to *Model) ([]route, error) {
	found, err := r.find(search{from: from.Name, to: to.Name, toOne: true, enough: maxPaths + 1})
	if err == nil && !found.complete {
		return nil, tooManyRoutes(from, to)
	}
	return found.routes, err
}

// reference returns the route that {model.dimension} takes. It is part of a definition, so via does not change it.
func (r *router) reference(from, to *Model) (route, error) {
	if from == to {
		return nil, nil
	}
	found, err := r.find(search{from: from.Name, to: to.Name, toOne: true, enough: 1})
	switch routes := found.routes; {
	case err != nil:
		return nil, err
	case len(routes) == 0:
		return nil, fmt.Errorf("no to-one relationships lead from '%s' to '%s'", from.Name, to.Name)
	case len(routes) > 1:
		return nil, fmt.Errorf("the join is ambiguous: %s, or %s", routes[0], routes[1])
	default:
		r.referenced = append(r.referenced, routes[0])
		return routes[0], routes[0].usable()
	}
}

func tooManyRoutes(from, to *Model) error {
	return fault.New("too many routes lead from '%s' to '%s' to compare them all", from.Name, to.Name).WithHint("Use query for this.")
}
