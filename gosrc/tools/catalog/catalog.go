// Package catalog turns the definitions in schema aidb into tools. They are read afresh, as the caller, every time.
package catalog

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

var (
	//go:embed list.sql
	listSQL string
	//go:embed find.sql
	findSQL string
)

// listingCopies is how often a listing is in memory by the time that it is sent: decoded, encoded, and in a growing buffer.
const listingCopies = 4

const insufficientPrivilege = "42501"

// ErrNotFound marks the errors of Find that mean that the caller has no such tool.
var ErrNotFound = errors.New("tool not found")

type notFound struct{ error }

func (n notFound) Unwrap() []error { return []error{n.error, ErrNotFound} }

// List returns every tool in the catalog, by name, at the lease's expense. The extension must be installed.
func List(call *tools.Call, lease *memory.Lease) (listed []mcp.Tool, err error) {
	// JOIN ... USING finds its operator on the search path.
	call.Conn.Queue("SET LOCAL search_path = pg_catalog, pg_temp")
	_, err = call.Conn.Each(func(row [][]byte) error {
		if err := lease.Reserve(listingCopies * len(row[0])); err != nil {
			return err
		}
		var tool struct {
			Name, Description string
			InputSchema       json.RawMessage `json:"input_schema"`
			ReadOnly          bool            `json:"read_only"`
		}
		err := json.Unmarshal(row[0], &tool)
		listed = append(listed, mcp.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema,
			Annotations: effect(tool.ReadOnly).Annotations(),
		})
		return err
	}, listSQL)
	return listed, err
}

// Find returns the tool of that name.
func Find(call *tools.Call, name string) (*tools.Tool, error) {
	if installed, err := call.HasExtension(); err != nil {
		return nil, err
	} else if !installed {
		return nil, notFound{call.RequireExtension(fmt.Sprintf("tool '%.100s' not found", name))}
	}
	var found definition
	rows, err := call.Conn.Each(func(row [][]byte) error {
		found.isFunction, found.readOnly, found.statement = string(row[0]) == "function", string(row[1]) == "t", string(row[3])
		return json.Unmarshal(row[2], &found.params)
	}, findSQL, name)
	switch {
	case pg.Code(err) == insufficientPrivilege:
		return nil, notFound{err}
	case err != nil:
		return nil, err
	case rows == 0:
		return nil, notFound{fmt.Errorf("tool '%.100s' not found in aidb.tools", name)}
	}

	tool := &tools.Tool{Name: name, Effect: effect(found.readOnly), KeepsEmpty: true, Run: found.run}
	for _, param := range found.params {
		tool.Params = append(tool.Params, tools.Param{Name: param.Name, Kind: param.Kind, Array: param.Array, Required: param.Required})
	}
	return tool, nil
}

func effect(readOnly bool) tools.Effect {
	if readOnly {
		return tools.Reads
	}
	return tools.Writes
}
