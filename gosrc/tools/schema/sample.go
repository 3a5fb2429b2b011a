package schema

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	// A sample has about samplePages of a table's pages, and at most sampleCells values. A table of no more pages is small.
	samplePages = 64
	sampleCells = 100_000
	// shortList is the most different values that are all shown.
	shortList = 20
	// wideValue is the length from which a value is not counted. It bounds a sample's memory.
	wideValue = 200
	// One call samples at most maxSamples tables, and starts on none after samplingTime.
	maxSamples   = 200
	samplingTime = time.Second

	// The functions in a table's policies may need the caller's own search path.
	boundsSQL = "SELECT set_config('lock_timeout', '1ms', true), set_config('statement_timeout', '150ms', true), set_config('search_path', NULL, true)"
	pagesSQL  = `SELECT pg_catalog.to_json(pg_catalog.sum(pg_catalog.pg_relation_size(part))
		OPERATOR(pg_catalog./) pg_catalog.current_setting('block_size')::pg_catalog.int4) FROM pg_catalog.unnest($1::pg_catalog.oid[]) AS part`
	// The last two rows are the lowest and the highest values. HAVING makes each one row even if no column has a range.
	sampleSQL = `WITH sample AS MATERIALIZED (SELECT %s FROM %s TABLESAMPLE pg_catalog.system ($1) REPEATABLE (0) LIMIT $2)
		SELECT true, * FROM sample UNION ALL SELECT false, %s FROM sample HAVING true UNION ALL SELECT false, %s FROM sample HAVING true`
)

var (
	//go:embed sample_plan.sql
	samplePlanSQL string
	//go:embed seen.sql
	seenSQL string
)

// samplePlan is a table whose values may be shown. It has no columns if they are to come from its statistics.
type samplePlan struct {
	OID, Name string
	Parts     []string
	Columns   []struct{ Number, Value, Lowest, Highest string }
}

// tally is what a sample had in one column, under the names of seen.sql.
type tally struct {
	Common   []string `json:"common"`
	Bounds   []string `json:"bounds"`
	Kinds    *int     `json:"kinds"`
	NullFrac float64  `json:"null_frac"`
	Rows     int      `json:"rows"`
	Exact    bool     `json:"exact"`

	counts       map[string]int
	nulls, wides int
}

// mayRunSQL reports whether the caller's policy gives it a way to select values, or to call a function.
func mayRunSQL(call *tools.Call) bool { return call.Offers("query") || call.Offers("execute_sql") }

func withSeen(query string) string { return strings.Replace(query, "@seen@", seenSQL, 1) }

// readSamples gives the argument of seen.sql for some tables: for all their columns, or only for those of text.
func readSamples(call *tools.Call, oids []string, onlyText bool) (string, error) {
	if !mayRunSQL(call) {
		return "{}", nil
	}
	var plans []samplePlan
	if err := call.Conn.QueryJSON(&plans, report.OverVisible(samplePlanSQL), oids[:min(len(oids), maxSamples)], onlyText, samplePages, wideValue); err != nil {
		return "", err
	}
	samples, started := map[string]map[string]*tally{}, time.Now()
	for _, plan := range plans {
		samples[plan.OID] = nil
		if plan.Columns == nil || time.Since(started) > samplingTime {
			continue
		}
		err := call.Conn.Aside(func() (err error) {
			samples[plan.OID], err = plan.read(call.Conn)
			return err
		})
		// A table that is locked or slow, or whose policy fails, is left to its statistics.
		if err != nil && pg.Code(err) == "" {
			return "", err
		}
	}
	text, _ := json.Marshal(samples) // Strings and finite numbers always encode.
	return string(text), call.Out.Reserve(len(text))
}

// read gives the tallies by column number.
func (p samplePlan) read(conn *pg.Conn) (map[string]*tally, error) {
	conn.Queue(boundsSQL)
	var pages float64
	if err := conn.QueryJSON(&pages, pagesSQL, p.Parts); err != nil {
		return nil, err
	}
	var values, lowest, highest []string
	tallies := map[string]*tally{}
	for _, column := range p.Columns {
		values, lowest, highest = append(values, column.Value), append(lowest, column.Lowest), append(highest, column.Highest)
		tallies[column.Number] = &tally{counts: map[string]int{}}
	}
	sql := fmt.Sprintf(sampleSQL, strings.Join(values, ", "), p.Name, strings.Join(lowest, ", "), strings.Join(highest, ", "))
	maxRows := sampleCells / len(p.Columns)
	_, err := conn.Each(func(row [][]byte) error {
		for i, column := range p.Columns {
			tallies[column.Number].add(row[i+1], row[0][0] == 't')
		}
		return nil
	}, sql, 100*samplePages/max(pages, samplePages), maxRows)
	if err != nil {
		return nil, err
	}
	for _, column := range tallies {
		column.finish(pages <= samplePages && column.Rows < maxRows)
	}
	return tallies, nil
}

func (t *tally) add(cell []byte, isRow bool) {
	if !isRow {
		if cell != nil {
			t.Bounds = append(t.Bounds, string(cell))
		}
		return
	}
	t.Rows++
	switch {
	case cell == nil:
		t.nulls++
	case len(cell) >= wideValue:
		t.wides++
	default:
		value := string(cell)
		t.counts[value]++
		if t.counts[value] == 1 {
			t.Common = append(t.Common, value)
		}
	}
}

// finish keeps the most frequent values. Many that never repeat are left to their bounds, as in pg_stats.
func (t *tally) finish(everyRow bool) {
	t.Exact, t.NullFrac = everyRow, float64(t.nulls)/float64(max(t.Rows, 1))
	if t.wides == 0 {
		t.Kinds = new(len(t.Common))
	}
	slices.SortStableFunc(t.Common, func(a, b string) int { return t.counts[b] - t.counts[a] })
	switch {
	case len(t.Common) <= shortList && t.wides == 0:
		t.Bounds = nil
	case t.Bounds != nil && len(t.Common) == t.Rows-t.nulls-t.wides:
		t.Common = nil
	default:
		t.Common = slices.Clone(t.Common[:min(len(t.Common), shortList)])
	}
}
