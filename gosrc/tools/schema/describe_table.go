package schema

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

// maxChildren is how many partitions or heirs are named.
const maxChildren = 20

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
	Params:      []tools.Param{{Name: "table", Kind: tools.String, Required: true}, {Name: "compact", Kind: tools.Boolean, Description: "false keeps null, empty and false keys"}},
	Effect:      tools.Reads,
	Run:         runDescribeTable,
}

func runDescribeTable(call *tools.Call) error {
	report.PinSettings(call)
	table, err := findTable(call, call.Args.String("table"), []string{})
	if err != nil {
		return err
	}
	samples, err := readSamples(call, []string{table}, false)
	if err != nil {
		return err
	}
	description, err := describe(call, table, samples)
	if err != nil {
		return err
	}
	var ending *report.Ending
	if !call.Args.Bool("compact", true) {
		ending = &report.Ending{}
	}
	if len(description) > report.Room(call) && bytes.Contains(description, []byte(`"null_fraction":`)) {
		ending = &report.Ending{Truncated: true, Hint: "The columns' typical values are left out. Select them, or read them from pg_stats."}
		if description, err = describe(call, table, "{}"); err != nil {
			return err
		}
	}
	return call.Fit(report.Room(call), report.Object{
		JSON: description, Ending: ending,
		Hint:  "What totals names is cut. Find columns with list_columns; read the rest from pg_catalog with query.",
		Minor: []string{"referenced_by", "checks", "indexes", "index_names", "triggers", "policies", "children"},
	}.Within)
}

func describe(call *tools.Call, table, samples string) ([]byte, error) {
	sql, err := overNotes(call, withSeen(strings.Replace(describeTableSQL, "@column_values@", columnValuesSQL, 1)))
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
	}, sql, table, maxChildren, samples)
	if err == nil && found == 0 {
		err = errors.New("the table was dropped or revoked during the call")
	}
	if err != nil || !call.Args.Bool("compact", true) {
		return description.Bytes(), report.Advise(err, report.LockNotAvailable, lockedHint)
	}
	return appendCompact(nil, description.Bytes()), nil
}

// appendCompact copies JSON without the keys that say nothing. A column that is not nullable still says so.
func appendCompact(out []byte, value rawjson.Value) []byte {
	switch {
	case value.IsObject():
		out = append(out, '{')
		for key, member := range value.Members() {
			member = appendCompact(nil, member)
			if key == "nullable" || !slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, string(member)) {
				out = append(append(rawjson.AppendString(pgjson.AppendComma(out), key), ':'), member...)
			}
		}
		return append(out, '}')
	case value.IsArray():
		out = append(out, '[')
		for element := range value.Elements() {
			out = appendCompact(pgjson.AppendComma(out), element)
		}
		return append(out, ']')
	}
	return append(out, value...)
}
