package schema

import (
	_ "embed"
	"encoding/json"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

// schemaNamesShare is the part of the room that names of schemas may take from the tables.
const schemaNamesShare = 6

var (
	//go:embed get_schema.sql
	getSchemaSQL string
	//go:embed schema_names.sql
	schemaNamesSQL string
)

var getSchema = tools.Tool{
	Name: "get_schema",
	Description: "Every table you can use, one line each: columns, types, primary key (PK) and foreign keys (->). " +
		"The best first call, and often enough to write SQL. If it is truncated, use search_tables.",
	Params: []tools.Param{
		{Name: "sources", Kind: tools.String, Array: true, Description: "Only these schemas"},
		{Name: "compact", Kind: tools.Boolean, Description: "Default true; false adds comments, defaults and indexes"},
	},
	Effect: tools.Reads,
	Run:    runGetSchema,
}

func runGetSchema(call *tools.Call) error {
	report.PinSettings(call)
	sources, err := findSources(call, call.Args.Strings("sources")...)
	if err != nil {
		return err
	}
	schemas, tables := report.NewList(call), report.NewList(call)
	schemas.Room /= schemaNamesShare
	tables.Room -= schemas.Room
	if err := schemas.Read(call, overVisible(schemaNamesSQL), sources); err != nil {
		return err
	}
	tables.Room += schemas.Room
	tables.MaxText = tables.Room / 2
	if err := tables.Read(call, overVisible(getSchemaSQL), sources, !call.Args.Bool("compact", true)); err != nil {
		return report.Advise(err, report.LockNotAvailable, lockedHint)
	}

	ending := tables.Ending("Narrow with sources, or use search_tables and then describe_table.", "Use list_columns on those tables.")
	if !ending.Truncated {
		ending = schemas.Ending("That applies to schemas; every table is shown.", "")
	}
	return call.WriteJSON(struct {
		Schemas     []json.RawMessage `json:"schemas"`
		Tables      []json.RawMessage `json:"tables"`
		SchemaCount int               `json:"schema_count"`
		TableCount  int               `json:"table_count"`
		report.Ending
	}{schemas.Items, tables.Items, schemas.Total, tables.Total, ending})
}
