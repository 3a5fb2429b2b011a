// Package execute holds the tools that commit SQL of the agent's own. execute_sql is in no toolset.
package execute

import (
	"errors"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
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

// AdviseOnSeveral tells an agent that has sent BEGIN, or several statements in one text, what to do in its place.
func AdviseOnSeveral(call *tools.Call, err error) error {
	reported, _ := errors.AsType[*pg.Error](err)
	several := reported != nil && reported.Code == "42601" && reported.Routine == "exec_parse_message"
	switch {
	case !several && !errors.Is(err, pg.ErrTransactionControl):
		return err
	case several && call.Args.Has("statements"):
		return fault.New("%w", err).WithHint(`Split that entry at each semicolon, into entries of one statement: [{"sql": ...}, {"sql": ...}].`)
	case call.Offers(transaction.Name):
		return fault.New("%w", err).WithHint("To run several statements as one transaction, give each its own entry in execute_transaction.")
	}
	return fault.New("%w", err).WithHint("Send one statement. To change several things at once, use CTEs.")
}
