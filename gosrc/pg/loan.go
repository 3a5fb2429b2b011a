package pg

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// stage is how far a loan has come. It decides what the end of the call's context does.
type stage int

const (
	working stage = iota
	committing
	released
)

// Loan is a connection lent to one call. Only its holder can begin and commit.
type Loan struct {
	Conn
	unwatch func() bool
	mu      sync.Mutex
	stage   stage
}

// WasStale reports whether the call should start over, because none of it has run and something was out of date.
// A call that has sent nothing yet may have been refused by an outdated policy or tool, so the library is asked now.
func (l *Loan) WasStale() bool {
	if l.state == idle && slices.Contains(l.expected, admission) {
		l.queue(&pgproto3.Flush{})
		_ = l.writeAndDrain() // An error shows in the state.
	}
	return l.state == stale && l.ctx.Err() == nil
}

func (l *Loan) advance(to stage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stage = to
}

// interrupt runs when the call's context ends. A commit is cancelled but still awaited, since only
// Postgres's answer tells its outcome. Anything else is left at once, for Release to stop.
func (l *Loan) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.stage {
	case working:
		_ = l.socket.SetDeadline(time.Now()) // Fails only on a closed socket.
	case committing:
		go l.stop()
		_ = l.socket.SetDeadline(time.Now().Add(exitGrace))
	case released:
	}
}

// Release ends the loan. Whatever was not committed is rolled back, and a running statement is stopped.
func (l *Loan) Release() {
	l.freeLarge()
	running := l.state == busy || l.state == lost
	l.resetIfKilled(running) // Postgres logs the reset of an idle connection as a fault.
	resetting := false
	if l.state == idle && l.reusable() {
		resetting = l.startReset()
	}
	l.advance(released)
	uninterrupted := l.unwatch()
	if uninterrupted && resetting {
		l.pool.keep(l.backend)
		return
	}
	l.close(running)
	if running {
		go l.stop()
		select {
		case <-l.exited:
		case <-time.After(exitGrace):
		}
	}
}

// startReset sends the connection back to its state after login.
// The reply does not wait for that. The next call does, in finishReset, by when it is usually done.
func (l *Loan) startReset() (sent bool) {
	switch {
	case l.transaction == reset:
		return true
	case l.transaction != needsReset:
		l.queueReset()
	case l.stage != committing:
		return false
	default:
		// Commit has sent the reset. A Sync is safe only once Postgres has acknowledged that.
		err := l.drain()
		if err != nil {
			return false
		}
		l.queueSync()
	}
	return l.write() == nil
}

func (c *Conn) queueReset() {
	c.rollBack()
	if !c.watched || c.needsDiscard {
		c.queueDiscard()
	}
	c.queueSync()
}

func (c *Conn) queueDiscard() {
	c.control("DISCARD ALL")
	clear(c.kept)
	c.named, c.renamed, c.last.planned = 0, "", false
}

// awaitReset waits until a reset has succeeded. If it has failed, nothing more is sent.
func (c *Conn) awaitReset() error {
	c.transaction = needsReset
	err := c.drain()
	if err != nil {
		c.state = max(c.state, unusable)
	}
	c.transaction = none
	if c.state != idle {
		return errAbandoned
	}
	return nil
}

// finishReset makes sure that nothing is left of the last call, before anything of this one is sent.
func (l *Loan) finishReset() error {
	err := l.awaitReset()
	l.heard, l.notices = false, notices{}
	if err != nil {
		l.state = stale
		return cmp.Or(context.Cause(l.ctx), err)
	}
	return nil
}

// ClearCounters makes sure that the backend's counts of changed rows hold no earlier call's. Postgres clears them only while
// the backend is idle, and at most once a second unless it is forced to. Begin must follow.
//
// It cannot be done through a pooler, which would take the backend away at the Sync.
func (l *Loan) ClearCounters() (cleared bool, err error) {
	if l.pooled || !l.reused {
		return !l.pooled, nil
	}
	l.rollBack()
	l.control("SELECT /* mcp_endpoint */ pg_catalog.pg_stat_force_next_flush()")
	l.queueSync()
	err = l.writeAndDrain()
	return err == nil, err
}

// Screen has check see each statement of the caller's before Postgres does. Its error refuses the statement.
func (l *Loan) Screen(check func(sql string) error) { l.screen = check }
