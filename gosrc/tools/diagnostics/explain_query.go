package diagnostics

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	syntaxError = "42601"
	// maxPlanLine keeps one condition, such as a long IN list, from crowding out the nodes below it.
	maxPlanLine = 4000
)

var (
	totalCost = regexp.MustCompile(`\(cost=[\d.]+\.\.([\d.]+) rows=\d+ width=\d+\)$`)
	errNoPlan = fault.New("this kind of statement has no plan").WithHint("Send a SELECT, INSERT, UPDATE, DELETE or MERGE, without EXPLAIN. For a materialized view, send its SELECT.")
)

var explainQuery = tools.Tool{
	Name:        "explain_query",
	Description: "Show a statement's plan and cost.",
	Params: []tools.Param{
		{Name: "sql", Kind: tools.String, Required: true, Description: "Without EXPLAIN. May have $1"},
		{Name: "analyze", Kind: tools.Boolean, Description: "Run it too, for real times"},
		{Name: "hypothetical_indexes", Kind: tools.String, Array: true, Description: "CREATE INDEX statements to try", ListedIf: hasExtension("hypopg")},
	},
	Effect:   tools.Reads,
	TakesSQL: true,
	Run:      runExplainQuery,
}

func runExplainQuery(call *tools.Call) error {
	analyze, indexes := call.Args.Bool("analyze", false), call.Args.Strings("hypothetical_indexes")
	if analyze && len(indexes) > 0 {
		return fault.New("a hypothetical index cannot be run").WithHint("Leave out analyze or hypothetical_indexes.")
	}
	statement, err := newSubject(call, call.Args.String("sql"), 0)
	switch {
	case err != nil:
		return err
	case analyze && statement.generic:
		return fault.New("a statement with parameters cannot be run").WithHint("Leave out analyze, or put typical values in place of $1 and the like.")
	case len(indexes) > 0:
		return compareIndexes(call, statement, indexes)
	}
	explained, err := explain(call, statement, analyze, func([]byte) {})
	if err != nil {
		return err
	}
	return report.Write(call, func(room int) any { return explained.within(room) })
}

// plan holds as many lines as a reply can.
type plan struct {
	lines   *report.List
	generic bool
	cost    json.Number
}

type shownPlan struct {
	Text      string `json:"plan"`
	LineCount int    `json:"line_count"`
	Generic   bool   `json:"generic,omitempty"`
	report.Ending
}

// explain reads a checked statement's plan. It shows every line to observe.
func explain(call *tools.Call, statement subject, analyze bool, observe func(line []byte)) (plan, error) {
	explained := plan{lines: report.NewList(call), generic: statement.generic}
	explained.lines.MaxText = min(maxPlanLine, report.Room(call)/4)
	// hypopg hides its indexes at any mention of ANALYZE, even "ANALYZE false".
	options := "COSTS"
	if analyze {
		options = "ANALYZE, BUFFERS"
	}
	err := statement.explain(call, options, func(line []byte) error {
		observe(line)
		if explained.lines.Total == 0 {
			if cost := totalCost.FindSubmatch(line); cost != nil {
				explained.cost = json.Number(cost[1])
			}
		}
		explained.lines.AddValue(string(line[:min(len(line), 2*maxPlanLine)]))
		return nil
	})
	return explained, adviseOnExplain(err)
}

func (p plan) within(room int) shownPlan {
	shown := p.lines.Within(room)
	lines := lists.Map(shown.Items, func(line json.RawMessage) string { return rawjson.Value(line).String() })
	ending := shown.Ending("For other lines, explain a part of the statement, or filter it to fewer partitions.", "Every node is shown.")
	return shownPlan{strings.Join(lines, "\n"), shown.Total, p.generic, ending}
}

func adviseOnExplain(err error) error {
	// The statement parsed by itself, so a syntax error comes from the EXPLAIN before it.
	if reported, ok := errors.AsType[*pg.Error](err); ok && reported.Code == syntaxError && reported.Position > 0 {
		return errNoPlan
	}
	return report.Advise(err, report.ReadOnlyTransaction,
		"Leave out analyze to see the plan of a write, or use dry_run to see its effect.")
}
