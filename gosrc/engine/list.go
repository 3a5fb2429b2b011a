package engine

import (
	"context"
	"slices"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools/catalog"
)

func (j *job) listTools(ctx context.Context) *mcp.Reply {
	var listed []mcp.Tool
	j.name = mcp.ListTools
	err := j.perform(ctx, j.logIn, j.adoptPolicy, func() (err error) {
		listed, err = j.offered()
		return err
	})
	if err != nil {
		return j.fail(err)
	}
	return j.request.Tools(listed)
}

// offered returns the built-in tools that work in the caller's database and then the catalog's, as far as its policy has them.
func (j *job) offered() (defined []mcp.Tool, err error) {
	j.loan.Begin(pg.ReadOnly)
	installed, err := j.call.HasExtension()
	if installed {
		defined, err = catalog.List(&j.call, j.caller.Lease)
	}
	builtins := slices.DeleteFunc(slices.Clone(j.listed), func(listing mcp.Tool) bool {
		tool := j.builtins[listing.Name]
		return !j.offers(tool.Name) || tool.NeedsExtension && !installed
	})
	defined = slices.DeleteFunc(defined, func(own mcp.Tool) bool {
		return j.builtins[own.Name] != nil || !j.offersOwn(own.Name, own.Annotations.ReadOnly)
	})
	return append(builtins, defined...), err
}
