package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
)

// maxNameSize is Postgres's own bound on a name, and one more for a tool's.
const maxNameSize = 64

// auditLog writes one line of JSON for each call. It holds no SQL, argument or error text: any of them can hold a secret.
type auditLog struct {
	log func(line string)
	// anonymous bounds the lines of calls that never logged in, which anyone can cause. No other line is dropped.
	anonymous *rate.Limiter
	dropped   atomic.Int64
}

func newAuditLog(log func(line string)) *auditLog {
	return &auditLog{log: log, anonymous: rate.NewLimiter(20, 200)}
}

func (a *auditLog) record(j *job, duration time.Duration, err error) {
	if j.LogCalls == "none" || j.LogCalls != "all" && err == nil || isRepeatedRefusal(err) {
		return
	}
	if j.session == nil && !a.anonymous.Allow() {
		a.dropped.Add(1)
		return
	}
	if dropped := a.dropped.Swap(0); dropped > 0 {
		a.log(fmt.Sprintf("mcp_endpoint: %d calls that did not log in were left out of the log", dropped))
	}
	rows, sqlstate := j.call.Rows, "null"
	if err != nil {
		rows = 0
	}
	if code := pg.Code(err); code != "" {
		sqlstate = asciiJSON(code)
	}
	a.log(fmt.Sprintf(`mcp_endpoint call: {"role":%s,"database":%s,"client":%s,"tool":%s,"duration_ms":%.3f,"rows":%d,"outcome":"%s","sqlstate":%s}`,
		asciiJSON(j.caller.Role), asciiJSON(j.caller.Database), asciiJSON(j.caller.Address), asciiJSON(j.name),
		duration.Seconds()*1000, rows, outcome(err), sqlstate))
}

func outcome(err error) string {
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, pg.ErrOutcomeUnknown):
		return "unknown"
	case timedOut:
		return "timeout"
	case errors.Is(err, cancels.ErrCancelled), errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, pg.ErrBusy), errors.Is(err, memory.ErrBusy):
		return "busy"
	case errors.Is(err, pg.ErrLoginRefused), errors.Is(err, errNoCredentials), errors.Is(err, errTooManyFailures):
		return "login_refused"
	}
	return "error"
}

// asciiJSON quotes a name in plain ASCII, which reads the same in a log of any encoding.
func asciiJSON(name string) string {
	// jsonb cannot hold a NUL, and one such line would fail a query over the whole log.
	return rawjson.ASCII(rawjson.AppendString(nil, strings.ReplaceAll(shortened(name), "\x00", "?")))
}

func shortened(name string) string {
	if len(name) <= maxNameSize {
		return name
	}
	return name[:maxNameSize] + "..."
}
