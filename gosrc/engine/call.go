package engine

import (
	"context"
	"errors"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/catalog"
)

func (j *job) callTool(ctx context.Context) *mcp.Reply {
	j.name, j.tool = j.request.Tool, j.builtins[j.request.Tool]
	err := j.perform(ctx,
		j.logIn, j.adoptPolicy, j.spend, j.authorize,
		j.resolve, j.authorizeResolved, j.readArguments, j.run, j.commit)
	if err != nil {
		return j.request.Fail(err, j.notices)
	}
	return j.request.Result(j.call.Out, j.notices)
}

// resolve finds the tool, in a read-only transaction if that takes a look-up.
func (j *job) resolve() (err error) {
	builtin := j.builtins[j.name]
	if builtin != nil && !builtin.NeedsExtension && !builtin.YieldsName {
		return nil
	}
	j.loan.Begin(pg.ReadOnly)
	if builtin == nil || builtin.YieldsName {
		j.tool, err = j.catalog.Find(&j.call, j.name)
		if builtin == nil || !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	if j.tool = builtin; builtin.NeedsExtension {
		return j.call.RequireExtension("tool '" + j.name + "' is not available")
	}
	return nil
}

func (j *job) readArguments() (err error) {
	j.call.Args, err = j.tool.ReadArgs(j.request.Arguments, j.caller.Lease)
	return err
}

func (j *job) run() error {
	if j.loan == nil {
		return j.tool.Run(&j.call)
	}
	// A read-only tool of the catalog goes on in the transaction that found it.
	if mode := j.tool.Mode(); mode != pg.ReadOnly || j.tool == j.builtins[j.name] {
		j.loan.Begin(mode)
	}
	if err := j.tool.Run(&j.call); err != nil {
		return err
	}
	return j.loan.Err()
}

// commit is the only place that commits. Any other tool's transaction is rolled back when its connection is released.
func (j *job) commit() error {
	if j.tool.Effect != tools.Writes {
		return nil
	}
	return j.loan.Commit()
}
