package pg

import (
	"sync"
	"time"
)

// resetSQL takes a session back to its state after login.
const resetSQL = "DISCARD ALL"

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

// WasStale reports whether the call may start over on another connection, because none of it has run on this one.
func (l *Loan) WasStale() bool { return l.state == stale && l.ctx.Err() == nil }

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
	resetting := l.state == idle && l.reusable() && l.startReset()
	l.advance(released)
	if uninterrupted := l.unwatch(); uninterrupted && resetting {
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
func (l *Loan) startReset() bool {
	switch {
	case l.transaction != unsettled:
		l.rollBack()
		l.control(resetSQL)
	case l.stage != committing || l.drain() != nil:
		// Only the reset that Commit sent, once it is acknowledged, makes a Sync safe.
		return false
	}
	l.queueSync()
	return l.write() == nil
}

// finishReset makes sure that nothing is left of the last call, before anything of this one is sent.
func (l *Loan) finishReset() error {
	l.transaction = unsettled
	err := l.drain()
	if l.transaction, l.heard, l.notices = none, false, (notices{}); err != nil {
		l.state = stale
	}
	return err
}
