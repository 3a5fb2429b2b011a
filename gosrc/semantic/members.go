package semantic

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// member is what a name in a request stands for: a dimension, a measure or a metric.
type member struct {
	name      string
	model     *Model
	dimension *Dimension
	grain     string
	measure   *Measure
	metric    *Metric
}

func (c Catalog) member(name string) (member, error) {
	modelName, rest, qualified := strings.Cut(name, ".")
	if !qualified {
		if metric := c.Metrics[name]; metric != nil {
			return member{name: name, metric: metric}, nil
		}
		return member{}, c.unknownBareName(name)
	}
	model, err := c.Model(modelName)
	if err != nil {
		return member{}, err
	}
	if i := slices.IndexFunc(model.Measures, func(m Measure) bool { return m.Name == rest }); i >= 0 {
		return member{name: name, model: model, measure: &model.Measures[i]}, nil
	}

	dimensionName, grain, hasGrain := strings.Cut(rest, ".")
	i := slices.IndexFunc(model.Dimensions, func(d Dimension) bool { return d.Name == dimensionName })
	if i < 0 {
		return member{}, unknown("member", name, model.memberNames())
	}
	dimension := &model.Dimensions[i]
	if hasGrain && !slices.Contains(dimension.Grains, grain) {
		if len(dimension.Grains) == 0 {
			return member{}, fmt.Errorf("'%s.%s' has no grains", modelName, dimensionName)
		}
		return member{}, fmt.Errorf("'%s.%s' has no grain '%.60s'; it has: %s", modelName, dimensionName, grain, strings.Join(dimension.Grains, ", "))
	}
	return member{name: name, model: model, dimension: dimension, grain: grain}, nil
}

// unknownBareName first suggests the members that the name would be with a model before it.
func (c Catalog) unknownBareName(name string) error {
	var exact []string
	all := slices.Collect(maps.Keys(c.Metrics))
	for _, model := range c.Models {
		names := model.memberNames()
		if all = append(all, names...); slices.Contains(names, model.Name+"."+name) {
			exact = append(exact, model.Name+"."+name)
		}
	}
	if exact != nil {
		return unknown("member", name, exact)
	}
	return unknown("member or metric", name, all)
}

func (m *Model) memberNames() (names []string) {
	for _, measure := range m.Measures {
		names = append(names, m.Name+"."+measure.Name)
	}
	for _, dimension := range m.Dimensions {
		names = append(names, m.Name+"."+dimension.Name)
	}
	return names
}

func (c Catalog) segment(name string) (Segment, error) {
	if modelName, _, qualified := strings.Cut(name, "."); qualified {
		if _, err := c.Model(modelName); err != nil {
			return Segment{}, err
		}
	}
	var names []string
	for _, model := range c.Models {
		for _, segment := range model.Segments {
			if names = append(names, model.Name+"."+segment.Name); names[len(names)-1] == name {
				return segment, nil
			}
		}
	}
	return Segment{}, unknown("segment", name, names)
}
