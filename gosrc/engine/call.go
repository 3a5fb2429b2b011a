package engine

import (
	"context"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/catalog"
)

func (j *job) callTool(ctx context.Context) *mcp.Reply {
	j.name, j.tool = j.request.Tool, j.builtins[j.request.Tool]
	stopHeartbeat := j.startHeartbeat()
	defer stopHeartbeat()
	locks := &lockWatch{job: j}
	defer locks.stop()
	reply, err := j.performConfirmed(ctx,
		j.logIn, j.adoptPolicy, j.countCall, j.authorize,
		j.resolve, j.authorizeEffect, j.readArguments, j.readConfirmation,
		j.begin, locks.start, locks.explaining(j.run), locks.explaining(j.guard), locks.explaining(j.commit))
	switch {
	case reply != nil:
		return reply
	case err != nil:
		return j.fail(err)
	}
	return j.request.Result(j.call.Out, j.notices).WithImage(j.call.Image)
}

// resolve finds the tool, in a read-only transaction if that takes a look-up. A built-in hides a stored tool of its name.
func (j *job) resolve() (err error) {
	builtin := j.builtins[j.name]
	if builtin != nil && !builtin.NeedsExtension {
		return nil
	}
	j.loan.Begin(pg.ReadOnly)
	if builtin != nil {
		return j.call.RequireExtension("tool '" + j.name + "' is not available")
	}
	j.tool, err = catalog.Find(&j.call, j.name)
	return err
}

func (j *job) readArguments() (err error) {
	j.call.Args, err = j.tool.ReadArgs(j.request.Arguments, j.caller.Lease)
	j.meansToWrite = err == nil && j.tool.Effect == tools.Writes
	return err
}

func (j *job) run() error {
	if j.loan == nil {
		return j.tool.Run(&j.call)
	}
	err := j.tool.Run(&j.call)
	if err != nil {
		return j.advise(err)
	}
	return j.loan.Err()
}

// commit is the only place that commits. Any other tool's transaction is rolled back when its connection is released.
func (j *job) commit() error {
	switch {
	case !j.commits():
		return nil
	case j.call.Meter == nil:
		return j.loan.Commit()
	}
	return j.commitWithin(j.bound())
}

func (j *job) commits() bool { return j.tool.Effect == tools.Writes && !j.call.RollBack }
