package pg

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/sqltext"
)

// transaction is the state that the session will be in once all that is queued has run.
type transaction int

const (
	// none refuses statements: nothing has begun, or it has ended.
	none transaction = iota
	// implicit is the transaction that Postgres opens around a lone statement.
	implicit
	// block lasts from BEGIN to COMMIT or ROLLBACK.
	block
	// failedBlock is a block after an error. It refuses statements.
	failedBlock
	// needsReset follows a possible commit of the caller's settings. No Sync may be sent before a reset. See savepoint.
	needsReset
	// reset follows a read-only call's last statement, when the rollback and the reset have been sent along with it.
	reset
)

// Mode is the kind of transaction to begin.
type Mode int

const (
	// Implicit is for one statement. As in psql, that may be VACUUM, or a procedure that commits as it goes.
	Implicit Mode = iota
	// ReadWrite is a block, in which no statement can commit by itself.
	ReadWrite
	// ReadOnly is a block that refuses writes.
	ReadOnly
)

// Begin opens a transaction, and rolls back any that is open. It costs no round trip.
func (l *Loan) Begin(mode Mode) { l.begin(mode) }

func (c *Conn) begin(mode Mode) {
	if c.transaction == reset {
		_ = c.awaitReset() // The next statement reports it.
	}
	c.rollBack()
	if mode != ReadOnly {
		c.keepingPlans, c.needsDiscard = false, true
	}
	c.transaction, c.mode = block, mode
	switch mode {
	case Implicit:
		c.transaction = implicit
	case ReadWrite:
		c.control("BEGIN")
	case ReadOnly:
		c.control("BEGIN READ ONLY")
	}
}

// noteStatement precedes each statement of the caller's. Outside a block, some commit before their end.
func (c *Conn) noteStatement(sql string) {
	if c.transaction != implicit {
		return
	}
	if sqltext.CanCommit(sql) {
		c.transaction = needsReset
	}
	c.commitsEarly = c.commitsEarly || sqltext.CommitsEarly(sql)
}

// controlTags are how Postgres reports transaction control.
var controlTags = []string{
	"BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "PREPARE TRANSACTION", "COMMIT PREPARED", "ROLLBACK PREPARED",
}

// checkCommand ends the call if Postgres says that a statement was transaction control, whatever its text seemed to be.
// Nothing more is sent, since it would run outside the transaction that the engine guards.
func (c *Conn) checkCommand(tag string) error {
	if !slices.Contains(controlTags, tag) {
		return nil
	}
	c.state, c.commitsEarly = unusable, true
	return ErrTransactionControl
}

// CommitsEarly reports whether the call has sent a statement whose work can be durable without Commit.
func (l *Loan) CommitsEarly() bool { return l.commitsEarly }

// Restart ends a read-only transaction, failed or not, and begins another. That gives up all its locks.
// In any other mode it could lose a write, so it ends the call.
func (c *Conn) Restart() {
	if c.mode != ReadOnly {
		c.state = max(c.state, unusable)
	}
	c.begin(ReadOnly)
}

func (c *Conn) rollBack() {
	if c.transaction != none {
		c.EnterBlock()
		c.control("ROLLBACK")
	}
	c.transaction = none
}

// EnterBlock turns an implicit transaction into a block, so that it takes savepoints, and COMMIT and ROLLBACK draw no warning.
func (c *Conn) EnterBlock() {
	if c.mode == Implicit && c.transaction != none {
		c.mode = ReadWrite
		c.control("BEGIN")
	}
}

// control queues a statement that only this package may send.
func (c *Conn) control(sql string) {
	c.queueInternal(sql, nil)
	c.expected = append(c.expected, acknowledgement)
}

// Err reports a transaction that an error has ended, even if the tool has kept quiet about that error.
func (l *Loan) Err() error {
	if l.transaction == reset && l.state <= busy {
		return nil
	}
	return l.checkOpen()
}

func (c *Conn) checkOpen() error {
	if c.transaction == none || c.transaction == failedBlock || c.transaction == reset || c.state > busy {
		return errAbandoned
	}
	return nil
}

// abandonUnlessOpen keeps a tool's statement from ever being sent when it has no transaction to run in.
func (c *Conn) abandonUnlessOpen() {
	if c.checkOpen() != nil {
		c.state = max(c.state, unusable)
	}
}

// Commit makes the call's work durable. After any error but ErrOutcomeUnknown, it is not. Only Release may follow.
//
// It waits for the answer to COMMIT, and not for that to a Sync. An error that precedes that answer is certainly
// a rollback, while one that precedes ReadyForQuery can have come after the commit.
func (l *Loan) Commit() error { return l.commit("") }

