package diagnostics

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	defaultQueries    = 10
	maxQueryText      = 2000
	preloadStatements = "add pg_stat_statements to shared_preload_libraries and restart Postgres"
)

//go:embed top_queries.sql
var topQueriesSQL string

var topQueries = tools.Tool{
	Name:        "top_queries",
	Description: "The costliest statements run in this database, from pg_stat_statements. Follow with explain_query.",
	Params: []tools.Param{
		{Name: "order_by", Kind: tools.String, Description: "Default total_time",
			Enum: []string{"total_time", "mean_time", "calls", "rows", "blocks_read", "temp_blocks"}},
		{Name: "limit", Kind: tools.Integer, Description: "Default 10"},
	},
	Effect: tools.Reads,
	Run:    runTopQueries,
}

func runTopQueries(call *tools.Call) error {
	limit, err := call.Args.Positive("limit", defaultQueries)
	if err != nil {
		return err
	}
	report.PinSettings(call)
	schema, err := extensionSchema(call, "pg_stat_statements", preloadStatements+", then run CREATE EXTENSION pg_stat_statements")
	if err != nil {
		return err
	}
	var seesAll bool
	if err := call.Conn.QueryJSON(&seesAll, "SELECT to_json(pg_has_role('pg_read_all_stats', 'USAGE'))"); err != nil {
		return err
	}

	list := report.NewList(call)
	list.MaxText = maxQueryText
	sql := strings.Replace(topQueriesSQL, "@extschema@", schema, 1)
	if err := list.Read(call, sql, cmp.Or(call.Args.String("order_by"), "total_time"), limit); err != nil {
		return report.Advise(err, report.NotInPrerequisiteState, "A superuser can "+preloadStatements+".")
	}
	var note string
	if !seesAll {
		note = "Only your own statements are shown. For all: GRANT pg_read_all_stats TO " + sqltext.QuoteIdent(call.Role)
	}
	return call.WriteJSON(struct {
		Queries []json.RawMessage `json:"queries"`
		Count   int               `json:"query_count"`
		Note    string            `json:"note,omitempty"`
		report.Ending
	}{list.Items, list.Total, note, list.Ending("Change order_by or limit for others.", "Look one up in pg_stat_statements by its queryid.")})
}
