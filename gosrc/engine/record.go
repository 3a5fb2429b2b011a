package engine

import (
	"context"
	"errors"
	"time"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

const outcomeOK, outcomeAsked = "ok", "asked"

// record is a finished call, for the log and the statistics. Its JSON is the audit line, in which nil means unknown.
// It never holds an error's text, which can quote any value in the database.
type record struct {
	Time          string       `json:"time,omitempty"`
	Role          string       `json:"role"`
	Database      string       `json:"database"`
	Client        string       `json:"client"`
	Tool          string       `json:"tool"`
	Duration      milliseconds `json:"duration_ms"`
	Rows          int64        `json:"rows"`
	FileBytes     int64        `json:"file_bytes,omitempty"`
	Outcome       string       `json:"outcome"`
	SQLState      nullable     `json:"sqlstate"`
	PID           *uint32      `json:"pid"`
	RowsChanged   *int64       `json:"rows_changed"`
	SchemaChanged *bool        `json:"schema_changed"`
	Subject       nullable     `json:"subject"`
	TraceID       nullable     `json:"trace_id"`
	Tables        []string     `json:"tables"`
	SQL           string       `json:"sql,omitempty"`
	Arguments     string       `json:"arguments,omitempty"`

	bytes int
	// isCall is false for a listing.
	isCall bool
	// Without realRole or realTool, that name is only what the caller has claimed.
	realRole, realTool bool
	// logged means that the caller's policy wants an audit line.
	logged bool
}

func (j *job) record(err error) *record {
	repeated := isRepeatedRefusal(err)
	made := &record{
		Role: j.call.Role, Database: j.caller.Database, Client: j.caller.Address, Subject: nullable(j.caller.Subject), Tool: j.name,
		Duration: milliseconds(time.Since(j.started)), Outcome: outcomeOf(err), SQLState: nullable(pg.Code(err)),
		isCall: j.request.Method == mcp.CallTool, realRole: j.session != nil || repeated, realTool: j.tool != nil, logged: !repeated && j.wantsLine(err),
	}
	if err == nil {
		made.Rows, made.bytes = j.call.Rows, j.call.Out.Len()
	}
	if err == nil && j.call.File != nil {
		made.FileBytes = j.call.File.Content().Size()
	}
	made.RowsChanged, made.SchemaChanged = j.whatWasChanged(err)
	if j.call.Conn != nil && j.session != nil {
		made.PID = &j.session.PID
	}
	if made.logged && made.SchemaChanged != nil {
		made.Tables = loggableTables(j.changed)
	}
	if made.logged {
		made.TraceID = nullable(j.request.TraceID())
	}
	if made.logged && j.LogSQL && j.session != nil {
		made.SQL, made.Arguments = j.whatWasAsked()
	}
	return made
}

func (j *job) wantsLine(err error) bool {
	if err != nil || j.LogCalls == "all" {
		return j.LogCalls != "none"
	}
	return j.LogCalls == "writes" && j.changed != nil && j.changed.Any()
}

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return outcomeOK
	case errors.Is(err, pg.ErrOutcomeUnknown):
		return "unknown"
	case errors.Is(err, errAsking):
		return outcomeAsked
	case errors.Is(err, errDeclined), errors.Is(err, errDismissed):
		return "declined"
	case errors.Is(err, errTimeout):
		return "timeout"
	case errors.Is(err, cancels.ErrCancelled), errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, pg.ErrBusy), errors.Is(err, memory.ErrBusy), errors.Is(err, downloads.ErrBusy):
		return "busy"
	case errors.Is(err, pg.ErrLoginRefused):
		return "login_refused"
	}
	return "error"
}

// whatWasChanged returns nil for what it does not know. An error proves nothing, as a procedure can commit as it goes.
func (j *job) whatWasChanged(err error) (rows *int64, schema *bool) {
	switch changed := j.changed; {
	case err == nil && (j.tool == nil || !j.commits()):
		return new(int64), new(bool)
	case err != nil && !errors.Is(err, pg.ErrOutcomeUnknown), changed == nil, !changed.Counted:
		return nil, nil
	case changed.HasUncounted():
		return nil, &changed.SchemaChanged
	default:
		return new(changed.Rows()), &changed.SchemaChanged
	}
}

// whatWasAsked returns the SQL that a built-in tool was given, or else the arguments as JSON text.
func (j *job) whatWasAsked() (sql, arguments string) {
	if sql := j.call.Args.SQL(); sql != "" && j.builtins[j.name] != nil {
		return sql, ""
	}
	return "", tools.Loggable(j.request.Arguments, maxLoggedText)
}
