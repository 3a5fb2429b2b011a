package diagnostics

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	maxStatements  = 50
	maxSuggestions = 10
	// shownStatements and statementBytes bound the statements that are quoted for an index, or as skipped.
	shownStatements = 5
	statementBytes  = 300
)

var suggestIndexes = tools.Tool{
	Name:        "suggest_indexes",
	Description: "Find the few indexes worth building. Builds nothing.",
	Params:      []tools.Param{{Name: "sql", Kind: tools.String, Array: true, Description: "Default: the costliest statements"}},
	Effect:      tools.Reads,
	TakesSQL:    true,
	ListedIf:    hasExtension("hypopg"),
	Run:         runSuggestIndexes,
}

type suggestion struct {
	SQL            string   `json:"sql"`
	EstimatedBytes *int64   `json:"estimated_bytes"`
	CostBefore     float64  `json:"cost_before"`
	CostAfter      float64  `json:"cost_after"`
	Statements     []string `json:"statements"`
	StatementCount int      `json:"statement_count"`
}

type skipped struct {
	Statement string `json:"statement"`
	Reason    string `json:"reason"`
}

func runSuggestIndexes(call *tools.Call) error {
	schema, err := hypopgSchema(call)
	if err != nil {
		return err
	}
	given := call.Args.Strings("sql")
	statements, note, err := workload(call, given)
	if err != nil {
		return err
	}

	call.Conn.Queue("SET LOCAL lock_timeout = '2s'")
	search := indexSearch{call: call, hypopg: schema, looked: map[string]bool{}}
	unplanned := report.NewList(call)
	unplanned.Room, unplanned.MaxText = shownStatements*statementBytes, statementBytes
	for i, next := range statements {
		err := call.Conn.Try(func() error { return search.add(next, i) })
		reported, refused := errors.AsType[*pg.Error](err)
		switch {
		case err == nil:
		case len(given) > 0:
			return inContext(err, "sql[%d]", i)
		case refused && reported.SeverityUnlocalized == "ERROR":
			unplanned.AddValue(skipped{next.text, reported.Message})
		default:
			return err
		}
	}
	kept, err := search.run()
	if err != nil {
		return err
	}

	list := report.NewList(call)
	list.MaxText = math.MaxInt
	for _, index := range kept[:min(len(kept), maxSuggestions)] {
		list.AddValue(search.suggestionOf(index))
	}
	list.Total = len(kept)
	return report.Write(call, func(room int) any {
		left := unplanned.Within(room / 3)
		shown := list.Within(room - left.Size())
		ending := shown.Ending("Build them and ask again.", "")
		if len(kept) == 0 {
			ending.Hint = "No new B-tree index would halve the cost of a statement that was planned. Other kinds were not tried."
		}
		if search.untried != nil {
			ending.Hint = strings.TrimSpace(ending.Hint + " Those in untried fit a filter that no B-tree serves, but their gain cannot be estimated.")
		}
		return struct {
			Indexes      []json.RawMessage `json:"indexes"`
			Untried      []string          `json:"untried,omitempty"`
			Planned      int               `json:"planned_count"`
			SkippedCount int               `json:"skipped_count,omitempty"`
			Skipped      []json.RawMessage `json:"skipped,omitempty"`
			Note         string            `json:"note,omitempty"`
			report.Ending
		}{shown.Items, search.untried, len(search.statements), left.Total, left.Items, note, ending}
	})
}

// workload is the given statements or, without any, the costliest ones.
func workload(call *tools.Call, given []string) (statements []*statement, note string, err error) {
	if len(given) > maxStatements {
		return nil, "", fmt.Errorf("argument 'sql' takes at most %d statements", maxStatements)
	}
	for _, sql := range given {
		statements = append(statements, &statement{text: sql, calls: 1})
	}
	if len(given) > 0 {
		return statements, "", nil
	}
	// Aside gives the caller's search path back, which the statements need.
	err = call.Conn.Aside(func() (err error) {
		note, err = eachRecorded(call, "total_time", func(recorded recording) {
			if len(statements) < maxStatements {
				calls, _ := recorded.Calls.Float64()
				statements = append(statements, &statement{text: recorded.Query, calls: calls})
			}
		})
		return err
	})
	if missing, ours := errors.AsType[*fault.Error](err); ours && missing.Code == "" {
		err = missing.WithHint("%s Or pass the statements in sql.", missing.Hint)
	}
	return statements, note, err
}

func (s *indexSearch) suggestionOf(index *candidate) suggestion {
	made := suggestion{SQL: index.definition(), EstimatedBytes: index.EstimatedBytes}
	helped := s.usersOf(index)
	slices.SortStableFunc(helped, func(a, b *statement) int { return cmp.Compare(b.saving(), a.saving()) })
	for _, statement := range helped {
		made.CostBefore, made.CostAfter = made.CostBefore+statement.first.Cost, made.CostAfter+statement.plan.Cost
		if made.StatementCount++; made.StatementCount <= shownStatements {
			words := strings.Fields(report.Shorten(statement.text, maxQueryText))
			made.Statements = append(made.Statements, report.Shorten(strings.Join(words, " "), statementBytes))
		}
	}
	made.CostBefore, made.CostAfter = math.Round(made.CostBefore*100)/100, math.Round(made.CostAfter*100)/100
	return made
}
