// Package execute holds the tools that commit SQL of the agent's own. execute_sql is in no toolset.
package execute

import (
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

// SQL runs one statement and commits it.
var SQL = tools.Tool{
	Name: "execute_sql",
	Description: "Run a single SQL statement on PostgreSQL as your own role, and commit it. Prefer a purpose-made tool. " +
		"Returns the rows as JSON objects, or rows_affected. An error rolls it back, except what a procedure or the like has committed. " +
		"Transactions and settings do not span calls. Exact numerics and very large integers come as strings.",
	Params:   []tools.Param{{Name: "sql", Kind: tools.String, Required: true, Description: "One statement"}},
	TakesSQL: true,
	Effect:   tools.Writes,
	Show:     tools.Args.SQL,
	Run:      run,
}

func run(call *tools.Call) error {
	sql := call.Args.String("sql")
	if err := call.WriteObjects(sql); err != nil {
		return report.AdviseOnParameters(err)
	}
	if sqltext.SetsSessionState(sql) {
		call.Conn.Notice("NOTE: This state belongs to the connection and ends with the call. The next call starts without it.")
	}
	return nil
}
