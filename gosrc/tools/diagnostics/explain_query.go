package diagnostics

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	syntaxError = "42601"
	// maxPlanLine keeps one condition, such as a long IN list, from crowding out the nodes below it.
	maxPlanLine = 4000
)

var totalCost = regexp.MustCompile(`\(cost=[\d.]+\.\.([\d.]+) rows=\d+ width=\d+\)$`)

var explainQuery = tools.Tool{
	Name: "explain_query",
	Description: "Show a statement's plan without running it. With hypothetical_indexes, compare its cost before and after " +
		"indexes that are never built. Read-only and always rolled back.",
	Params: []tools.Param{
		{Name: "sql", Kind: tools.String, Required: true, Description: "One statement, without EXPLAIN"},
		{Name: "analyze", Kind: tools.Boolean, Description: "Run it too, for real times and row counts"},
		{Name: "hypothetical_indexes", Kind: tools.String, Array: true, Description: "Each like: CREATE INDEX ON t (a, b)"},
	},
	Effect: tools.Reads,
	Run:    runExplainQuery,
}

func runExplainQuery(call *tools.Call) error {
	sql, analyze, indexes := call.Args.String("sql"), call.Args.Bool("analyze", false), call.Args.Strings("hypothetical_indexes")
	if analyze && len(indexes) > 0 {
		return errors.New("a hypothetical index cannot be run\nHINT: Leave out analyze or hypothetical_indexes.")
	}
	if _, err := call.Conn.Check(sql); err != nil {
		return err
	}
	if len(indexes) > 0 {
		return compareIndexes(call, sql, indexes)
	}
	explained, err := explain(call, sql, analyze, report.Room(call), func([]byte) {})
	if err != nil {
		return err
	}
	return call.WriteJSON(explained)
}

type plan struct {
	Text      string `json:"plan"`
	LineCount int    `json:"line_count"`
	report.Ending
	cost json.Number
}

// explain keeps as much of a checked statement's plan as fits in room. It shows every line to observe.
func explain(call *tools.Call, sql string, analyze bool, room int, observe func(line []byte)) (plan, error) {
	var explained plan
	var text, encoded []byte
	// With a list of options in place, the grammar lets sql add none of its own.
	// hypopg hides its indexes at any mention of ANALYZE, even "ANALYZE false".
	statement := "EXPLAIN (COSTS) " + sql
	if analyze {
		statement = "EXPLAIN (ANALYZE, BUFFERS) " + sql
	}
	_, err := call.Conn.Each(func(row [][]byte) error {
		line := row[0]
		observe(line)
		if len(line) > maxPlanLine {
			line = append(bytes.ToValidUTF8(line[:maxPlanLine], nil), "…"...)
			explained.Ending = report.Ending{Truncated: true, Hint: "Lines that end in … are cut; every node is shown."}
		}
		if explained.LineCount++; explained.LineCount > 1 {
			line = append([]byte("\n"), line...)
		} else if cost := totalCost.FindSubmatch(line); cost != nil {
			explained.cost = json.Number(cost[1])
		}
		encoded = pgjson.AppendString(encoded[:0], string(line))
		if room -= len(encoded); room >= 0 {
			text = append(text, line...)
		}
		return nil
	}, statement)
	if explained.Text = string(text); room < 0 {
		explained.Ending = report.Ending{Truncated: true, Hint: "The plan is cut. Explain a part of the statement, or filter it to fewer partitions."}
	}
	return explained, adviseOnExplain(err)
}

func adviseOnExplain(err error) error {
	// The statement parsed by itself, so a syntax error comes from the EXPLAIN before it.
	if reported, ok := errors.AsType[*pg.Error](err); ok && reported.Code == syntaxError && reported.Position > 0 {
		return errors.New("this kind of statement has no plan\nHINT: Send a SELECT, INSERT, UPDATE, DELETE or MERGE, without EXPLAIN.")
	}
	return report.Advise(report.AdviseOnParameters(err), report.ReadOnlyTransaction,
		"Leave out analyze to see the plan of a write, or use dry_run to see its effect.")
}
