package diagnostics

import (
	"fmt"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const previewRows = 20

var dryRun = tools.Tool{
	Name: "dry_run",
	Description: "Run one write, check its constraints, then roll it back. Returns the first rows of RETURNING, and " +
		"rows_affected, which leaves out cascades, triggers, TRUNCATE and DROP. It takes the write's locks and advances sequences.",
	Params: []tools.Param{{Name: "sql", Kind: tools.String, Required: true}},
	Effect: tools.RollsBack,
	Run:    runDryRun,
}

func runDryRun(call *tools.Call) error {
	statement, err := call.Conn.Describe(call.Args.String("sql"))
	if err != nil {
		return err
	}
	start := `{"rolled_back":true`
	if statement.Columns != nil {
		start += `,"rows":`
	}
	if _, err := call.Out.Write([]byte(start)); err != nil {
		return err
	}
	layout := pg.Layout{Objects: true, MaxRows: min(previewRows, call.Limits.MaxRows), MaxBytes: report.Room(call), Finish: true}
	outcome, err := statement.Run(call.Out, layout)
	if err != nil {
		return report.AdviseOnParameters(err)
	}
	// This makes the checks that would wait for the commit.
	if _, err := call.Conn.Exec("SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
		return err
	}

	call.Rows = outcome.Affected
	ending := `"truncated":false`
	if outcome.Exceeded != pg.NoCap {
		ending = `"truncated":true,"hint":"Only the first rows are shown. To see others, put the write in a CTE and filter or aggregate it."`
	}
	_, err = fmt.Fprintf(call.Out, `,"rows_affected":%d,%s}`, outcome.Affected, ending)
	return err
}
