package tools

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	defaultMaxRows = 1000
	// maxCutRow is the size of the largest row that is read in order to be cut, unless max_result_bytes allows more.
	maxCutRow = 16 << 20

	bytesHint    = "Select fewer or shorter columns."
	pagingHint   = "For the next page, order by a unique key and filter to those after the last one here. Or aggregate."
	cutHint      = "For the rest of a cut cell, select it alone, with substr(x::text, from, count) or a larger max_bytes."
	geometryHint = "Geometry comes as hex; select ST_AsText(x) to read it."
)

// The optional parameters of every tool that answers with a Table.
var (
	MaxRowsParam  = Param{Name: "max_rows", Kind: Integer, Description: "Default 1000"}
	MaxBytesParam = Param{Name: "max_bytes", Kind: Integer, Description: "Cut long cells, then rows, to fit"}
	QueryIDParam  = Param{Name: "query_id", Kind: String, Description: "Your name for this run, for cancel_query"}
)

// Table is a query whose result is {columns, types, rows, row_count, truncated}.
type Table struct {
	SQL  string
	Args []any
	// Columns replaces the statement's own column names, which Postgres cuts at 63 bytes.
	Columns []string
	// MaxRows, if set, is one more bound beside the max_rows argument and the cap.
	MaxRows int
	// Keys are more members of the reply, as JSON without the braces.
	Keys string
}

// bound is a limit on a reply, and the words for it in a hint.
type bound struct {
	size int
	name any
}

func (b bound) orLower(size int, name any) bound {
	if size > 0 && size <= b.size {
		return bound{size, name}
	}
	return b
}

// AllowCancelQuery lets cancel_query reach this call by its query_id argument, until the returned function is called.
func (c *Call) AllowCancelQuery() (done func()) {
	if !c.Args.Has(QueryIDParam.Name) {
		return func() {}
	}
	return c.Queries.Add(c.QueryKey(c.Args.String(QueryIDParam.Name)), c.Cancel)
}

// tableReply writes a Table.
type tableReply struct {
	*Call
	columns     []pg.Column
	rows, bytes bound
}

// WriteTable runs the query and makes its rows the result. At a cap it stops the statement and says so.
func (c *Call) WriteTable(table Table) error {
	maxRows, err := c.Args.Positive(MaxRowsParam.Name, defaultMaxRows)
	if err != nil {
		return err
	}
	size, err := c.Args.Positive(MaxBytesParam.Name, c.Budget())
	if err != nil {
		return err
	}
	size = min(size, c.Limits.MaxResultBytes)
	reply := tableReply{Call: c, bytes: bound{size, c.limitOf(size)}}
	reply.rows = bound{maxRows, "max_rows"}.orLower(c.Limits.MaxRows, fault.Setting("max_rows")).orLower(table.MaxRows, "the model's max_rows")

	statement, err := c.Conn.Describe(table.SQL)
	if err != nil {
		return err
	}
	reply.columns = slices.Clone(statement.Columns)
	for i, name := range table.Columns {
		reply.columns[i].Name = name
	}
	if c.Args.Has(SaveAsParam.Name) || c.Args.Has(ChartParam.Name) {
		return reply.deliver(statement, table)
	}
	if c.Limits.ReplyBudget > 0 || c.Args.Has(MaxBytesParam.Name) || size < minBudget {
		return reply.writeFitted(statement, table)
	}
	return reply.writeWhole(statement, table)
}

// longestEnd is the most that can follow rows whose cells are whole. Rows that are in the reply cannot be taken back.
var longestEnd = len((&tableReply{
	Call: new(Call), columns: []pg.Column{{Codec: &pgjson.Codec{Name: "geometry"}}}, bytes: bound{math.MaxInt32, fault.Setting("max_result_bytes")},
}).end(math.MaxInt32, pg.ByteCap, nil))

// writeWhole cuts no cell, and so can encode the rows straight into the reply.
func (t *tableReply) writeWhole(statement *pg.Statement, table Table) error {
	if _, err := t.Out.Write(t.start(table.Keys)); err != nil {
		return err
	}
	rows := JSONRows{Bounds: pg.Bounds{MaxRows: t.rows.size, Last: true}, MaxBytes: t.bytes.size - longestEnd}
	outcome, err := t.RunAsJSON(statement, rows, table.Args...)
	if err != nil {
		return err
	}
	t.Rows = int64(outcome.Rows)
	_, err = t.Out.Write(t.end(outcome.Rows, outcome.Exceeded, nil))
	return err
}

func (t *tableReply) writeFitted(statement *pg.Statement, table Table) error {
	if t.Out.CountsEscapes() { // Escaping a reply for a line of stdio can double it.
		t.bytes = t.bytes.orLower(mcp.MaxLineSize/2-mcp.EnvelopeSize, "what a line of stdio holds")
	}
	limit, start := t.bytes, t.start(table.Keys)
	kept := newFitter(t.Out, t.columns, limit.size-len(start))
	rows := JSONRows{Bounds: pg.Bounds{MaxRows: t.rows.size, Last: true}, MaxBytes: max(maxCutRow, t.Limits.MaxResultBytes), Keep: kept.add}
	outcome, err := t.RunAsJSON(statement, rows, table.Args...)
	if err != nil {
		return err
	}
	if outcome.Exceeded == pg.ByteCap && !kept.dropped {
		t.bytes = bound{rows.MaxBytes, "the size from which a row is too large to cut"}
	}
	return t.Fit(limit.size, func(room int) ([]byte, error) {
		kept.shrink(room - len(start))
		if len(kept.ends) < outcome.Rows {
			outcome.Exceeded, t.bytes = pg.ByteCap, limit
		}
		t.Rows = int64(len(kept.ends))
		return kept.between(start, t.end(len(kept.ends), outcome.Exceeded, kept.cutColumns())), nil
	})
}

func (t *tableReply) start(keys string) []byte {
	var names, types []byte
	for i, column := range t.columns {
		if i > 0 {
			names, types = append(names, ','), append(types, ',')
		}
		names, types = rawjson.AppendString(names, column.Name), rawjson.AppendString(types, column.Codec.Name)
	}
	if keys != "" {
		keys += ","
	}
	return fmt.Appendf(nil, `{"columns":[%s],"types":[%s],%s"rows":[`, names, types, keys)
}

// end is what follows the rows. Only rows that are left out make a reply truncated.
func (t *tableReply) end(count int, met pg.Cap, cutColumns []string) []byte {
	end := fmt.Appendf(nil, `],"row_count":%d,"truncated":%t`, count, met != pg.NoCap)
	var hints []string
	switch met {
	case pg.RowCap:
		hints = append(hints, fault.Textf("More rows exist past %s (%d).", t.rows.name, t.rows.size).Spell(t.Spell), pagingHint)
	case pg.ByteCap:
		hints = append(hints, fault.Textf("The next row would pass %s (%d).", t.bytes.name, t.bytes.size).Spell(t.Spell), bytesHint, pagingHint)
	}
	if cutColumns != nil {
		names, _ := json.Marshal(cutColumns) // Strings always encode.
		end, hints = append(append(end, `,"cut_columns":`...), names...), append(hints, cutHint)
	}
	if slices.ContainsFunc(t.columns, isGeometry) {
		hints = append(hints, geometryHint)
	}
	if hints != nil {
		end = rawjson.AppendString(append(end, `,"hint":`...), strings.Join(hints, " "))
	}
	return append(end, '}')
}

func isGeometry(column pg.Column) bool {
	name := column.Codec.Name[strings.LastIndexByte(column.Codec.Name, '.')+1:]
	return name == "geometry" || name == "geography"
}
