package execute

import (
	"fmt"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/changes"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const maxStatements = 100

// Toolset is execute_transaction.
var Toolset = tools.Toolset{
	Name:  "transactions",
	Tools: []tools.Tool{transaction},
}

var transaction = tools.Tool{
	Name: "execute_transaction",
	Description: "For writes that must succeed together: run up to 100 SQL statements in order and commit all or none; send no BEGIN or COMMIT. " +
		"Returns each one's rows and rows_affected, and the changes to each table, cascades and triggers included.",
	Params: []tools.Param{
		{Name: "statements", Kind: tools.Object, Array: true, Required: true, Fields: []tools.Param{
			{Name: "sql", Kind: tools.String, Required: true},
			{Name: "expect_rows", Kind: tools.Integer, Description: "Fail unless it affects or returns just this many"},
		}},
		{Name: "dry_run", Kind: tools.Boolean, Description: "Roll back at the end"},
	},
	TakesSQL: true,
	Effect:   tools.Writes, InBlock: true, ReportsChanges: true,
	Show: showStatements, Run: runTransaction,
}

func showStatements(args tools.Args) string {
	var shown strings.Builder
	for i, statement := range args.Objects("statements") {
		fmt.Fprintf(&shown, "%d. %s\n", i+1, statement.SQL())
	}
	return shown.String()
}

func runTransaction(call *tools.Call) error {
	statements := call.Args.Objects("statements")
	if err := checkStatements(statements); err != nil {
		return err
	}
	call.RollBack = call.Args.Bool("dry_run", false)
	rowsLeft, start := call.Limits.MaxRows, `{"results":[{`
	for i, statement := range statements {
		if err := call.Write(start); err != nil {
			return err
		}
		outcome, err := runStatement(call, statement, rowsLeft)
		if err != nil {
			return fault.New("statement %d: %w", i+1, err)
		}
		rowsLeft, start = rowsLeft-outcome.Rows, ",{"
		call.Rows += outcome.Affected
	}

	if !call.RollBack {
		return endAfterCommit(call)
	}
	changed, err := call.Meter.Rehearse()
	if err != nil {
		return err
	}
	return writeEnding(call, changed)
}

func writeEnding(call *tools.Call, changed *changes.Summary) error {
	return call.Fit(call.Out.Len()+report.Room(call), func(room int) ([]byte, error) { return ending(changed, room, !call.RollBack), nil })
}

func ending(changed *changes.Summary, room int, committed bool) []byte {
	return fmt.Appendf(nil, `],%s,"committed":%t}`, changed.Members(room), committed)
}

// endAfterCommit leaves the ending until the deferred triggers have run, and makes sure that no cap can fail then.
func endAfterCommit(call *tools.Call) error {
	unknown := ending(new(changes.Summary), 0, true)
	call.AfterCommit = func(changed *changes.Summary) {
		err := writeEnding(call, changed)
		if err != nil {
			_, _ = call.Out.Write(unknown)
		}
	}
	return call.Out.Promise(unknown, report.Room(call))
}

// checkStatements refuses what it can before anything has run.
func checkStatements(statements []tools.Args) error {
	if len(statements) == 0 || len(statements) > maxStatements {
		return fmt.Errorf("argument 'statements' must hold 1 to %d statements, not %d", maxStatements, len(statements))
	}
	for i, statement := range statements {
		switch {
		case sqltext.IsTransactionControl(statement.String("sql")):
			return fault.New("statement %d: transaction control is not allowed, as this tool begins and commits by itself", i+1).
				WithHint("Leave it out. To roll back at the end, set dry_run.")
		case statement.Int("expect_rows", 0) < 0:
			return fmt.Errorf("statement %d: 'expect_rows' cannot be negative", i+1)
		}
	}
	return nil
}

// runStatement writes the members of one statement's result, and closes it.
func runStatement(call *tools.Call, given tools.Args, rowsLeft int) (outcome pg.Outcome, err error) {
	sql := given.String("sql")
	// Mark takes the transaction's snapshot. SET TRANSACTION must come before that, and so must a LOCK
	// that is meant to wait for other writers and then see their rows. Neither changes a table.
	if word, _ := sqltext.Keyword(sql); word != "SET" && word != "LOCK" {
		if err := call.Meter.Mark(); err != nil {
			return outcome, err
		}
	}
	statement, err := call.Conn.Describe(sql)
	if err != nil {
		return outcome, err
	}
	count := `"rows_affected":%d}`
	if statement.Columns != nil {
		count = "," + count
		if err := call.Write(`"rows":`); err != nil {
			return outcome, err
		}
	}
	outcome, err = call.WriteAllRows(statement, pg.Bounds{MaxRows: rowsLeft})
	outcome.Affected = max(outcome.Affected, int64(outcome.Rows)) // Postgres gives no count for SHOW or EXPLAIN.
	switch {
	case err != nil:
		return outcome, report.AdviseOnParameters(err)
	case given.Has("expect_rows") && given.String("expect_rows") != strconv.FormatInt(outcome.Affected, 10):
		return outcome, fmt.Errorf("rows_affected is %d, but expect_rows is %s", outcome.Affected, given.String("expect_rows"))
	}
	call.Conn.BetweenStatements()
	_, err = fmt.Fprintf(call.Out, count, outcome.Affected)
	return outcome, err
}
