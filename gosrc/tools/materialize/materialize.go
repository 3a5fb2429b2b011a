package materialize

import (
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

var materialize = tools.Tool{
	Name: "materialize",
	Description: "Create or replace your table materialized.<name> from exactly one of sql, file or url. " +
		"A failure keeps the old table. Column types are inferred; give options only when an error or note names one.",
	Params: []tools.Param{
		{Name: "name", Kind: tools.String, Required: true},
		{Name: "sql", Kind: tools.String, Description: "One SELECT; may hold ${param:NAME}"},
		{Name: "params", Kind: tools.Object},
		{Name: "file", Kind: tools.String, Description: "Path in the server's import directory"},
		{Name: "url", Kind: tools.String, Description: "Under a prefix that the DBA allows"},
		{Name: "format", Kind: tools.String, Enum: []string{"csv", "json", "geojson", "parquet", "xlsx"}, Description: "Default: by extension"},
		{Name: "options", Kind: tools.Object, Fields: []tools.Param{
			{Name: "delimiter", Kind: tools.String},
			{Name: "quote", Kind: tools.String},
			{Name: "escape", Kind: tools.String},
			{Name: "encoding", Kind: tools.String},
			{Name: "skip_rows", Kind: tools.Integer, Description: "Lines above the header"},
			{Name: "skip_footer", Kind: tools.Integer, Description: "Last rows to leave out"},
			{Name: "drop_lines", Kind: tools.String, Array: true},
			{Name: "sheet", Kind: tools.String},
			{Name: "header", Kind: tools.Boolean},
			{Name: "pad_rows", Kind: tools.Boolean},
			{Name: "rows_at", Kind: tools.String},
			{Name: "nulls", Kind: tools.String, Array: true},
			{Name: "date_order", Kind: tools.String, Enum: []string{"dmy", "mdy", "ymd"}},
			{Name: "century", Kind: tools.Integer},
			{Name: "decimal", Kind: tools.String, Enum: []string{".", ","}},
			{Name: "types", Kind: tools.Object, Description: "A column's name and its PostgreSQL type"},
		}},
	},
	Effect: tools.Writes, InBlock: true, NeedsExtension: true, Imports: true,
	Run: runMaterialize,
}

func runMaterialize(call *tools.Call) error {
	name, err := parseName(call.Args.String("name"))
	if err != nil {
		return err
	}
	from, err := originOf(call.Args)
	if err != nil {
		return err
	}
	if err := setUp(call); err != nil {
		return err
	}
	made, err := build(call, name, from)
	if err != nil {
		return err
	}
	return report.WriteObject(call, struct {
		Name      string   `json:"name"`
		FilePath  string   `json:"file_path"`
		RowCount  int64    `json:"row_count"`
		SizeBytes int64    `json:"size_bytes"`
		Columns   []column `json:"columns"`
	}{made.Qualified, made.FilePath, call.Rows, made.Size, made.Columns}, "The table is whole. Find its other columns with list_columns.")
}

// build makes the named table hold what the origin gives now, and counts the rows in the call.
func build(call *tools.Call, name string, from *origin) (*table, error) {
	if err := requireCreate(call); err != nil {
		return nil, err
	}
	if _, err := findOwn(call, name); err != nil {
		return nil, err
	}
	staging, err := newStaging(call)
	if err != nil {
		return nil, err
	}
	if from.SQL != "" {
		err = call.Meter.WatchQuery(func() (err error) {
			call.Rows, err = stageQuery(call, staging, from)
			return err
		}, staging.createTwin())
	} else {
		call.Rows, err = stageFile(call, staging, from)
	}
	if err != nil {
		return nil, err
	}
	staged, err := inspect(call, schema, staging.name)
	if err != nil {
		return nil, err
	}
	if err := swap(call, staged, name); err != nil {
		return nil, err
	}
	from.Columns = staged.columnNames()
	if err := from.store(call, name); err != nil {
		return nil, err
	}
	call.Conn.Queue("ANALYZE " + qualified(name))
	return inspect(call, schema, name)
}
