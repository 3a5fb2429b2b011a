// Package schema holds the tools that show an agent the tables it may use.
package schema

import "mcp_endpoint/gosrc/tools"

// Toolset goes from the overview to the detail.
var Toolset = tools.Toolset{
	Name:  "schema",
	Tools: []tools.Tool{getSchema, searchTables, describeTable, listSources, listTables, listColumns},
}
