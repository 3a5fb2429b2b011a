// Package query holds the tools that read with SQL of the agent's own.
package query

import (
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

// Toolset is query and cancel_query.
var Toolset = tools.Toolset{
	Name:  "query",
	Tools: []tools.Tool{query, cancelQuery},
}

var query = tools.Tool{
	Name:        "query",
	Description: "Read with one PostgreSQL statement; the first choice for SELECT. Read-only and always rolled back.",
	Params:      []tools.Param{{Name: "sql", Kind: tools.String, Required: true}, tools.MaxRowsParam, tools.MaxBytesParam, tools.SaveAsParam, tools.ChartParam, tools.QueryIDParam},
	TakesSQL:    true,
	Effect:      tools.Reads,
	Run: func(call *tools.Call) error {
		defer call.AllowCancelQuery()()
		err := report.AdviseOnParameters(call.WriteTable(tools.Table{SQL: call.Args.String("sql")}))
		if !call.Offers("execute_sql") {
			return report.Advise(err, report.ReadOnlyTransaction, "query only reads.")
		}
		return report.Advise(err, report.ReadOnlyTransaction, "query only reads. To write, use execute_sql.")
	},
}

var cancelQuery = tools.Tool{
	Name:        "cancel_query",
	Description: "Stop a running query that your role gave this query_id.",
	Params:      []tools.Param{{Name: "query_id", Kind: tools.String, Required: true}},
	Effect:      tools.RollsBack,
	Urgent:      true,
	Run: func(call *tools.Call) error {
		return call.WriteJSON(map[string]bool{"cancelled": call.Queries.Cancel(call.QueryKey(call.Args.String("query_id")))})
	},
}
