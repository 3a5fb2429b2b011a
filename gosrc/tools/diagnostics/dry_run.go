package diagnostics

import (
	"bytes"
	"fmt"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const previewRows = 20

var dryRun = tools.Tool{
	Name: "dry_run",
	Description: "Run one write, check its constraints, then roll it back. Returns the first rows of RETURNING, " +
		"rows_affected, and the changes to each table, with cascades and triggers; for DDL, its locks and what it breaks. It takes the write's locks and advances sequences.",
	Params:   []tools.Param{{Name: "sql", Kind: tools.String, Required: true}},
	TakesSQL: true,
	Effect:   tools.RollsBack, ReportsChanges: true,
	Run: runDryRun,
}

func runDryRun(call *tools.Call) error {
	sql := call.Args.String("sql")
	var probes []probe
	var err error
	if !sqltext.IsQueryOrDML(sql) {
		probes, err = workingProbes(call)
	}
	if err != nil {
		return err
	}
	statement, err := call.Conn.Describe(sql)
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
	changed, err := call.Meter.Rehearse() // This also makes the checks that would wait for the commit.
	if err != nil {
		return err
	}
	held, err := call.Meter.Locks()
	if err != nil {
		return err
	}
	locks, breaks := report.NewList(call), report.NewList(call)
	for _, lock := range held {
		locks.AddValue(lock)
	}
	if changed.SchemaChanged {
		breaks = listBroken(call, probes)
	}

	call.Rows = outcome.Affected
	return call.Fit(report.Room(call), func(room int) ([]byte, error) {
		effects := ""
		if changed.SchemaChanged || len(held) > 0 {
			effects = listMember("locks", locks, room/4) + listMember("breaks", breaks, room/4)
		}
		room -= len(effects)
		// The changes may take up to half of the room from the rows.
		shown, preview, ending := rows.Within(room-len(changed.Members(room/2))), "", `"truncated":false`
		if statement.Columns != nil {
			preview = `,"rows":` + string(shown.Array())
		}
		if outcome.Exceeded != pg.NoCap || len(shown.Items) < outcome.Rows {
			ending = `"truncated":true,"hint":"Only the first rows are shown. To see others, put the write in a CTE and filter or aggregate it."`
		}
		return fmt.Appendf(nil, `{"rolled_back":true%s,"rows_affected":%d,%s%s,%s}`,
			preview, outcome.Affected, changed.Members(room-shown.Size()), effects, ending), nil
	})
}

// listMember is a list as a further member of an object. If it is cut to fit the room, another member says by how much.
func listMember(key string, list *report.List, room int) string {
	shown := list.Within(room)
	member := fmt.Sprintf(`,%q:%s`, key, shown.Array())
	if left := shown.Total - len(shown.Items); left > 0 {
		member += fmt.Sprintf(`,"%s_left_out":%d`, key, left)
	}
	return member
}
