package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/changes"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/tools"
)

var (
	errPanic   = errors.New("the call failed on an internal error of mcp_endpoint; the server's log says where")
	errTimeout = errors.New("the call was cancelled by its timeout")
)

// job is one request on its way to a reply.
type job struct {
	*Engine
	*setup
	// Calls holds the server's policy until the stage adoptPolicy, and the caller's from then on.
	settings.Calls
	caller  *Caller
	request *mcp.Request
	// name is the tool's, or else the method's.
	name string
	// tool starts as the built-in of that name, if any. Otherwise the stage resolve finds it.
	tool *tools.Tool
	call tools.Call
	// session is nil until Postgres has accepted the caller's credentials.
	session *pg.Session
	loan    *pg.Loan
	notices string
	started time.Time
	// timer ends the call at its timeout.
	timer *time.Timer
	// rated is set once the job has counted against the rate.
	rated bool
	// meansToWrite is set once the arguments of a tool that writes have been accepted.
	meansToWrite bool
	// commitsEarly is set once a statement has been sent that an error may not roll back whole.
	commitsEarly bool
	// changed is what the guard has let through to the commit, if it was measured.
	changed      *changes.Summary
	confirmation confirmation
	soFar        progressSoFar
}

// stage is one step of a job. An error ends the job, and rolls back what the stages before it did.
type stage func() error

// perform runs the stages within the timeout, and records the outcome.
func (j *job) perform(ctx context.Context, stages ...stage) (err error) {
	j.started = time.Now()
	j.call = tools.Call{
		Database: j.caller.Database, Role: j.caller.Role, Subject: j.caller.Subject,
		Queries: &j.queries, Out: j.caller.Lease.Text(), Progress: j.progress,
		Limits: &j.Calls, Offers: j.offers, Spell: j.spell, Downloads: j.caller.Downloads,
	}
	j.call.Context, j.call.Cancel = context.WithCancelCause(ctx)
	defer j.call.Cancel(nil)
	j.applyLimits()
	defer func() { j.timer.Stop() }()

	for again := true; again; {
		err = j.attempt(stages)
		again = j.release(err)
	}
	j.guesses.Note(j.claimant(), j.LoginFailuresPerMinute, err)
	finished := j.record(err)
	for _, observe := range j.observers {
		observe(finished)
	}
	pauseAfterRepeatedRefusal(ctx, err)
	return err
}

// attempt makes a panic in any stage an error of this job alone.
func (j *job) attempt(stages []stage) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			// The value is left out, as it could hold the caller's data.
			j.audit.log(fmt.Sprintf("mcp_endpoint: a call ended in a panic of type %T\n%s", recovered, debug.Stack()))
			err = errPanic
		}
	}()
	for _, step := range stages {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// logIn borrows a connection that is logged in as the caller.
func (j *job) logIn() (err error) {
	if j.caller.Refusal != nil {
		return j.caller.Refusal
	}
	// admit runs again after the wait for a slot. Otherwise a burst of guesses would all pass before the first had failed.
	admit := func() error {
		err := j.guesses.Check(j.claimant(), j.LoginFailuresPerMinute)
		if err != nil || j.rated || !j.isRated() {
			return err
		}
		return j.rates.recall(j.caller)
	}
	if err := admit(); err != nil {
		return err
	}
	pool := &j.pool
	if j.tool != nil && j.tool.Urgent {
		if session, vouched := pool.Vouch(j.caller.Login); vouched {
			j.session, j.call.Role = &session, session.Role
			return nil
		}
		pool = &j.urgent
	}
	j.loan, err = pool.Acquire(j.call.Context, j.caller.Login, applicationName(j.name), j.caller.Lease, admit)
	if err != nil {
		return err
	}
	j.call.Conn, j.session, j.call.Role = &j.loan.Conn, &j.loan.Session, j.loan.Role
	return nil
}

func (j *job) claimant() auth.Claimant { return auth.ClaimantOf(j.caller.Login, j.caller.Address) }

// release gives the connection back. If that was stale, nothing has run, and it asks for another attempt.
func (j *job) release(err error) (again bool) {
	loan := j.loan
	if loan == nil {
		return false
	}
	again = loan.WasStale()
	if err != nil || again {
		j.call.Out.Reset() // Before Release, which may wait: when memory is short, other calls need this now.
		j.call.File.Discard()
	}
	j.notices, j.loan = loan.Notices(), nil
	j.commitsEarly = j.commitsEarly || loan.CommitsEarly()
	loan.Release()
	return again
}

// applicationName keeps only what a real tool's name can hold: the name is the caller's, and unchecked so far.
func applicationName(tool string) string {
	name := []byte("mcp_endpoint: " + tool[:min(len(tool), 49)])
	for i, b := range name {
		if b < ' ' || b > '~' {
			name[i] = '?'
		}
	}
	return string(name)
}
