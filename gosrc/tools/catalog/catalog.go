// Package catalog turns the definitions in schema aidb into tools. Every call reads or checks them as the caller.
package catalog

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"

	"mcp_endpoint/gosrc/fault"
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

//go:embed find.sql
var findSQL string

const shapedSQL = "SELECT pg_catalog.json_agg(aidb_private.shaped_param(param)) FROM pg_catalog.jsonb_array_elements($1) AS param"

// maxRememberedSize is the size of the largest definition that a connection remembers.
const maxRememberedSize = 16 << 10

// Find returns the tool of that name.
func Find(call *tools.Call, name string) (tool *tools.Tool, err error) {
	found, remembered := call.Conn.Recall(name).(*definition)
	if !remembered {
		found, err = read(call, name)
		if err != nil {
			return nil, err
		}
	}
	if found.canKeepPlan() {
		call.Conn.KeepPlans()
	}
	return found.tool(name), nil
}

func read(call *tools.Call, name string) (found *definition, err error) {
	installed, err := call.Installation()
	if err != nil {
		return nil, err
	}
	if !installed.Usable() {
		return nil, call.RequireExtension(fmt.Sprintf("tool '%.100s' not found", name))
	}
	var stored string
	_, err = call.Conn.Each(func(row [][]byte) error {
		found = &definition{isFunction: string(row[0]) == "function", readOnly: string(row[1]) == "t", statement: string(row[3])}
		stored = string(row[2])
		return json.Unmarshal(row[2], &found.params)
	}, findSQL, name)
	if err == nil && found != nil && slices.ContainsFunc(found.params, parameter.hasUserType) {
		err = call.Conn.QueryJSON(&found.params, shapedSQL, stored)
	}
	switch {
	case err == nil && found == nil:
		err = fault.New("tool '%.100s' not found in aidb.tools", name)
	case err == nil && slices.ContainsFunc(found.params, func(param parameter) bool { return param.Fields != nil }):
		// A type's fields can change while the tool does not.
	case err == nil && installed.Extension && len(stored)+len(found.statement) <= maxRememberedSize: // A standalone schema announces no change.
		call.Conn.Remember(name, found)
	}
	return found, err
}
