package semantic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/nearest"
)

// Catalog holds definitions by name, as the extension stored them once it had checked them.
// Every piece of SQL in it is one expression, in brackets unless it is a predicate or a metric's.
type Catalog struct {
	Models  map[string]*Model
	Metrics map[string]*Metric
}

// State says whether the caller can use a model. One that it cannot use shows only its name and Targets.
type State string

// newestFormat is the compiled form that this release writes. Each form only adds to the one before.
const newestFormat = 2

// The states of a model's table.
const (
	Readable State = "readable"
	Denied   State = "denied"
	Dropped  State = "dropped"
)

// Model is the vocabulary of one table.
type Model struct {
	Name, Description string
	State             State
	// Format numbers the compiled form. Release 0.1.0 wrote no number.
	Format int
	// Source, Alias and PrimaryKey are quoted for SQL. The model's expressions know its table by Alias.
	Source, Alias string
	AliasIsColumn bool     `json:"alias_is_column"`
	PrimaryKey    []string `json:"primary_key"`
	Relationships []Relationship
	Targets       []string

	Predicates      []string
	RequiredFilters []string `json:"required_filters"`
	NeedsFilter     bool     `json:"needs_filter"`
	MaxRows         int      `json:"max_rows"`
	TimeoutMS       int      `json:"timeout_ms"`

	Dimensions []Dimension
	Measures   []Measure
	Segments   []Segment
}

// Dimension is something to group or filter rows by.
type Dimension struct {
	Name, Description, Type, SQL string
	SQLType                      string `json:"sql_type"`
	Grains                       []string
	// Operators is the schema of the type's comparisons, unless that is pg_catalog.
	Operators string
}

// Measure is an aggregate of a model's rows.
type Measure struct {
	Name, Description, Agg, Format string
	// SQL is the aggregate's input, and empty to count rows. For a custom measure it is the aggregate, which reads Columns.
	SQL     string
	SQLType string `json:"sql_type"`
	Columns []string
	// Filters are part of SQL already.
	Filters []string
}

// Relationship joins a model, "this" in On, to another.
type Relationship struct{ Name, Description, Kind, Target, On string }

// Segment is a named list of filters.
type Segment struct {
	Name, Description string
	Filters           []Filter
}

// Metric is arithmetic on measures and other metrics.
type Metric struct {
	Name, Description, Format string
	SQLType                   string `json:"sql_type"`
	Kind                      struct {
		Ratio   *struct{ Numerator, Denominator string }
		Derived *struct{ Expr string }
	}
}

// Model returns a model that the caller can use.
func (c Catalog) Model(name string) (*Model, error) {
	model := c.Models[name]
	if model != nil {
		return model, model.usable()
	}
	readable := slices.DeleteFunc(slices.Collect(maps.Keys(c.Models)), func(name string) bool {
		return c.Models[name].State != Readable
	})
	return nil, unknown("semantic model", name, readable)
}

func (m *Model) usable() error {
	switch m.State {
	case Denied:
		return fmt.Errorf("permission denied for semantic model '%s'\nHINT: Your role needs SELECT on its table, and USAGE on the schema.", m.Name)
	case Dropped:
		return fmt.Errorf("the table of semantic model '%s' was dropped\nHINT: A member of aidb_admins must define the model anew, or delete it.", m.Name)
	}
	if m.Format > newestFormat {
		return fmt.Errorf("semantic model '%s' was compiled by a newer release of mcp_endpoint\nHINT: Run that release, or define the model anew.", m.Name)
	}
	return nil
}

func unknown(kind, name string, candidates []string) error {
	if len(candidates) == 0 {
		return fmt.Errorf("unknown %s '%.300s'\nHINT: list_semantic_models and describe_semantic_model show what there is.", kind, name)
	}
	return fmt.Errorf("unknown %s '%.300s'; nearest: %s", kind, name, strings.Join(nearest.Names(name, candidates, 3), ", "))
}
