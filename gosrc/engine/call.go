package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/catalog"
)

var errNoCredentials = errors.New("credentials are missing: send a Postgres role and its password as " +
	"\"Authorization: Basic <base64 of role:password>\", or the same base64 as a bearer token")

// callTool is the whole way of a tools/call.
func (e *Engine) callTool(ctx context.Context, current *setup, caller *Caller, request *mcp.Request) *mcp.Reply {
	job := e.newJob(current, caller, request, request.Tool)
	err := job.asCaller(ctx, func(call *tools.Call) (err error) {
		tool := job.builtin
		if tool == nil {
			tool, err = catalog.Find(call, request.Tool)
		}
		if err != nil {
			return err
		}
		if call.Args, err = tool.ReadArgs(request.Arguments); err != nil {
			return err
		}
		if tool.Effect != tools.Writes {
			call.Conn.Begin(tool.Effect == tools.Reads)
		}
		if tool.NeedsExtension {
			if err := call.RequireExtension("tool '" + tool.Name + "' is not available"); err != nil {
				return err
			}
		}
		if err := tool.Run(call); err != nil || tool.Effect != tools.Writes {
			return err
		}
		return call.Conn.Commit()
	})
	if err != nil {
		return request.Fail(err, job.notices)
	}
	return request.Result(job.call.Out, job.notices)
}

func (e *Engine) listTools(ctx context.Context, current *setup, caller *Caller, request *mcp.Request) *mcp.Reply {
	var listed []mcp.Tool
	err := e.newJob(current, caller, request, mcp.ListTools).asCaller(ctx, func(call *tools.Call) error {
		call.Conn.Begin(true)
		installed, err := call.HasExtension()
		if listed = current.listings(installed); err != nil || !installed {
			return err
		}
		defined, err := catalog.List(call)
		listed = append(listed, defined...)
		return err
	})
	if err != nil {
		return request.Fail(err, "")
	}
	return request.Tools(listed)
}

// job is a request that needs Postgres.
type job struct {
	*Engine
	*setup
	caller *Caller
	name   string
	// builtin is nil for tools/list and for a tool of the catalog.
	builtin *tools.Tool
	call    tools.Call
	notices string
	// loggedIn tells the audit log that the role is more than a claim.
	loggedIn bool
}

func (e *Engine) newJob(current *setup, caller *Caller, request *mcp.Request, name string) *job {
	return &job{
		Engine: e, setup: current, caller: caller, name: name, builtin: current.builtins[name],
		call: tools.Call{
			Database: caller.Database, Role: caller.Role, Limits: &current.Limits, Queries: &e.queries, Out: caller.Lease.Text(),
			Progress: func(done, total int64, message string) {
				if request.ProgressToken != nil {
					caller.Notify(request.Progress(done, total, message))
				}
			},
		},
	}
}

// asCaller runs work on a connection of the caller's, within the timeout, and audits the outcome.
func (j *job) asCaller(ctx context.Context, work func(*tools.Call) error) (err error) {
	started := time.Now()
	defer func() { j.audit.record(j, time.Since(started), err) }()
	if j.caller.Role == "" {
		return errNoCredentials
	}

	limit := timeoutError{setting: "call_timeout", after: j.CallTimeout}
	if j.builtin != nil && j.builtin.Imports {
		limit = timeoutError{setting: "import_timeout", after: j.ImportTimeout}
	}
	j.call.Context, j.call.Cancel = context.WithCancelCause(ctx)
	defer j.call.Cancel(nil)
	defer time.AfterFunc(limit.after, func() { j.call.Cancel(limit) }).Stop()

	for again := true; again; {
		again, err = j.attempt(work)
	}
	j.failures.note(j, err)
	return err
}

// attempt asks for another only if it was given a stale reused connection, so that nothing has run.
func (j *job) attempt(work func(*tools.Call) error) (again bool, err error) {
	if err := j.failures.check(j); err != nil {
		return false, err
	}
	pool := &j.pool
	if j.builtin != nil && j.builtin.Urgent {
		pool = &j.urgent
	}
	// Checked again after the wait for a slot, or a burst of guesses would all pass the first check.
	conn, err := pool.Acquire(j.call.Context, j.caller.Login, applicationName(j.name), j.caller.Lease,
		func() error { return j.failures.check(j) })
	if err != nil {
		return false, err
	}
	defer conn.Release()

	j.call.Conn, j.loggedIn = conn, true
	if err = work(&j.call); err != nil {
		// Before Release, which may wait: when memory is short, other calls need this now.
		j.call.Out.Reset()
	}
	j.notices = conn.Notices()
	return err != nil && conn.WasStale(), err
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

type timeoutError struct {
	setting string
	after   time.Duration
}

func (t timeoutError) Error() string {
	return fmt.Sprintf("the call was cancelled by its timeout of %s (edb.endpoints_mcp_%s)", t.after, t.setting)
}
