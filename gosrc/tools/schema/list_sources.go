package schema

import (
	_ "embed"
	"encoding/json"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

//go:embed list_sources.sql
var listSourcesSQL string

var listSources = tools.Tool{
	Name:        "list_sources",
	Description: "List the schemas (sources), with table counts and your access.",
	Effect:      tools.Reads,
	Run: func(call *tools.Call) error {
		report.PinSettings(call)
		list := report.NewList(call)
		if err := list.Read(call, report.OverVisible(listSourcesSQL)); err != nil {
			return err
		}
		return call.WriteJSON(struct {
			Sources []json.RawMessage `json:"sources"`
			Count   int               `json:"source_count"`
			report.Ending
		}{list.Items, list.Total, list.Ending("search_tables looks through all sources.", "obj_description() in SQL gives one whole.")})
	},
}
