package engine

import (
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// auditLog writes one line of JSON for each call.
type auditLog struct {
	log func(line string)
	// bare, if set, takes the lines of calls in the place of log.
	bare func(line string)
	// anonymous bounds the lines of calls that never logged in, which anyone can cause. No other line is dropped.
	anonymous *rate.Limiter
	dropped   atomic.Int64
}

func newAuditLog(log func(line string)) *auditLog {
	return &auditLog{log: log, anonymous: rate.NewLimiter(20, 200)}
}

// AuditTo sends audit lines to a stream of their own, as bare JSON with the time. Call it before the first request.
func (e *Engine) AuditTo(write func(line string)) { e.audit.bare = write }

func (a *auditLog) write(call *record) {
	if !call.logged {
		return
	}
	if !call.realRole && !a.anonymous.Allow() {
		a.dropped.Add(1)
		return
	}
	dropped := a.dropped.Swap(0)
	if dropped > 0 {
		a.log(fmt.Sprintf("mcp_endpoint: %d calls that did not log in were left out of the log", dropped))
	}
	if a.bare == nil {
		a.log("mcp_endpoint call: " + lineOf(*call))
		return
	}
	call.Time = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	a.bare(lineOf(*call))
}
