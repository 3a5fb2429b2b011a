package catalog

import (
	_ "embed"
	"encoding/json"
	"fmt"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/tools"
)

//go:embed find.sql
var findSQL string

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
	var size int
	_, err = call.Conn.Each(func(row [][]byte) error {
		found = &definition{isFunction: string(row[0]) == "function", readOnly: string(row[1]) == "t", statement: string(row[3])}
		size = len(row[2]) + len(row[3])
		return json.Unmarshal(row[2], &found.params)
	}, findSQL, name)
	switch {
	case err == nil && found == nil:
		err = fault.New("tool '%.100s' not found in aidb.tools", name)
	case err == nil && installed.Extension && size <= maxRememberedSize: // A standalone schema announces no change.
		call.Conn.Remember(name, found)
	}
	return found, err
}