// CommitAndFetch is Commit, and then reads the one value of a cursor WITH HOLD. It is empty if that fails: the commit stands.
func (l *Loan) CommitAndFetch(cursor string) (value string, err error) {
	err = l.commit(cursor)
	if err != nil {
		return "", err
	}
	l.state = busy
	_, _ = l.readRows(func() error {
		body, err := l.readBody()
		if err == nil {
			value = string(bytes.Join(splitRow(nil, body), nil))
		}
		return err
	})
	return value, nil
}

func (l *Loan) commit(cursor string) error {
	if err := l.checkOpen(); err != nil {
		return err
	}
	l.EnterBlock()
	l.queueInternal("COMMIT", nil)
	l.expected = append(l.expected, answer)
	l.transaction = needsReset
	if cursor != "" {
		l.control("BEGIN") // DISCARD ALL must be the first statement of its transaction.
		l.queueInternal("FETCH "+cursor, nil)
		l.expected = append(l.expected, answer)
		l.control("ROLLBACK")
	}
	reusable := l.reusable()
	if reusable {
		l.queueDiscard()
	}
	l.queue(&pgproto3.Flush{})
	if !reusable && !l.pooled {
		// The backend then exits while the reply is written, and is out of the way of the next login.
		// A pooler would hang up at once, and drop the answer.
		l.queue(&pgproto3.Terminate{})
	}

	l.advance(committing)
	err := l.start()
	if err != nil {
		return err
	}
	err = l.flush()
	if err == nil {
		_, _, err = l.await(commandComplete)
	}
	if err == nil {
		l.answered()
	}
	if reported, ok := errors.AsType[*Error](err); err == nil || ok && !reported.isFatal() {
		return err
	}
	unknown := fault.Of(ErrOutcomeUnknown)
	unknown.Detail = fault.Of(err).Message
	return &unknown
}

// Try runs step under a savepoint, so that the block survives an error from Postgres.
func (c *Conn) Try(step func() error) error { return c.underSavepoint(step, false) }

// Aside is like Try, and also undoes a step that succeeds: its settings, its locks and its writes.
// Such a step is our own work, which JIT would only slow down.
func (c *Conn) Aside(step func() error) error {
	return c.underSavepoint(func() error {
		c.Queue("SET LOCAL jit = off")
		return step()
	}, true)
}

func (c *Conn) underSavepoint(step func() error, undo bool) error {
	if err := c.checkOpen(); err != nil {
		return err
	}
	c.savepoints++
	name := "step_" + strconv.Itoa(c.savepoints)
	c.savepoint(name)
	err := step()
	if c.transaction == none {
		return err // It was not a block, so there is no savepoint to go back to.
	}
	if err != nil || undo {
		c.control("ROLLBACK TO " + name)
		if c.transaction == failedBlock {
			c.transaction = block
		}
	}
	c.control("RELEASE " + name)
	if c.converts() {
		c.RestoreEncoding() // A rollback has brought back the savepoint's.
	}
	c.savepoints--
	return err
}

// savepoint sets one that it is safe to fall back to.
//
// At a Sync, Postgres reports the settings that have changed. If it cannot put one into the client's encoding, it
// repeats that error forever and ignores every signal. So a Sync is sent only when the caller's settings have been
// rolled back or reset, or when nothing is converted. An error under a savepoint leaves the settings from before it
// in force, so the savepoint is set in an encoding that needs no conversion.
func (c *Conn) savepoint(name string) {
	if !c.converts() {
		c.RestoreEncoding()
		c.control("SAVEPOINT " + name)
		return
	}
	c.control("SET client_encoding = 'SQL_ASCII'")
	c.control("SAVEPOINT " + name)
	c.RestoreEncoding()
}

// converts reports whether Postgres converts or checks the text that it sends us, which can fail.
func (c *Conn) converts() bool { return c.Reported["server_encoding"] != "UTF8" }

// RestoreEncoding undoes a change of client_encoding by the caller's SQL, at no round trip.
func (c *Conn) RestoreEncoding() { c.control("SET client_encoding = 'UTF8'") }

// MayHaveCommitted reports whether a procedure or a DO block has run outside a transaction block.
func (c *Conn) MayHaveCommitted() bool { return c.transaction == needsReset }

// BetweenStatements keeps what one statement of the caller's has done from garbling the next one's text or result.
func (c *Conn) BetweenStatements() {
	c.RestoreEncoding()
	c.types = pgjson.Types{}
}
