// Package semantic compiles a request in the vocabulary of semantic models to one SQL query.
// It does no I/O, but asks the Catalog for each definition when it finds that it needs it.
//
// The query has three layers. A source gives one model's rows and expressions, joined to the sources beyond it.
// A branch aggregates the measures of one model, so that no other model's rows can multiply them. The outer query
// matches the branches' groups, fills the gaps in a time axis, computes metrics, filters on them and sorts.
package semantic

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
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
	Notices      []string
	Routes       []Choice
	// Models are those whose tables it reads.
	Models []*Model
	// Rollup is what the query reads in place of the table, if anything.
	Rollup *Rollup

	// ends holds the position in SQL, in characters, at which each source ends, and models the model of each.
	models []string
	ends   []int
	// refusals are the errors that the query may raise on purpose.
	refusals []*fault.Error
}

// Refusal returns the error that a message from Postgres stands for, if it is one that the query raises on purpose.
func (q *Query) Refusal(message string) error {
	for _, refusal := range q.refusals {
		if strings.Contains(message, refusal.Data(fault.AsSetting).Message) {
			return refusal
		}
	}
	return nil
}

// ModelsAt names the models that a fault at a position in SQL, as Postgres reports it, can come from.
func (q *Query) ModelsAt(position int) []string {
	if i, _ := slices.BinarySearch(q.ends, position); position > 0 && i < len(q.ends) {
		return q.models[i : i+1]
	}
	return slices.Compact(slices.Sorted(slices.Values(q.models)))
}

type compiler struct {
	catalog *Catalog
	request Request
	router  *router
	rollup  *Rollup

	// What the request means. Facts are what is aggregated, and roots their models.
	dimensions               []member
	measures                 []*term
	rowFilters, groupFilters []alternatives
	facts                    []fact
	roots                    []*Model
	routes                   map[[2]*Model]route
	// passable has the entries of via that some route can pass through.
	passable []string

	// The parts of the query. The stage is the one that is being written.
	*stage
	sources    []*source
	aggregated []*branchRows
	refusals   []*fault.Error
	args       []any
	boundZone  string
	notices    []string

	// resolving has the dimensions in braces that are being unfolded.
	resolving                                []string
	operands, values, references, aggregates int
}

// Compile writes the query that answers a request, or says why no right answer can be given.
func Compile(catalog *Catalog, request Request) (*Query, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	names := slices.Concat(request.Measures, request.Dimensions, request.Segments, lists.Map(request.Filters, func(f Filter) string { return f.Member }))
	if err := catalog.needMembers(names); err != nil {
		return nil, err
	}
	c := newCompiler(catalog, request)
	query, err := c.compile()
	if err != nil {
		return nil, err
	}
	stored, err := c.fromRollup()
	return cmp.Or(stored, query), err
}

func newCompiler(catalog *Catalog, request Request) *compiler {
	return &compiler{
		catalog: catalog, request: request, router: &router{catalog: catalog, searched: map[string]findings{}},
		routes: map[[2]*Model]route{}, args: []any{}, stage: &stage{ends: newSelectList()},
	}
}

func (c *compiler) compile() (*Query, error) {
	for _, step := range []func() error{c.addMembers, c.addAllFilters, c.checkMetricTime, c.planRoutes, c.checkRelated, c.findAxis} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	outer, err := c.outerQuery()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.checkVia(), c.checkRequirements()); err != nil {
		return nil, err
	}
	return c.withSources(outer)
}

func (c *compiler) addMembers() (err error) {
	for _, name := range c.request.Dimensions {
		m, err := c.catalog.member(name)
		switch {
		case err != nil:
			return err
		case m.isAggregate():
			return fmt.Errorf("'%s' is not a dimension: put it in measures", name)
		case m.isMetricTime() && m.grain == "":
			return errors.New("as a dimension, metric_time needs a grain, as in metric_time.month")
		case m.isMetricTime() && len(c.request.Measures) == 0:
			return errors.New("metric_time is each measure's own time, so it needs a measure")
		case len(c.request.Measures) == 0:
			// Dimensions alone take their values from every model that has one, so their order does not matter.
			c.addFact(fact{model: m.model})
		}
		c.dimensions = append(c.dimensions, m)
	}
	c.measures, err = lists.TryMap(c.request.Measures, c.unfoldMember)
	return err
}

