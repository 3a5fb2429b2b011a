package schema

import (
	_ "embed"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

//go:embed list_sources.sql
var listSourcesSQL string

var listSources = tools.Tool{
	Name:        "list_sources",
	Description: "List the schemas (sources) and your access.",
	Effect:      tools.Reads,
	Run: func(call *tools.Call) error {
		report.PinSettings(call)
		list := report.NewList(call)
		if err := list.Read(call, report.OverVisible(listSourcesSQL)); err != nil {
			return err
		}
		return list.Write(call, report.Listing{
			Key: "sources", CountKey: "source_count", Narrow: "search_tables looks through all sources.", Whole: "obj_description() in SQL gives one whole.",
		})
	},
}
