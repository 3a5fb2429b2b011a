package schema

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"strings"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const lockedHint = "Another transaction has locked a table. Try later, or use list_columns or the compact get_schema, which take no lock."

var (
	//go:embed describe_table.sql
	describeTableSQL string
	//go:embed column_values.sql
	columnValuesSQL string
)

var describeTable = tools.Tool{
	Name:        "describe_table",
	Description: "One table or view in full: real values, keys, indexes and notes. Read it before you filter on a value.",
	Params:      []tools.Param{{Name: "table", Kind: tools.String, Required: true}},
	Effect:      tools.Reads,
	Run:         runDescribeTable,
}

func runDescribeTable(call *tools.Call) error {
	report.PinSettings(call)
	table, err := findTable(call, call.Args.String("table"), []string{})
	if err != nil {
		return err
	}
	// Values are data, so a role whose policy gives it no way to select them does not get them here.
	withValues := call.Offers("query") || call.Offers("execute_sql")
	description, err := describe(call, table, withValues)
	if err != nil {
		return err
	}
	var ending report.Ending
	if withValues && len(description) > report.Room(call) && bytes.Contains(description, []byte(`"null_fraction":`)) {
		ending = report.Ending{Truncated: true, Hint: "The columns' typical values are left out. Read them from pg_stats."}
		if description, err = describe(call, table, false); err != nil {
			return err
		}
	}
	return call.Fit(report.Room(call), report.Object{
		JSON: description, Ending: &ending,
		Hint:  "What totals names is cut. Find columns with list_columns; read the rest from pg_catalog with query.",
		Minor: []string{"referenced_by", "checks", "indexes", "index_names", "triggers", "policies", "children"},
	}.Within)
}

func describe(call *tools.Call, table string, withValues bool) ([]byte, error) {
	sql, err := overNotes(call, strings.Replace(describeTableSQL, "@column_values@", columnValuesSQL, 1))
	if err != nil {
		return nil, err
	}
	var description bytes.Buffer
	found, err := call.Conn.Each(func(row [][]byte) error {
		const copies = 3 // This one, and two while it is cut.
		if err := call.Out.Reserve(copies * len(row[0])); err != nil {
			return err
		}
		return json.Compact(&description, row[0])
	}, sql, table, withValues)
	if err == nil && found == 0 {
		err = errors.New("the table was dropped or revoked during the call")
	}
	return description.Bytes(), report.Advise(err, report.LockNotAvailable, lockedHint)
}
