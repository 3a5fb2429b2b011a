package diagnostics

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	defaultLongSeconds = 300
	// findingsPerCheck keeps one common ailment from hiding the others.
	findingsPerCheck = 10
	maxFindingText   = 1000
)

// Each check is a file that selects severity, weight, evidence and remedy, and may read the relations in scope.sql.
//
//go:embed health/*.sql
var healthFiles embed.FS

var severities = []string{"critical", "warning", "info"}

var databaseHealth = tools.Tool{
	Name: "database_health",
	Description: "Check locks, long transactions, connections, wraparound, dead rows, indexes, sequences and replication. " +
		"Returns problems, worst first, with remedies.",
	Params: []tools.Param{{Name: "long_seconds", Kind: tools.Integer, Description: "Age of a long transaction; default 300"}},
	Effect: tools.Reads,
	Run:    runDatabaseHealth,
}

type finding struct {
	Severity string `json:"severity"`
	Check    string `json:"check"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
}

// weighed is a finding with its rank among those of the same check.
type weighed struct {
	finding
	Weight float64
}

// examination gathers what the checks find.
type examination struct {
	call      *tools.Call
	findings  []finding
	total     int
	unchecked []string
}

func runDatabaseHealth(call *tools.Call) error {
	longSeconds, err := call.Args.Positive("long_seconds", defaultLongSeconds)
	if err != nil {
		return err
	}
	exam := examination{call: call, unchecked: []string{}}
	var sequenceBatches [][]any
	if err := exam.query(&exam.unchecked, healthSQL("unchecked")); err != nil {
		return err
	}
	if err := exam.query(&sequenceBatches, healthSQL("sequence_batches")); err != nil {
		return err
	}

	once := [][]any{nil}
	// Within a severity, findings keep this order.
	for _, check := range []struct {
		name string
		runs [][]any // The arguments of each run.
	}{
		{"wraparound", once},
		{"blocked_transaction", once},
		{"connection_use", once},
		{"sequence_near_end", sequenceBatches},
		{"stale_slot", once},
		{"replication_lag", once},
		{"long_transaction", [][]any{{longSeconds}}},
		{"invalid_index", once},
		{"dead_rows", once},
		{"duplicate_index", once},
		{"unindexed_foreign_key", once},
		{"unused_index", once},
	} {
		if err := exam.check(check.name, check.runs); err != nil {
			return err
		}
	}
	return exam.write()
}

func healthSQL(name string) string {
	text, err := healthFiles.ReadFile("health/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// query has a transaction of its own, so it gives up its locks afterwards and fails alone.
// It hardly waits for a lock: a pile-up is just when this tool is needed.
func (e *examination) query(dest any, sql string, args ...any) error {
	defer e.call.Conn.Restart()
	report.PinSettings(e.call)
	e.call.Conn.Queue("SET LOCAL lock_timeout = '500ms'")
	return e.call.Conn.QueryJSON(dest, "WITH "+healthSQL("scope")+sql, args...)
}

// check adds the worst findings of a check or, if Postgres refuses it, the reason.
func (e *examination) check(name string, runs [][]any) error {
	sql := fmt.Sprintf(`SELECT json_agg(worst) FROM (
		SELECT *, count(*) OVER () AS total FROM (%s) AS finding ORDER BY weight DESC, evidence LIMIT %d) AS worst`,
		healthSQL(name), findingsPerCheck)
	var worst []weighed
	for _, args := range runs {
		var rows []struct {
			weighed
			Total int
		}
		err := e.query(&rows, sql, args...)
		if reported, ok := errors.AsType[*pg.Error](err); ok && reported.SeverityUnlocalized == "ERROR" {
			e.unchecked = append(e.unchecked, fmt.Sprintf("%s: %.200s", name, reported.Message))
			break
		} else if err != nil {
			return err
		}
		for _, row := range rows {
			worst = append(worst, row.weighed)
		}
		if len(rows) > 0 {
			e.total += rows[0].Total
		}
	}
	slices.SortStableFunc(worst, func(a, b weighed) int { return cmp.Compare(b.Weight, a.Weight) })
	for _, found := range worst[:min(len(worst), findingsPerCheck)] {
		found.Check = name
		e.findings = append(e.findings, found.finding)
	}
	return nil
}

func (e *examination) write() error {
	slices.SortStableFunc(e.findings, func(a, b finding) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	})
	unchecked, list := report.NewList(e.call), report.NewList(e.call)
	for _, reason := range e.unchecked {
		unchecked.AddValue(reason)
	}
	list.MaxText = min(maxFindingText, list.Room/6)
	for _, found := range e.findings {
		list.AddValue(found)
	}
	list.Total = e.total
	return report.Write(e.call, func(room int) any {
		reasons := unchecked.Within(room / 2)
		shown := list.Within(room - reasons.Size())
		ending := cmp.Or(shown.Ending("They are the worst of each check; mend them and ask again.", ""), reasons.Ending("That applies to unchecked.", ""))
		return struct {
			Findings  []json.RawMessage `json:"findings"`
			Count     int               `json:"finding_count"`
			Unchecked []json.RawMessage `json:"unchecked"`
			report.Ending
		}{shown.Items, shown.Total, reasons.Items, ending}
	})
}
