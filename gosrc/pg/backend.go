package pg

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// cancelGrace is how long a backend has to obey a cancel before it is terminated.
	cancelGrace = time.Second
	// exitGrace is how long a caller waits for a stopped backend. Its slot stays taken however long that takes.
	exitGrace = 3 * time.Second
)

// backend is the part of a connection that outlives a call when connections are reused.
type backend struct {
	wire
	Session
	identity
	// Memo lets the engine keep what it derives from Session for the connection's later calls.
	Memo any
	// expected is what Postgres owes for the messages sent or queued so far.
	expected []reply
	pool     *Pool
	options  *Options
	handle   *pgconn.PgConn
	key      key
	// application is the name that the session logged in with.
	application string
	expires     time.Time
	idleTimer   *time.Timer
	reused      bool
	exited      chan struct{}
	stopOnce    sync.Once
	// last is the unnamed statement, if it may run again, and kept has the named ones by their SQL.
	last parsedQuery
	kept map[string]parsedQuery
	// named counts the names given out since the last full reset.
	named int
	// watched means that the library refuses a call once the login is out of date. See extension/reuse.c.
	watched    bool
	remembered map[string]any
	// renamed is the name that a later call has given the session, until the next full reset.
	renamed string
}

// Session is what Postgres said at the login. Nothing that the caller runs changes it.
type Session struct {
	// Role is the session's, which a pooler may know by a longer name.
	Role string
	PID  uint32
	// Reported holds the settings that Postgres reports, by their full names.
	Reported map[string]string
	// Warnings tell of settings of the role or the database that Postgres could not apply.
	Warnings []string
	// Standing is nil where the library has reported the whole policy. A change to it shows only at a new login.
	Standing *Standing
}

func (b *backend) reusable() bool { return time.Now().Before(b.expires) }

// close hangs up, which rolls back. The slot is freed only once the backend has exited, so the pool never has more backends than slots.
func (b *backend) close(midStatement bool) {
	go func() {
		b.hangUp(midStatement)
		b.awaitExit()
		if b.pooled && midStatement {
			b.terminate() // Only the pooler has hung up so far.
		}
		close(b.exited)
		b.pool.forget(b)
	}()
}

func (b *backend) hangUp(midStatement bool) {
	_ = b.socket.SetDeadline(time.Time{})
	b.unsent, b.encodeErr = b.unsent[:0], nil
	if midStatement {
		b.queue(&pgproto3.CopyFail{Message: "the call has ended"}) // Ignored outside COPY.
	}
	b.queue(&pgproto3.Terminate{})
	_ = b.socket.SetWriteDeadline(time.Now().Add(cancelGrace))
	_ = b.flush() // A backend that does not read this is stopped.
}

// stop cancels the backend's statement and, since a statement can catch that, terminates the backend if it stays.
func (b *backend) stop() {
	b.stopOnce.Do(func() {
		grace, cancel := context.WithTimeout(context.Background(), cancelGrace)
		defer cancel()
		if !b.pooled {
			_ = b.handle.CancelRequest(grace) // If this fails, so does the wait below.
		}
		select {
		case <-b.exited:
			return
		case <-grace.Done():
		}
		select {
		case <-b.exited: // It has exited just as the time ran out.
		default:
			b.terminate()
		}
	})
}

// terminate is the last resort, so its errors are dropped. Nothing stronger is safe: SIGKILL restarts the cluster.
func (b *backend) terminate() {
	if !b.options.Server.local {
		ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
		defer cancel()
		_ = b.terminateByLogin(ctx)
	} else if process, err := os.FindProcess(int(b.PID)); err == nil { // The socket is still open, so the pid is still its own.
		_ = process.Signal(syscall.SIGTERM)
		_ = process.Release()
	}
}
