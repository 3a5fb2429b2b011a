// Package catalog turns the definitions in schema aidb into tools. They are read afresh, as the caller, every time.
package catalog

import (
	_ "embed"
	"encoding/json"
	"fmt"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/tools"
)

var (
	//go:embed list.sql
	listSQL string
	//go:embed find.sql
	findSQL string
)

// List returns every tool in the catalog, by name. The extension must be installed.
func List(call *tools.Call) (listed []mcp.Tool, err error) {
	// JOIN ... USING finds its operator on the search path.
	call.Conn.Queue("SET LOCAL search_path = pg_catalog, pg_temp")
	_, err = call.Conn.Each(func(row [][]byte) error {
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
	if err := call.RequireExtension(fmt.Sprintf("tool '%.100s' not found", name)); err != nil {
		return nil, err
	}
	var found definition
	rows, err := call.Conn.Each(func(row [][]byte) error {
		found.isFunction, found.readOnly, found.statement = string(row[0]) == "function", string(row[1]) == "t", string(row[3])
		return json.Unmarshal(row[2], &found.params)
	}, findSQL, name)
	if err != nil {
		return nil, err
	}
	if rows == 0 {
		return nil, fmt.Errorf("tool '%.100s' not found in aidb.tools", name)
	}
	call.Conn.EndLookups()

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
