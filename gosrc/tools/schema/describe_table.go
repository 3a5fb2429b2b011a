package schema

import (
	_ "embed"
	"encoding/json"
	"errors"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const lockedHint = "Another transaction has locked a table. Try later, or use list_columns or the compact get_schema, which take no lock."

//go:embed describe_table.sql
var describeTableSQL string

var describeTable = tools.Tool{
	Name: "describe_table",
	Description: "All about one table or view: columns with comments and enum labels, keys in both directions, checks, " +
		"indexes, your privileges, required filters, notes and examples. Read it before you query an unfamiliar table.",
	Params: []tools.Param{{Name: "table", Kind: tools.String, Required: true, Description: "schema.table, or a bare name"}},
	Effect: tools.Reads,
	Run: func(call *tools.Call) error {
		report.PinSettings(call)
		table, err := findTable(call, call.Args.String("table"), []string{})
		if err != nil {
			return err
		}
		sql, err := overNotes(call, describeTableSQL)
		if err != nil {
			return err
		}
		var description json.RawMessage
		if err := call.Conn.QueryJSON(&description, sql, table); err != nil {
			return report.Advise(err, report.LockNotAvailable, lockedHint)
		}
		if description == nil {
			return errors.New("the table was dropped or revoked during the call")
		}
		return report.WriteObject(call, description,
			"What totals names is cut. Find columns with list_columns; read the rest from pg_catalog with query.")
	},
}
