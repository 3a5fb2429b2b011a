// Package catalog turns the definitions in schema aidb into tools. Every call reads or checks them as the caller.
package catalog

import (
	_ "embed"
	"encoding/json"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/tools"
)

//go:embed list.sql
var listSQL string

// listingCopies is how often a listing is in memory by the time that it is sent: decoded, encoded, and in a growing buffer.
const listingCopies = 4

// List returns every tool in the catalog, by name, at the lease's expense. The extension must be installed, and the search path pinned.
func List(call *tools.Call, lease *memory.Lease) (listed []mcp.Tool, err error) {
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

func effect(readOnly bool) tools.Effect {
	if readOnly {
		return tools.Reads
	}
	return tools.Writes
}
