package advice

import (
	_ "embed"
	"errors"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

//go:embed blockers.sql
var blockersSQL string

const (
	blockingSQL = "WITH blocker AS (SELECT DISTINCT unnest(pg_blocking_pids($1)) AS pid) "
	holdingSQL  = `, blocker AS (
		SELECT DISTINCT coalesce(pid, 0) AS pid FROM pg_locks JOIN pg_database ON oid = database
		WHERE datname = current_database() AND relation IN (SELECT oid FROM named) AND mode ~ $3 AND pid IS DISTINCT FROM pg_backend_pid()) `
)

// MayEndLockWait reports whether Postgres ends a wait for a lock with such an error.
func MayEndLockWait(err error) bool {
	return pg.Code(err) == report.LockNotAvailable || pg.Code(err) == queryCanceled
}

// BlockersOf says who a backend is waiting for now, or is empty.
func BlockersOf(conn *pg.Conn, pid uint32) (blockers string, err error) {
	report.PinSettings(&tools.Call{Conn: conn})
	err = conn.QueryJSON(&blockers, blockingSQL+blockersSQL, pid)
	return blockers, err
}

// OnLockWait names the blockers that the call was seen to wait for. If none was, it names those who hold a lock that
// could have stopped its statement. The call must then have begun a new, read-only transaction.
func OnLockWait(call *tools.Call, err error, blockers string) error {
	advised, wording := fault.Of(err), "It waited for a lock behind %s."
	reported, _ := errors.AsType[*pg.Error](err)
	if blockers == "" && reported != nil {
		wording = "It may have waited for %s, with a lock on a table that it names."
		failure{reported, call}.lookUp(&blockers, holdingSQL+blockersSQL, blockingModes(reported))
	}
	if blockers == "" {
		return err
	}
	advised.Detail = fault.Textf(wording, blockers)
	keepsHint := advised.Code == report.LockNotAvailable && advised.Hint.Spell(nil) != "" || buildsConcurrently(call.Args.SQL())
	if !keepsHint {
		advised.Hint = fault.Textf("Try again when that transaction has ended. If it stays open, tell the user.")
	}
	return &advised
}

// blockingModes is a pattern for the modes that can have caused the error.
func blockingModes(reported *pg.Error) string {
	switch {
	case reported.Code == queryCanceled && !strings.Contains(reported.Where, " tuple "):
		return "AccessExclusive" // Only that one shows that the statement was not just slow.
	case sqltext.IsQueryOrDML(reported.Statement):
		return "^(?!AccessShare)"
	}
	return ""
}
