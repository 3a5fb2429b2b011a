package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
)

// auditLog writes one line of JSON for each call, and counts it.
type auditLog struct {
	log func(line string)
	// anonymous bounds the lines of calls that never logged in, which anyone can cause. No other line is dropped.
	anonymous *rate.Limiter
	dropped   atomic.Int64
	// statistics is nil in the program, which has no view to show them in.
	statistics *statistics
}

func newAuditLog(log func(line string)) *auditLog {
	return &auditLog{log: log, anonymous: rate.NewLimiter(20, 200)}
}

func (a *auditLog) record(j *job, duration time.Duration, err error) {
	if a.statistics != nil {
		a.statistics.count(j, duration, err)
	}
	if !wantsLine(j, err) {
		return
	}
	if j.session == nil && !a.anonymous.Allow() {
		a.dropped.Add(1)
		return
	}
	if dropped := a.dropped.Swap(0); dropped > 0 {
		a.log(fmt.Sprintf("mcp_endpoint: %d calls that did not log in were left out of the log", dropped))
	}
	a.log("mcp_endpoint call: " + lineOf(j, duration, err))
}

func wantsLine(j *job, err error) bool {
	switch {
	case j.LogCalls == "none" || isRepeatedRefusal(err):
		return false
	case err != nil || j.LogCalls == "all":
		return true
	}
	return j.LogCalls == "writes" && j.changed != nil && j.changed.Any()
}

func outcome(err error) string {
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, pg.ErrOutcomeUnknown):
		return "unknown"
	case errors.Is(err, errAsking):
		return "asked"
	case errors.Is(err, errDeclined), errors.Is(err, errDismissed):
		return "declined"
	case timedOut:
		return "timeout"
	case errors.Is(err, cancels.ErrCancelled), errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, pg.ErrBusy), errors.Is(err, memory.ErrBusy):
		return "busy"
	case errors.Is(err, pg.ErrLoginRefused):
		return "login_refused"
	}
	return "error"
}
