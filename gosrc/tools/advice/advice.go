// Package advice adds to the error of an agent's SQL what it takes to get the next call right.
// It runs only after a failure, and tells nothing that the schema tools would hide.
package advice

import (
	"cmp"
	"errors"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

const (
	invalidText       = "22P02"
	syntaxError       = "42601"
	ambiguousColumn   = "42702"
	undefinedColumn   = "42703"
	undefinedObject   = "42704"
	undefinedFunction = "42883"
	undefinedTable    = "42P01"
	undefinedSchema   = "3F000"
	groupingError     = "42803"
	permissionDenied  = "42501"
	queryCanceled     = "57014"
)

// failure is an error that Postgres reported for a statement of the caller's.
type failure struct {
	*pg.Error
	call *tools.Call
}

// OnError returns err with advice, if Postgres reported it. The call must have begun a new, read-only transaction.
// A look-up that fails only leaves its advice out.
func OnError(call *tools.Call, err error) error {
	reported, ok := errors.AsType[*pg.Error](err)
	if !ok {
		return err
	}
	advised, f := fault.Of(err), failure{reported, call}
	f.Hint = advised.Hint.Spell(call.Spell)
	if f.hintsAtHiddenColumn() {
		f.Hint = ""
	}
	if operator := f.operatorHint(); operator != "" {
		f.Hint = operator // Postgres's own is about casts, which would not help.
	}
	advised.Near = f.surroundings()
	advised.Hint = fault.Textf("%s", sentences(f.Hint, f.hint(), f.leftoverIndexes()))
	return &advised
}

// OnTimeout returns the error of a call that ran out of time with advice. Its connection is gone, so nothing is looked up.
func OnTimeout(call *tools.Call, err error) error {
	hint := timeoutHint(call)
	if buildsConcurrently(call.Args.String("sql")) {
		hint = "A build that is stopped can leave an invalid index. Drop what describe_table lists in invalid_indexes, " +
			"and build it from a session with no timeout."
	}
	return fault.New("%w", err).WithHint("%s", hint)
}

func (f failure) hint() string {
	switch {
	case f.Code == undefinedColumn:
		return f.columnHint()
	case f.Code == undefinedFunction && f.Routine == "ParseFuncOrColumn":
		return f.functionHint()
	case f.Hint != "":
		return ""
	case f.Code == ambiguousColumn:
		return f.ambiguityHint()
	case f.Code == groupingError:
		return f.groupingHint()
	case f.Code == permissionDenied:
		return f.grantHint()
	case f.Code == undefinedTable && f.Routine == "errorMissingRTE":
		return f.joinHint()
	case f.Code == undefinedTable:
		return f.nearest(f.culprit(), "SELECT relname, name FROM relation WHERE listed")
	case f.Code == undefinedObject && f.Routine == "typenameType":
		return f.nearest(f.culprit(), typeNamesSQL)
	case f.Code == undefinedSchema:
		wanted := f.culprit()
		return f.nearest(wanted[:min(len(wanted), 1)], "SELECT nspname, name FROM source WHERE usable")
	case f.Code == invalidText && f.Routine == "enum_in":
		return f.labelHint()
	case f.Code == syntaxError:
		return cmp.Or(f.topHint(), f.quoteHint())
	case f.Code == queryCanceled && strings.Contains(f.Message, "timeout") && !buildsConcurrently(f.Statement):
		return timeoutHint(f.call)
	}
	return ""
}

func timeoutHint(call *tools.Call) string {
	hint := "Narrow the statement with a filter or a LIMIT."
	if call.Offers("explain_query") {
		hint += " explain_query shows where its cost lies."
	}
	if call.Offers("materialize") {
		hint += " materialize has a longer timeout, and keeps a query's result as a table."
	}
	return hint
}

// buildsConcurrently reports whether sql is CREATE INDEX or REINDEX with CONCURRENTLY.
func buildsConcurrently(sql string) bool {
	if word, _ := sqltext.Keyword(sql); word != "CREATE" && word != "REINDEX" {
		return false
	}
	for _, token := range sqltext.Scan(sql) {
		if strings.EqualFold(token, "concurrently") {
			return true
		}
	}
	return false
}

func sentences(texts ...string) (joined string) {
	for _, text := range texts {
		joined = strings.TrimSpace(joined + " " + text)
	}
	return joined
}
