package diagnostics

import (
	"bytes"
	"fmt"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const previewRows = 20

var dryRun = tools.Tool{
	Name: "dry_run",
	Description: "Run one write, check its constraints, then roll it back. Returns the first rows of RETURNING, " +
		"rows_affected, and the changes to each table, with cascades and triggers. It takes the write's locks and advances sequences.",
	Params:   []tools.Param{{Name: "sql", Kind: tools.String, Required: true}},
	TakesSQL: true,
	Effect:   tools.RollsBack, ReportsChanges: true,
	Run: runDryRun,
}

func runDryRun(call *tools.Call) error {
	statement, err := call.Conn.Describe(call.Args.String("sql"))
	if err != nil {
		return err
	}
	rows := report.NewList(call)
	bounds := pg.Bounds{MaxRows: min(previewRows, call.Limits.MaxRows), Finish: true}
	outcome, err := call.RunAsJSON(statement, tools.JSONRows{Bounds: bounds, Objects: true, MaxBytes: rows.Room, Keep: func(row rawjson.Value) error {
		rows.Items = append(rows.Items, bytes.Clone(row))
		if rows.Size() > rows.Room {
			return memory.ErrFull
		}
		return nil
	}})
	if err != nil {
		return report.AdviseOnParameters(err)
	}
	changed, err := call.Meter.Measure() // This also makes the checks that would wait for the commit.
	if err != nil {
		return err
	}

	call.Rows = outcome.Affected
	return call.Fit(report.Room(call), func(room int) ([]byte, error) {
		// The changes may take up to half of the room from the rows.
		shown, preview, ending := rows.Within(room-len(changed.Members(room/2))), "", `"truncated":false`
		if statement.Columns != nil {
			preview = `,"rows":` + string(shown.Array())
		}
		if outcome.Exceeded != pg.NoCap || len(shown.Items) < outcome.Rows {
			ending = `"truncated":true,"hint":"Only the first rows are shown. To see others, put the write in a CTE and filter or aggregate it."`
		}
		return fmt.Appendf(nil, `{"rolled_back":true%s,"rows_affected":%d,%s,%s}`, preview, outcome.Affected, changed.Members(room-shown.Size()), ending), nil
	})
}
