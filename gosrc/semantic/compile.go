// Package semantic compiles a request in the vocabulary of semantic models to one SQL query. It does no I/O.
//
// The query has three layers. A source gives one model's rows and expressions. A branch joins sources and
// aggregates the measures of one model, so that no other model's rows can multiply them. The outer query
// matches the branches' groups, computes metrics, filters on them and sorts.
package semantic

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// maxArgs is how many parameters Postgres can bind to a statement.
const maxArgs = 65535

// Query is a compiled request. It must run with only pg_catalog on the search path.
type Query struct {
	SQL string
	// Args holds a string or a []string for each parameter.
	Args    []any
	Columns []string
	// MaxRows and Timeout are the strictest that any of the models sets, or 0.
	MaxRows      int
	Timeout      time.Duration
	TimeoutModel string
	// UnusedParams were given, and restrict nothing.
	UnusedParams []string

	// ends holds the position in SQL, in characters, at which the source of each of models ends.
	models []string
	ends   []int
}

// ModelsAt names the models that a fault at a position in SQL, as Postgres reports it, can come from.
func (q *Query) ModelsAt(position int) []string {
	if i, _ := slices.BinarySearch(q.ends, position); position > 0 && i < len(q.ends) {
		return q.models[i : i+1]
	}
	return q.models
}

type compiler struct {
	catalog Catalog
	request Request

	dimensions   []member
	measures     []string
	rowFilters   []rowFilter
	groupFilters []string
	sources      []*source
	branches     []*branch
	args         []any
	boundZone    string

	operands  int
	unfolding map[string]bool
}

// Compile writes the query that answers a request, or says why no right answer can be given.
func Compile(catalog Catalog, request Request) (*Query, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	c := &compiler{catalog: catalog, request: request, args: []any{}, unfolding: map[string]bool{}}
	if err := c.addMembers(); err != nil {
		return nil, err
	}
	if err := c.addFilters(); err != nil {
		return nil, err
	}
	outer, err := c.outerQuery()
	if err != nil {
		return nil, err
	}
	if err := c.checkRequirements(); err != nil {
		return nil, err
	}
	return c.withSources(outer)
}

func (c *compiler) addMembers() error {
	for _, name := range c.request.Dimensions {
		m, err := c.catalog.member(name)
		if err != nil {
			return err
		}
		if m.dimension == nil {
			return fmt.Errorf("'%s' is not a dimension: put it in measures", name)
		}
		c.dimensions = append(c.dimensions, m)
	}
	for _, name := range c.request.Measures {
		measure, err := c.aggregated(name)
		if err != nil {
			return err
		}
		c.measures = append(c.measures, measure.sql)
	}
	// Dimensions alone take their values from every model that has one, so their order does not matter.
	if len(c.measures) == 0 {
		for _, dimension := range c.dimensions {
			c.branch(dimension.model)
		}
	}
	return nil
}

func (c *compiler) addFilters() error {
	for _, filter := range c.request.Filters {
		if err := c.addFilter(filter); err != nil {
			return err
		}
	}
	for _, name := range c.request.Segments {
		segment, err := c.catalog.segment(name)
		if err != nil {
			return err
		}
		for _, filter := range segment.Filters {
			if err := c.addFilter(filter); err != nil {
				return fmt.Errorf("segment '%s': %w", name, err)
			}
		}
	}
	return nil
}

func (c *compiler) withSources(outer string) (*Query, error) {
	query := &Query{Columns: c.columns(), UnusedParams: slices.Sorted(maps.Keys(c.request.Params))}
	separator := "WITH "
	for _, source := range c.sources {
		definition, err := c.definition(source)
		if err != nil {
			return nil, err
		}
		query.SQL, separator = query.SQL+separator+definition, ",\n  "
		query.models, query.ends = append(query.models, source.model.Name), append(query.ends, utf8.RuneCountInString(query.SQL))
		query.obey(source.model)
	}
	if len(c.args) > maxArgs {
		return nil, fmt.Errorf("the filters need more than %d parameters: use ranges in place of lists", maxArgs)
	}
	query.SQL, query.Args = query.SQL+"\n"+outer, c.args
	return query, nil
}

func (c *compiler) columns() []string {
	return slices.Concat(c.request.Dimensions, c.request.Measures)
}

func (c *compiler) bind(value any) string {
	c.args = append(c.args, value)
	return "$" + strconv.Itoa(len(c.args))
}
