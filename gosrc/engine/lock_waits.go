package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools/advice"
	"mcp_endpoint/gosrc/tools/report"
)

// Postgres says who blocks a backend only while it waits, and only to another session. So a second login of the
// caller's role looks, at the moments when a timeout may be about to end a wait.

const (
	// lookTime is how long a look may take. The last one starts that long before the call's timeout.
	lookTime = 500 * time.Millisecond
	// minLookInterval keeps a short lock timeout from causing a stream of logins.
	minLookInterval = 200 * time.Millisecond
)

// lockWatch bounds and explains the waits of a job for locks.
type lockWatch struct {
	*job
	lastLook *time.Timer
	// limit is the lock_timeout of a call that has a schema change.
	limit time.Duration
	// seen is the blockers that the latest look has found, in words.
	seen atomic.Value
}

func (w *lockWatch) stop() {
	if w.lastLook != nil {
		w.lastLook.Stop()
	}
}

// start is the stage that follows the beginning of the tool's transaction.
func (w *lockWatch) start() error {
	if w.loan == nil {
		return nil
	}
	w.stop() // That of an earlier attempt.
	w.limit = 0
	w.seen.Store("")
	timeout, _ := w.timeout()
	ctx, pid := w.call.Context, w.loan.PID
	w.lastLook = time.AfterFunc(max(timeout/2, timeout-lookTime)-time.Since(w.started), func() { w.look(ctx, pid) })
	w.loan.Screen(w.screen)
	if w.tool.InBlock && !w.tool.TakesSQL { // Such a tool makes and drops tables by itself.
		return w.limitLockWaits()
	}
	return nil
}

// screen sees each statement of the caller's before it is sent.
func (w *lockWatch) screen(sql string) error {
	err := w.refusePlainDDL(sql)
	if err != nil || sqltext.IsQueryOrDML(sql) || sqltext.IsConcurrent(sql) {
		return err
	}
	return w.limitLockWaits()
}

// limitLockWaits keeps the rest of the call from waiting long for any lock, since others queue up behind it.
func (w *lockWatch) limitLockWaits() error {
	if w.DDLLockTimeout == 0 {
		return nil
	}
	limit, err := w.loan.LimitLockWaits(w.DDLLockTimeout)
	if err == nil && w.limit == 0 {
		w.limit = limit
		ctx, pid := w.call.Context, w.loan.PID
		go every(ctx, max(limit*2/3, minLookInterval), func() { w.look(ctx, pid) })
	}
	return err
}

// look only adds to an error's text, so it drops its own errors.
func (w *lockWatch) look(ctx context.Context, pid uint32) {
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	lease := w.Memory.Lease()
	defer lease.Close()
	loan, err := w.urgent.Acquire(ctx, w.caller.Login, applicationName("lock watch"), lease, func() error { return nil })
	if err != nil {
		return
	}
	defer loan.Release()
	loan.Begin(pg.ReadOnly)
	blockers, err := advice.BlockersOf(&loan.Conn, pid)
	if err == nil {
		w.seen.Store(blockers)
	}
}

// explaining wraps a stage, so that after a timeout its error says who it was waiting for.
func (w *lockWatch) explaining(step stage) stage {
	return func() error {
		err := step()
		mayHaveWaited := errors.Is(err, errTimeout) || advice.MayEndLockWait(err)
		if !mayHaveWaited || w.loan == nil || w.loan.WasStale() {
			return err
		}
		if w.limit > 0 && w.limit == w.DDLLockTimeout {
			err = report.Advise(err, report.LockNotAvailable, fmt.Sprintf("A schema change gives up after %s (%s), since others would queue up behind it. "+
				"Try again later, and tell the user if the lock stays.", w.limit, w.spell("ddl_lock_timeout")))
		}
		blockers, _ := w.seen.Load().(string)
		w.loan.Begin(pg.ReadOnly)
		return advice.OnLockWait(&w.call, err, blockers)
	}
}
