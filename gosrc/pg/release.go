package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// cancelGrace is how long a backend has to obey a cancel before it is terminated.
	cancelGrace = time.Second
	// exitGrace is how long a caller waits for a stopped backend. Its slot stays taken however long that takes.
	exitGrace = 3 * time.Second
)

// interrupt runs when the call's context ends. A commit is cancelled but still awaited, since only
// Postgres's answer tells its outcome. Anything else is left at once, for Release to stop.
func (c *Conn) interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.released {
		return
	}
	deadline := time.Now()
	if c.committing {
		go c.stop()
		deadline = deadline.Add(exitGrace)
	}
	_ = c.socket.SetDeadline(deadline) // Fails only on a closed socket.
}

// Release ends the loan. Whatever was not committed is rolled back, and a running statement is stopped.
func (c *Conn) Release() {
	c.freeLarge()
	resetting := c.startReset()
	c.mu.Lock()
	c.released = true
	c.mu.Unlock()
	if uninterrupted := c.unwatch(); uninterrupted && resetting {
		c.pool.keep(c.backend)
		return
	}
	c.close(c.running)
	if c.running {
		go c.stop()
		select {
		case <-c.exited:
		case <-time.After(exitGrace):
		}
	}
}

func (c *Conn) reusable() bool {
	return !c.spoiled && !c.tainted && time.Now().Before(c.expires)
}

// queueReset avoids the simple protocol, which would drop the unnamed statement.
func (c *Conn) queueReset() {
	c.queueInternal("DISCARD ALL", nil)
	c.queueSync()
	c.resetting = true
}

// startReset sends the connection back to its state after login, if that is wanted and safe.
// The reply does not wait for that. The next call does, in finishReset, by when it is usually done.
func (c *Conn) startReset() bool {
	if c.resetting {
		return !c.spoiled
	}
	if !c.reusable() || c.running || c.uncommitted && !c.inBlock {
		return false
	}
	if c.inBlock {
		c.Queue("ROLLBACK")
	}
	c.queueSync()
	c.queueReset()
	return c.write() == nil
}

// finishReset makes sure that nothing is left of the last call, before anything of this one is sent.
func (c *Conn) finishReset() error {
	err := c.awaitReady(0)
	c.answered, c.spoiled, c.droppedNotices = false, err != nil, 0
	c.notices.Reset()
	return err
}

// close hangs up, which rolls back. The slot is freed once the backend has gone, so that the count is true.
func (b *backend) close(midStatement bool) {
	go func() {
		b.hangUp(midStatement)
		b.awaitExit()
		close(b.exited)
		b.pool.free(b.key.role)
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
		_ = b.handle.CancelRequest(grace) // If this fails, so does the wait below.
		select {
		case <-b.exited:
			return
		case <-grace.Done():
		}
		select {
		case <-b.exited: // Both were ready.
		default:
			ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
			defer cancel()
			_ = b.options.Server.terminate(ctx, b.handle.PID()) // Nothing stronger is safe: SIGKILL restarts the cluster.
		}
	})
}
