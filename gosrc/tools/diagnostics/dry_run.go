package diagnostics

import (
	"fmt"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	previewRows = 20
	// endingBytes is how much of the reply's frame may go to what follows the rows.
	endingBytes = 400
)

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
	changed, err := call.Meter.Measure() // This also makes the checks that would wait for the commit.
	if err != nil {
		return err
	}

	call.Rows = outcome.Affected
	ending := `"truncated":false`
	if outcome.Exceeded != pg.NoCap {
		ending = `"truncated":true,"hint":"Only the first rows are shown. To see others, put the write in a CTE and filter or aggregate it."`
	}
	affected := fmt.Sprintf(`,"rows_affected":%d,`, outcome.Affected)
	room := report.Room(call) + endingBytes - call.Out.Len() - len(affected) - len(ending) - len(",}")
	_, err = fmt.Fprintf(call.Out, "%s%s,%s}", affected, changed.Members(room), ending)
	return err
}
