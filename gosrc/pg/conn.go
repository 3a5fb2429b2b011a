// Package pg logs in to Postgres, runs a call's statements, and commits or abandons them.
//
// Statements go out with Flush and never with Sync, which would commit. Only Commit sends that,
// so a call that fails anywhere before it has changed nothing.
package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/pgjson"
)

const maxNoticesSize = 4 << 10

// Conn is a connection on loan to one call, whose context interrupts all that it does.
type Conn struct {
	*backend
	ctx     context.Context
	unwatch func() bool

	types          pgjson.Types
	lookedUpTypes  bool
	notices        strings.Builder
	droppedNotices int

	// queued counts the statements whose results nobody reads.
	queued int
	// running is true from a request until its last answer, and uncommitted from then until a Sync.
	running, uncommitted bool
	inBlock              bool
	// answered is set by the first sign of life in this call.
	answered bool
	// spoiled connections take no more statements; tainted ones only serve no later call.
	spoiled, tainted bool
	resetting        bool

	// mu orders an interruption against the start of a commit and the end of the loan.
	mu                   sync.Mutex
	committing, released bool
}

// backend is the part of a connection that outlives a call when connections are reused.
type backend struct {
	wire
	pool        *Pool
	options     *Options
	handle      *pgconn.PgConn
	key         key
	application string
	expires     time.Time
	expiry      *time.Timer
	reused      bool
	vetted      bool
	exited      chan struct{}
	stopOnce    sync.Once
	// last is the unnamed statement, if it may run again.
	last parsedQuery
	// syncs counts the ReadyForQuery messages still due.
	syncs int
}

// Notices returns what Postgres raised below the level of an error, one to a line, up to a bound.
func (c *Conn) Notices() string {
	if c.droppedNotices > 0 {
		return fmt.Sprintf("%s(%d more left out)", c.notices.String(), c.droppedNotices)
	}
	return strings.TrimSuffix(c.notices.String(), "\n")
}

// Notice adds a line to Notices.
func (c *Conn) Notice(line string) {
	room := maxNoticesSize - c.notices.Len()
	if room <= 0 {
		c.droppedNotices++
		return
	}
	if len(line) > room {
		line = line[:room] + "..."
	}
	c.notices.WriteString(line + "\n")
}

// Taint keeps the connection from serving a later call. It is for state that DISCARD ALL does not clear.
func (c *Conn) Taint() { c.tainted = true }

// WasStale reports whether this is a reused connection that proved useless before any of the call had run on it.
func (c *Conn) WasStale() bool { return c.reused && c.spoiled && !c.answered && c.ctx.Err() == nil }

// send writes what is queued and asks for the answers without committing.
func (c *Conn) send() error {
	c.queue(&pgproto3.Flush{})
	c.uncommitted = true
	return c.write()
}

func (c *Conn) write() error {
	if c.spoiled || c.running {
		return errAbandoned
	}
	if c.ctx.Err() != nil {
		return c.lose(nil)
	}
	c.running = true
	if err := c.flush(); err != nil {
		return c.lose(err)
	}
	return nil
}

func (c *Conn) queueSync() {
	c.queue(&pgproto3.Sync{})
	c.syncs++
	c.uncommitted = false
}

// next moves to the next message that concerns the current statement. An error from Postgres ends the statement.
func (c *Conn) next() (kind byte, err error) {
	for {
		if kind, err = c.header(); err != nil {
			return 0, c.lose(err)
		}
		switch {
		case kind == errorResponse:
			return 0, c.fail()
		case kind == noticeResponse:
			notice, err := c.report()
			if err != nil {
				return 0, c.lose(err)
			}
			c.Notice(explained(notice.Severity+": "+notice.Message, notice.Detail, notice.Hint))
		case c.queued > 0 && kind != readyForQuery:
			if kind == commandComplete {
				c.queued--
			}
		case kind == readyForQuery:
			c.syncs--
			return kind, nil
		default:
			c.answered = true
			return kind, nil
		}
	}
}

// fail reads the error that Postgres sent and makes the connection ready for another statement.
func (c *Conn) fail() error {
	report, err := c.report()
	if err != nil {
		return c.lose(err)
	}
	reported := &Error{*pgconn.ErrorResponseToPgError(report)}
	// With a Sync still on its way, the statements behind it are running, and another Sync would commit them.
	if reported.isFatal() || c.syncs > 0 {
		c.spoiled = true
		return reported
	}
	c.answered, c.running, c.queued = true, false, 0
	c.queueSync()
	if c.write() == nil {
		_ = c.awaitReady(0) // The first error is the one to report; a second has spoiled the connection.
	}
	return reported
}

// awaitReady reads until only the given number of ReadyForQuery messages are due.
func (c *Conn) awaitReady(due int) error {
	for c.syncs > due {
		if _, err := c.next(); err != nil {
			return err
		}
	}
	c.running = due > 0
	return nil
}

func (c *Conn) lose(err error) error {
	c.spoiled = true
	return lostError(c.ctx, err)
}

// Begin opens a transaction block, in which a statement cannot commit by itself. It costs no round trip.
func (c *Conn) Begin(readOnly bool) {
	if readOnly {
		c.Queue("BEGIN READ ONLY")
	} else {
		c.Queue("BEGIN")
	}
	c.inBlock = true
}

// EndLookups ends the implicit transaction of the endpoint's own statements so far, so that the next starts
// its own, as VACUUM or SET TRANSACTION must. It costs no round trip.
func (c *Conn) EndLookups() { c.queueSync() }

// Try runs step under a savepoint, so that the transaction block survives an error from Postgres.
func (c *Conn) Try(step func() error) error {
	c.Queue("SAVEPOINT attempt")
	err := step()
	if err != nil {
		c.Queue("ROLLBACK TO attempt")
	}
	c.Queue("RELEASE attempt")
	return err
}

// Commit makes the call's work durable. After any error but ErrOutcomeUnknown, it is not. Only Release may follow.
func (c *Conn) Commit() error {
	explicit := c.inBlock
	if explicit {
		// In a failed block COMMIT rolls back without an error. This statement has one.
		c.Queue("SAVEPOINT intact")
		c.Queue("COMMIT")
		c.inBlock = false
	}
	c.queueSync()
	due := 0
	if c.reusable() {
		c.queueReset()
		due = 1
	} else {
		// The backend then exits while the reply is written, and is out of the way of the next login.
		c.queue(&pgproto3.Terminate{})
	}

	c.mu.Lock()
	c.committing = c.ctx.Err() == nil
	c.mu.Unlock()
	if c.spoiled || c.running {
		return errAbandoned
	}
	if !c.committing {
		return c.lose(nil)
	}
	c.running = true
	err := c.flush()
	if err == nil {
		err = c.awaitReady(due)
	}
	c.spoiled = err != nil
	if explicit && c.queued == 0 {
		// COMMIT was acknowledged. A cancel that came during it can still raise an error afterwards.
		return nil
	}
	if reported, ok := errors.AsType[*Error](err); err == nil || ok && !reported.isFatal() {
		return err
	}
	return fmt.Errorf("%w\n%s", ErrOutcomeUnknown, err.Error())
}