func (c *compiler) addAllFilters() error {
	if err := c.addFilters(c.request.Filters, ""); err != nil {
		return err
	}
	for _, name := range c.request.Segments {
		segment, err := c.catalog.segment(name)
		if err != nil {
			return err
		}
		if err := c.addFilters(segment.Filters, name); err != nil {
			return err
		}
	}
	return nil
}

// checkMetricTime makes sure that each measure has its own time, and that their periods can be matched.
func (c *compiler) checkMetricTime() error {
	for i, m := range c.rowMembers() {
		var types []string
		for _, of := range c.facts {
			own, err := m.in(of)
			if err == nil {
				err = own.checkGrain()
			}
			if err != nil {
				return err
			}
			types = including(types, own.dimension.SQLType)
		}
		if len(types) > 1 && m.grain == "hour" && i < len(c.dimensions) {
			return fmt.Errorf("the hours of %s cannot be matched: use a coarser grain", strings.Join(types, " and "))
		}
	}
	return nil
}

func (c *compiler) addFact(of fact) {
	c.facts, c.roots = including(c.facts, of), including(c.roots, of.model)
}

// terms returns the request's measures, and then those of its filters.
func (c *compiler) terms() []*term {
	return slices.Concat(c.measures, lists.Map(filtersIn(c.groupFilters...), func(f filter) *term { return f.term }))
}

// rowMembers returns the request's dimensions, and then those of its filters.
func (c *compiler) rowMembers() []member {
	return slices.Concat(c.dimensions, lists.Map(filtersIn(c.rowFilters...), func(f filter) member { return f.member }))
}

// models returns those that are in the query so far.
func (c *compiler) models() (models []*Model) {
	for _, s := range c.sources {
		models = including(models, s.model)
	}
	return models
}

func (c *compiler) withSources(outer string) (query *Query, err error) {
	query = &Query{Columns: c.columns(), Models: c.models(), Notices: c.notices, Rollup: c.rollup, refusals: c.refusals}
	var definitions []string
	end := len("WITH ")
	// A source reads only those that were made after it.
	for _, s := range slices.Backward(c.sources) {
		definition := s.definition(c.table(s.model))
		if err := s.model.checkTypes(definition); err != nil {
			return nil, err
		}
		end += utf8.RuneCountInString(definition)
		definitions, query.models, query.ends = append(definitions, definition), append(query.models, s.model.Name), append(query.ends, end)
		end += len(",\n  ")
	}
	if len(c.args) > maxArgs {
		return nil, fmt.Errorf("the filters need more than %d parameters: use ranges in place of lists", maxArgs)
	}
	query.SQL, query.Args = "WITH "+strings.Join(definitions, ",\n  ")+"\n"+outer, c.args

	unused := slices.Sorted(maps.Keys(c.request.Params))
	for _, model := range c.models() {
		query.obey(model)
		if model.IsRenamed {
			query.Notices = append(query.Notices, fmt.Sprintf("the table of semantic model '%s' has been renamed to %s", model.Name, model.Source))
		}
		unused = slices.DeleteFunc(unused, func(name string) bool { return slices.Contains(model.RequiredParams(), name) })
	}
	if len(unused) > 0 {
		query.Notices = append(query.Notices, "no model in this query takes these params, so they restrict nothing: "+strings.Join(unused, ", "))
	}
	query.Routes, err = c.choices()
	return query, err
}

func (c *compiler) columns() []string {
	return slices.Concat(c.request.Dimensions, c.request.Measures)
}

// refuseIf is a condition that holds, or else fails the query. Casting a message to boolean is how plain SQL can fail.
func (c *compiler) refuseIf(condition string, refusal *fault.Error) string {
	c.refusals = including(c.refusals, refusal)
	return fmt.Sprintf("(CASE WHEN %s THEN %s ELSE 'true' END)::boolean", condition, sqltext.QuoteLiteral(refusal.Data(fault.AsSetting).Message))
}

func (c *compiler) bind(value any) string {
	c.args = append(c.args, value)
	return "$" + strconv.Itoa(len(c.args))
}
