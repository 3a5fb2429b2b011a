package schema

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	defaultMatches = 50
	maxTerms       = 20
)

//go:embed search_tables.sql
var searchTablesSQL string

var searchTables = tools.Tool{
	Name: "search_tables",
	Description: "Find tables by keyword, best first. Every word must occur in the table's name or description, " +
		"or in a column's name or comment. Start here in a large database.",
	Params: []tools.Param{
		{Name: "query", Kind: tools.String, Required: true, Description: "A few words or parts of words"},
		sourceParam,
		{Name: "limit", Kind: tools.Integer, Description: "Default 50"},
	},
	Effect: tools.Reads,
	Run:    runSearchTables,
}

func runSearchTables(call *tools.Call) error {
	// Quotes part terms too, so that a name as listed finds its table.
	terms := strings.Fields(strings.ReplaceAll(call.Args.String("query"), `"`, " "))
	if len(terms) == 0 || len(terms) > maxTerms {
		return fmt.Errorf("argument 'query' must have 1 to %d words\nHINT: list_tables shows every table.", maxTerms)
	}
	limit, err := call.Args.Positive("limit", defaultMatches)
	if err != nil {
		return err
	}
	report.PinSettings(call)
	sources, err := findSources(call, call.Args.String("source"))
	if err != nil {
		return err
	}
	sql, err := overNotes(call, searchTablesSQL)
	if err != nil {
		return err
	}
	list := report.NewList(call)
	if err := list.Read(call, sql, terms, sources, limit); err != nil {
		return err
	}
	ending := list.Ending("Narrow with more words or with source.", wholeTextHint)
	if list.Total == 0 {
		ending.Hint = "Every word must match. Try fewer or shorter words."
	}
	return call.WriteJSON(struct {
		Tables []json.RawMessage `json:"tables"`
		Count  int               `json:"match_count"`
		report.Ending
	}{list.Items, list.Total, ending})
}
