package schema

import (
	_ "embed"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const defaultColumns = 500

//go:embed list_columns.sql
var listColumnsSQL string

var listColumns = tools.Tool{
	Name:        "list_columns",
	Description: "Find columns across tables.",
	Params: []tools.Param{
		{Name: "name", Kind: tools.String, Description: "Part of a name or comment"},
		{Name: "table", Kind: tools.String},
		sourceParam,
		{Name: "limit", Kind: tools.Integer},
	},
	Effect: tools.Reads,
	Run:    runListColumns,
}

func runListColumns(call *tools.Call) error {
	limit, err := call.Args.Positive("limit", defaultColumns)
	if err != nil {
		return err
	}
	report.PinSettings(call)
	sources, err := findSources(call, call.Args.String("source"))
	if err != nil {
		return err
	}
	var table any
	if call.Args.Has("table") {
		if table, err = findTable(call, call.Args.String("table"), sources); err != nil {
			return err
		}
	}
	sql, err := overNotes(call, listColumnsSQL)
	if err != nil {
		return err
	}
	list := report.NewList(call)
	if err := list.Read(call, sql, table, sources, call.Args.String("name"), limit); err != nil {
		return err
	}
	return writeTables(call, list, sources, report.Listing{
		Key: "columns", CountKey: "column_count", Narrow: "Narrow with name, table or source.", Whole: wholeTextHint,
	})
}
