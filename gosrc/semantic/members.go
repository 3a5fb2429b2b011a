package semantic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

// metricTime stands for each measure's own time.
const metricTime = "metric_time"

// member is what a name in a request stands for: a dimension, a measure, a metric, or metric_time.
type member struct {
	name      string
	model     *Model
	dimension *Dimension
	grain     string
	measure   *Measure
	metric    *Metric
}

func (m member) isAggregate() bool { return m.measure != nil || m.metric != nil }

func (m member) isMetricTime() bool { return m.model == nil && m.metric == nil }

func (m member) sqlType() string {
	if m.metric != nil {
		return m.metric.SQLType
	}
	return m.measure.SQLType
}

func (m member) isTime() bool { return m.isMetricTime() || m.dimension.Type == "time" }

// fact is the rows of a model as some measures see them. time names the dimension that metric_time means, unless that is the model's own.
type fact struct {
	model *Model
	time  string
}

func (m member) fact() fact {
	if m.measure.Time == m.model.DefaultTime {
		return fact{model: m.model}
	}
	return fact{m.model, m.measure.Time}
}

// in returns the dimension that the member stands for in a fact.
func (m member) in(of fact) (_ member, err error) {
	if !m.isMetricTime() {
		return m, nil
	}
	m.model, m.dimension = of.model, of.model.dimension(of.time)
	if m.dimension == nil {
		m.dimension, err = of.model.OwnTime()
	}
	return m, err
}

func (c *Catalog) member(name string) (member, error) {
	modelName, rest, qualified := strings.Cut(name, ".")
	if err := c.needMembers([]string{name}); err != nil {
		return member{}, err
	}
	switch {
	case !qualified && c.Metrics[name] != nil:
		return member{name: name, metric: c.Metrics[name]}, nil
	case name == metricTime, modelName == metricTime && rest != "" && c.Models[modelName] == nil:
		return member{name: name, grain: rest}, nil
	case !qualified:
		return member{}, c.unknownBareName(name)
	}
	model, err := c.Model(modelName)
	if err != nil {
		return member{}, err
	}
	if i := slices.IndexFunc(model.Measures, func(m Measure) bool { return m.Name == rest }); i >= 0 {
		return member{name: name, model: model, measure: &model.Measures[i]}, nil
	}
	dimensionName, grain, _ := strings.Cut(rest, ".")
	found := member{name: name, model: model, dimension: model.dimension(dimensionName), grain: grain}
	if found.dimension == nil || strings.HasSuffix(name, ".") {
		return member{}, unknown("member", name, c.memberNames(model))
	}
	return found, found.checkGrain()
}

func (m member) checkGrain() error {
	switch d := m.dimension; {
	case m.grain == "" || slices.Contains(d.Grains, m.grain):
		return nil
	case len(d.Grains) == 0:
		return fmt.Errorf("'%s.%s' has no grains", m.model.Name, d.Name)
	default:
		return fmt.Errorf("'%s.%s' has no grain '%.60s'; it has: %s", m.model.Name, d.Name, m.grain, strings.Join(d.Grains, ", "))
	}
}

// unknownBareName first suggests the members that the name would be with a model before it.
func (c *Catalog) unknownBareName(name string) error {
	if err := c.Need(Wanted{Everything: true}); err != nil {
		return err
	}
	var exact []string
	all := lists.Filter(slices.Collect(maps.Keys(c.Metrics)), c.Lists)
	for _, model := range c.Models {
		names := c.memberNames(model)
		if all = append(all, names...); slices.Contains(names, model.Name+"."+name) {
			exact = append(exact, model.Name+"."+name)
		}
	}
	if exact != nil {
		return unknown("member", name, exact)
	}
	return unknown("member or metric", name, all)
}

func (c *Catalog) memberNames(model *Model) (names []string) {
	model = c.Shown(model)
	for _, measure := range model.Measures {
		names = append(names, model.Name+"."+measure.Name)
	}
	for _, dimension := range model.Dimensions {
		names = append(names, model.Name+"."+dimension.Name)
	}
	return names
}

func (c *Catalog) segment(name string) (Segment, error) {
	if modelName, own, qualified := strings.Cut(name, "."); qualified {
		model, err := c.Model(modelName)
		if err != nil {
			return Segment{}, err
		}
		if i := slices.IndexFunc(model.Segments, func(s Segment) bool { return s.Name == own }); i >= 0 {
			return model.Segments[i], nil
		}
	}
	if err := c.Need(Wanted{Everything: true}); err != nil {
		return Segment{}, err
	}
	var names []string
	for _, model := range c.Models {
		for _, segment := range c.Shown(model).Segments {
			names = append(names, model.Name+"."+segment.Name)
		}
	}
	return Segment{}, unknown("segment", name, names)
}
