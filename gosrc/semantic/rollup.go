package semantic

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// errNotStored says that a rollup cannot give exactly what the table gave.
var errNotStored = errors.New("the rollup does not hold that")

// Rollup is one build of a pre-aggregation: a model's measures, stored by some of its dimensions.
type Rollup struct {
	ID, Name string
	AsOf     time.Time `json:"as_of"`
	TimeZone string    `json:"time_zone"`
	// Cells are by the name of the dimension, or by "measure.agg". An average is stored as its sum and its count.
	Cells map[string]Cell
}

// Cell reads one value from a stored row.
type Cell struct {
	SQL     string
	SQLType string `json:"sql_type"`
	Grain   string
}

// fromRollup writes the query again over the smallest rollup that can answer all of it, and otherwise returns nil.
// Values from different moments would not fit together, so one rollup serves the whole request or none does.
func (c *compiler) fromRollup() (*Query, error) {
	models := c.models()
	if c.request.Fresh || len(models) > 1 || !models[0].HasRollups || len(models[0].Predicates) > 0 {
		return nil, nil
	}
	if err := c.catalog.Need(Wanted{RollupsOf: models[0].Name}); err != nil {
		return nil, err
	}
	for _, rollup := range c.catalog.Rollups {
		if !strings.EqualFold(rollup.TimeZone, c.request.Zone()) {
			continue
		}
		again := newCompiler(c.catalog, c.request)
		again.rollup = &rollup
		if query, err := again.compile(); !errors.Is(err, errNotStored) {
			return query, err
		}
	}
	return nil, nil
}

// table is what a source reads.
func (c *compiler) table(model *Model) string {
	if c.rollup == nil {
		return model.Source
	}
	// If the build has been replaced or withdrawn meanwhile, the cast fails. Its rows would just be missing.
	return fmt.Sprintf("(SELECT cells FROM aidb.rollup_rows WHERE build = %s AND (SELECT coalesce(min('true'), 'the rollup is gone') "+
		"FROM aidb.readable_builds WHERE id = %[1]s)::boolean)", c.bind(c.rollup.ID)+"::uuid")
}

func (r *Rollup) subject(m member) (subject, error) {
	cell, found := r.Cells[m.dimension.Name]
	if !found {
		return subject{}, errNotStored
	}
	return subject{sql: cell.SQL, sqlType: cell.SQLType, grain: m.grain, operators: m.dimension.Operators, stored: cell.Grain}, nil
}

// canGroup reports whether what is stored of a dimension tells its groups apart.
func (s subject) canGroup() bool {
	return s.stored == "" || s.grain != "" && makesUp(s.stored, s.grain)
}

// grainToCut is the subject's grain, unless it is stored at that. Cutting an hour twice can move it, where clocks change by half an hour.
func (s subject) grainToCut() string {
	if s.stored == s.grain {
		return ""
	}
	return s.grain
}

// aggregate puts stored aggregates together. Take returns how the branch reads an expression of a stored row.
func (r *Rollup) aggregate(a aggregate, take func(string) (string, error)) (string, error) {
	if a.agg == "avg" {
		sum, err := r.aggregate(aggregate{measure: a.measure, agg: "sum", filters: a.filters}, take)
		count, _ := r.aggregate(aggregate{measure: a.measure, agg: "count", filters: a.filters}, take)
		return fmt.Sprintf("%s::%s / nullif(%s, 0)", sum, a.measure.SQLType, count), err
	}
	cell, found := r.Cells[a.measure.Name+"."+a.agg]
	if !found || a.filters != nil {
		return "", errNotStored
	}
	input, err := take(cell.SQL)
	if a.agg == "min" || a.agg == "max" {
		return a.measure.call(a.agg, input), err
	}
	return fmt.Sprintf("sum(%s)::%s", input, cell.SQLType), err
}
