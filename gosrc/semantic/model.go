package semantic

import (
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

// State says whether the caller can use a model. One that it cannot use shows only its name and Targets.
type State string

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
	// Source, Alias and PrimaryKey are quoted for SQL. The model's expressions know its table by Alias.
	Source, Alias string
	AliasIsColumn bool     `json:"alias_is_column"`
	PrimaryKey    []string `json:"primary_key"`
	// Types has the type of each column, by its name without quotes.
	Types map[string]string
	// UniqueKeys are those that an index of the table proves now.
	UniqueKeys []UniqueKey
	// Version changes when the table is altered, or another takes its name.
	Version string
	// IsRenamed says that Source is not the name that the model was defined with.
	IsRenamed bool
	// Retyped names the columns whose types are not those that the model was compiled for.
	Retyped []string
	// Unreadable names the table's columns that the caller has no grant for.
	Unreadable []string
	// RowSecurity says that policies decide which of the table's rows the caller sees.
	RowSecurity   bool
	Relationships []Relationship
	Targets       []string
	DefaultTime   string `json:"default_time"`
	HasRollups    bool   `json:"has_rollups"`

	Predicates      []string
	RequiredFilters []string `json:"required_filters"`
	NeedsFilter     bool     `json:"needs_filter"`
	MaxRows         int      `json:"max_rows"`
	TimeoutMS       int      `json:"timeout_ms"`

	Dimensions []Dimension
	Measures   []Measure
	Segments   []Segment
}

// UniqueKey has the columns of a unique index, without quotes. Unless it is NotNull, rows with a null in it can repeat.
type UniqueKey struct {
	Columns []string
	NotNull bool `json:"not_null"`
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
	// Filters are part of SQL already, unless the measure is custom.
	Filters []string
	// Time names the dimension that metric_time means for it, if it has its own.
	Time     string
	Snapshot *Snapshot
	// Operators is the schema of the type's comparisons, and of its min and max, unless that is pg_catalog.
	Operators string
}

// call applies an aggregate function to values of the measure.
func (m *Measure) call(agg, input string) string {
	if m.Operators != "" && agg == m.Agg {
		agg = m.Operators + "." + agg
	}
	return agg + "(" + input + ")"
}

// Snapshot makes a measure count only the rows at the last time, or the first, in each period and for each value of some dimensions.
type Snapshot struct {
	Time string   `json:"time"`
	Pick string   `json:"pick,omitempty"`
	Per  []string `json:"per,omitempty"`
}

// Relationship joins a model, "this" in On, to another. Declarations that say the same have the same Link.
type Relationship struct{ Name, Description, Kind, Target, On, Link string }

// Segment is a named list of filters.
type Segment struct {
	Name, Description string
	Filters           []Filter
}

func (m *Model) usable() error {
	switch m.State {
	case Denied:
		return fault.New("permission denied for semantic model '%s'", m.Name).
			WithHint("Your role needs SELECT on its table, and USAGE on the schema.")
	case Dropped:
		return fault.New("the table of semantic model '%s' was dropped", m.Name).
			WithHint("It answers again when the table is back. If that has a new name or owner, a member of aidb_admins must define the model anew.")
	}
	return nil
}

// checkTypes refuses SQL of the model that reads a column of another type than it was compiled for.
func (m *Model) checkTypes(sql string) error {
	for _, column := range m.Retyped {
		if readsAny(strings.ReplaceAll(sql, m.Source+" AS "+m.Alias, ""), []string{column}) {
			return fault.New("column '%s' of semantic model '%s' has changed its type", column, m.Name).
				WithHint("A member of aidb_admins must define the model anew. Members that do not read that column still work.")
		}
	}
	return nil
}

func (m *Model) dimension(name string) *Dimension {
	if i := slices.IndexFunc(m.Dimensions, func(d Dimension) bool { return d.Name == name }); i >= 0 {
		return &m.Dimensions[i]
	}
	return nil
}

// OwnTime returns the dimension that metric_time stands for in the model's measures.
func (m *Model) OwnTime() (*Dimension, error) {
	var times []string
	for _, dimension := range m.Dimensions {
		if dimension.Type == "time" && (m.DefaultTime == "" || m.DefaultTime == dimension.Name) {
			times = append(times, dimension.Name)
		}
	}
	switch len(times) {
	case 0:
		return nil, fmt.Errorf("metric_time needs a time dimension, and semantic model '%s' has none", m.Name)
	case 1:
		return m.dimension(times[0]), nil
	}
	return nil, fault.New("metric_time could be any of these in semantic model '%s': %s", m.Name, strings.Join(times, ", ")).
		WithHint("Name the dimension itself, or have a member of aidb_admins give the model a default_time.")
}
