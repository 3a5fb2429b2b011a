package schema

import (
	_ "embed"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const wholeTextHint = "describe_table shows them whole."

//go:embed list_tables.sql
var listTablesSQL string

var listTables = tools.Tool{
	Name:        "list_tables",
	Description: "List tables with descriptions and row estimates.",
	Params:      []tools.Param{sourceParam},
	Effect:      tools.Reads,
	Run: func(call *tools.Call) error {
		report.PinSettings(call)
		sources, err := findSources(call, call.Args.String("source"))
		if err != nil {
			return err
		}
		sql, err := overNotes(call, listTablesSQL)
		if err != nil {
			return err
		}
		list := report.NewList(call)
		if err := list.Read(call, sql, sources); err != nil {
			return err
		}
		return writeTables(call, list, sources, report.Listing{
			Key: "tables", CountKey: "table_count", Narrow: "Narrow with source, or use search_tables.", Whole: wholeTextHint,
		})
	},
}
