package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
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

// offered returns the built-in tools that work for the caller and then the catalog's, as far as its policy has them.
func (j *job) offered() ([]mcp.Tool, error) {
	j.loan.Begin(pg.ReadOnly)
	j.loan.Queue("SET LOCAL search_path = pg_catalog, pg_temp")
	j.loan.Queue("SET LOCAL jit = off")
	installed, err := j.call.HasExtension()
	if err != nil {
		return nil, err
	}
	listed, err := j.workingBuiltins(installed)
	if err != nil || !installed {
		return listed, err
	}
	defined, err := catalog.List(&j.call, j.caller.Lease)
	for _, own := range defined {
		if !own.Annotations.ReadOnly {
			own.Description += j.limitsInWords()
		}
		if j.builtins[own.Name] == nil && j.offersOwn(own.Name, own.Annotations.ReadOnly) {
			listed = append(listed, own)
		}
	}
	return listed, err
}

// workingBuiltins tests the conditions of all tools and arguments in one statement, each condition once.
func (j *job) workingBuiltins(installed bool) (listed []mcp.Tool, err error) {
	candidates := lists.Filter(j.enabled, func(tool tools.Tool) bool { return j.offers(tool.Name) && (installed || !tool.NeedsExtension) })
	conditions := []string{""} // No condition, which the statement gives as true.
	for _, tool := range candidates {
		conditions = lists.AppendNew(conditions, tool.ListedIf)
		for _, param := range tool.Params {
			conditions = lists.AppendNew(conditions, param.ListedIf)
		}
	}
	var results []bool
	if err := j.loan.QueryJSON(&results, "SELECT to_json(ARRAY[true"+strings.Join(conditions, ", ")+"])"); err != nil {
		return nil, err
	}
	holds := func(condition string) bool { return results[slices.Index(conditions, condition)] }
	listed = []mcp.Tool{}
	for _, tool := range lists.Filter(candidates, func(tool tools.Tool) bool { return holds(tool.ListedIf) }) {
		if tool.Effect == tools.Writes && tool.TakesSQL {
			tool.Description += j.limitsInWords()
		}
		tool.Params = lists.Filter(tool.Params, func(param tools.Param) bool {
			return holds(param.ListedIf) && (param.AllowedBy == nil || param.AllowedBy(&j.Calls))
		})
		listed = append(listed, tool.Listing())
	}
	return listed, nil
}

// limitsInWords ends the description of a tool that writes, so that an agent need not learn its limits from a refusal.
func (j *job) limitsInWords() string {
	rows, ddl, beyond := "any number of rows", "may not run DDL", "is refused"
	if j.MaxRowsChanged >= 0 {
		rows = fmt.Sprintf("at most %d rows", j.MaxRowsChanged)
	} else if j.AllowDDL {
		return ""
	}
	if j.AllowDDL {
		ddl = "may run DDL"
	}
	if j.ConfirmChanges {
		beyond = "commits only if the person confirms it when asked"
	}
	return fmt.Sprintf(" Your role may change %s in a call, and %s. A call beyond that %s.", rows, ddl, beyond)
}
