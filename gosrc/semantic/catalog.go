package semantic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/nearest"
)

// Catalog holds definitions by name, as the extension stored them once it had checked them.
// Every piece of SQL in it is one expression. It starts empty, and reads what a request turns out to need.
type Catalog struct {
	Models  map[string]*Model
	Metrics map[string]*Metric
	// Links has an entry for every model.
	Links map[string]Declared
	// Rollups are those that the caller can use, the smallest first.
	Rollups []Rollup
	// Read adds what is wanted, as far as it exists, to the fields above. It is nil if they hold everything.
	// A model that it reads again must keep its address.
	Read func(Wanted) error `json:"-"`

	// asked holds each name that has been looked for, after the kind of thing that it names.
	asked    map[[2]string]bool
	complete bool
	graph    *graph
}

// Wanted is one part of the catalog: only one of its fields is set.
type Wanted struct {
	// Outlines are models without their members.
	Models, Outlines, Metrics []string
	// Everything is all the models and metrics.
	Everything bool
	Links      bool
	RollupsOf  string
}

// Declared has the target and the kind of each of a model's relationships.
type Declared struct{ Targets, Kinds []string }

// Need reads what is wanted, unless that has been done.
func (c *Catalog) Need(wanted Wanted) error {
	if c.Read == nil {
		return nil
	}
	if c.asked == nil {
		c.asked = map[[2]string]bool{}
	}
	unasked := func(kind string, names []string) (left []string) {
		for _, name := range names {
			if key := [2]string{kind, name}; !c.asked[key] && !c.complete {
				c.asked[key], left = true, append(left, name)
			}
		}
		return left
	}
	wanted.Models, wanted.Metrics = unasked("model", wanted.Models), unasked("metric", wanted.Metrics)
	unasked("outline", wanted.Models)
	wanted.Outlines = unasked("outline", wanted.Outlines)
	wanted.Everything, c.complete = wanted.Everything && !c.complete, c.complete || wanted.Everything
	return c.Read(wanted)
}

// needMembers reads all that these members are made of: the metrics level by level, and then the models at once.
func (c *Catalog) needMembers(names []string) error {
	var models []string
	for seen := map[string]bool{}; len(names) > 0; {
		var metrics []string
		for _, name := range names {
			if model, _, qualified := strings.Cut(name, "."); qualified {
				models = append(models, model)
			} else if !seen[name] {
				seen[name], metrics = true, append(metrics, name)
			}
		}
		if err := c.Need(Wanted{Metrics: metrics}); err != nil {
			return err
		}
		names = nil
		for _, name := range metrics {
			if metric := c.Metrics[name]; metric != nil {
				for _, operand := range metric.Operands() {
					names = append(names, operand.Member)
				}
			}
		}
	}
	return c.Need(Wanted{Models: models})
}

// Model returns a model that the caller can use.
func (c *Catalog) Model(name string) (*Model, error) {
	if err := c.Need(Wanted{Models: []string{name}}); err != nil {
		return nil, err
	}
	if model := c.Models[name]; model != nil {
		return model, model.usable()
	}
	links, err := c.linked()
	if err == nil {
		err = c.Need(Wanted{Outlines: links.names})
	}
	if err != nil {
		return nil, err
	}
	readable := lists.Filter(slices.Collect(maps.Keys(c.Models)), func(name string) bool { return c.Models[name].State == Readable })
	return nil, unknown("semantic model", name, readable)
}

func unknown(kind, name string, candidates []string) error {
	if len(candidates) == 0 {
		return fault.New("unknown %s '%.300s'", kind, name).WithHint("list_semantic_models and describe_semantic_model show what there is.")
	}
	return fmt.Errorf("unknown %s '%.300s'; nearest: %s", kind, name, strings.Join(nearest.Names(name, candidates, 3), ", "))
}
