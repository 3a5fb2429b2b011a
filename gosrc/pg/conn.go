// Package pg logs in to Postgres, runs a call's statements, and commits or abandons them.
//
// A tool holds a Conn, which runs statements and cannot end a transaction. The engine holds the Loan around it,
// which can. docs/architecture.md draws the states of both.
package pg

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/pgjson"
)

// state says what a connection can do next.
type state int

const (
	// idle takes a statement.
	idle state = iota
	// busy has sent a statement whose answer is not read to its end.
	busy
	// unusable runs nothing, and can only be hung up.
	unusable
	// lost may be running anything. Its backend must be stopped.
	lost
	// stale means that the connection, or something remembered, proved out of date before any of this call had run.
	stale
)

// reply is something that Postgres owes. They come in the order in which they were asked for.
type reply int

const (
	// acknowledgement ends a statement whose result nobody reads.
	acknowledgement reply = iota
	// admission is the library's confirmation that a reused connection is up to date. Nothing of the call runs without it.
	admission
	// answer is all the messages of the statement that the call waits for.
	answer
	// readiness is the ReadyForQuery that follows a Sync.
	readiness
)

// Conn runs one call's statements. The call's context interrupts all that it does.
type Conn struct {
	*backend
	notices
	ctx         context.Context
	state       state
	transaction transaction
	mode        Mode
	savepoints  int
	// keepingPlans is set while the call's queries keep their plans.
	keepingPlans bool
	// needsDiscard is set by an error or a transaction that may write. Otherwise the library's ROLLBACK leaves nothing behind.
	needsDiscard bool
	// ran is set once a statement of the caller's has been sent. From then on the call never starts over.
	ran bool
	// commitsEarly is set once one has been sent that can commit by itself.
	commitsEarly bool
	// heard is set by Postgres's first message in this call.
	heard bool
	types pgjson.Types
	// screen, if set, may refuse a statement of the caller's before it is sent.
	screen func(sql string) error
	// callerSQL is the statement that was sent last, if it was the caller's.
	callerSQL string
}

// Taint keeps the connection from serving a later call. It is for state that DISCARD ALL does not clear.
func (c *Conn) Taint() { c.expires = time.Time{} }

// ask sends what is queued, whose last statement the call then waits for.
// It ends with Flush: a Sync would commit a statement that is outside a block.
func (c *Conn) ask() error {
	c.abandonUnlessOpen()
	c.expected = append(c.expected, answer)
	c.queue(&pgproto3.Flush{})
	return c.write()
}

// askAndReset is ask for the last statement of a read-only call. The rollback comes before the Sync.
func (c *Conn) askAndReset() error {
	c.abandonUnlessOpen()
	c.expected = append(c.expected, answer)
	c.queueReset()
	c.transaction = reset
	return c.write()
}

func (c *Conn) write() error {
	if err := c.start(); err != nil {
		return err
	}
	if err := c.flush(); err != nil {
		return c.loseUnheard(lostError(c.ctx, err))
	}
	return nil
}

// start is the last check before anything is sent.
func (c *Conn) start() error {
	if c.state != idle {
		return errAbandoned
	}
	if c.ctx.Err() != nil {
		return c.lose(nil)
	}
	c.state = busy
	return nil
}

// await reads the awaited answer up to a message of one of the kinds. An error from Postgres ends that answer.
// A row is left unread, for the caller to see its size first.
func (c *Conn) await(kinds ...byte) (kind byte, body []byte, err error) {
	for !slices.Contains(kinds, kind) {
		kind, err = c.receive()
		if err != nil {
			return 0, nil, err
		}
	}
	if kind != dataRow {
		body, err = c.readBody()
	}
	return kind, body, err
}

// readBody returns the current message's body. If that fails, the connection is lost.
func (c *Conn) readBody() ([]byte, error) {
	body, err := c.body()
	if err != nil {
		return nil, c.lose(err)
	}
	return body, nil
}

// answered marks the end of the awaited answer.
func (c *Conn) answered() { c.expected, c.state = c.expected[1:], idle }

// drain reads until Postgres owes nothing. No answer may be among what it owes.
func (c *Conn) drain() error {
	for len(c.expected) > 0 {
		if _, err := c.receive(); err != nil {
			return err
		}
	}
	c.state = idle
	return nil
}

func (c *Conn) writeAndDrain() error {
	err := c.write()
	if err != nil {
		return err
	}
	return c.drain()
}

// receive reads one message. It handles any that is not part of an answer itself, and then returns the kind skipped.
func (c *Conn) receive() (kind byte, err error) {
	if kind, err = c.header(); err != nil {
		return 0, c.lose(err)
	}
	if kind == errorResponse {
		return 0, c.fail()
	}
	c.heard = true
	switch due := c.expected[0]; {
	case kind == noticeResponse:
		if err := c.readNotice(); err != nil {
			return 0, c.lose(err)
		}
	case kind == readyForQuery:
		return skipped, c.readReadiness()
	case due == answer:
		return kind, nil
	case due == acknowledgement && kind == commandComplete, due == admission && kind == parseComplete:
		c.expected = c.expected[1:]
	}
	return skipped, nil
}

// fail reads the error that Postgres sent. Where that is safe, it makes the connection ready for another statement.
func (c *Conn) fail() error {
	report, err := c.report()
	if err != nil {
		return c.lose(err)
	}
	reported := &Error{PgError: *pgconn.ErrorResponseToPgError(report), Statement: c.callerSQL}
	if reported.isFatal() {
		return c.loseUnheard(reported)
	}
	// Postgres now skips everything up to a Sync.
	refused, synced := slices.Contains(c.expected, admission), slices.Contains(c.expected, readiness)
	c.heard, c.state, c.expected = true, idle, nil
	c.keepingPlans, c.needsDiscard = false, true
	switch {
	case refused:
		c.state = stale
	case c.transaction == needsReset || c.pooled && c.transaction == implicit:
		c.state = unusable
	case synced:
		c.expected = append(c.expected, readiness)
		_ = c.drain() // The first error is the one to report. A second leaves the connection lost.
	default:
		c.queueSync()
		_ = c.writeAndDrain()
	}
	return reported
}

func (c *Conn) queueSync() {
	c.queue(&pgproto3.Sync{})
	c.expected = append(c.expected, readiness)
}

// readReadiness takes the state of the transaction from Postgres. A Sync follows only an error or a reset,
// so a transaction that is still alive means that the two sides disagree.
func (c *Conn) readReadiness() error {
	status, err := c.body()
	switch {
	case err != nil:
		return c.lose(err)
	case c.expected[0] != readiness || string(status) == "T":
		return c.lose(errors.New("it was out of step"))
	case string(status) == "E":
		c.transaction = failedBlock
	default:
		c.transaction = none
	}
	c.expected = c.expected[1:]
	return nil
}

func (c *Conn) lose(err error) error {
	c.state = lost
	return lostError(c.ctx, err)
}

// loseUnheard is for a failed write or a fatal error. Coming before any other message, either proves that nothing ran.
// A socket that just closes proves nothing, because Postgres buffers its acknowledgements.
func (c *Conn) loseUnheard(err error) error {
	c.state = lost
	if c.reused && !c.heard {
		c.state = stale
	}
	return err
}
