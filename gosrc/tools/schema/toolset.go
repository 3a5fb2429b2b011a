// Package schema holds the tools that show an agent the tables it may use.
package schema

import "mcp_endpoint/gosrc/tools"

// Toolset goes from the overview to the detail.
var Toolset = tools.Toolset{
	Name:         "schema",
	Instructions: "Start with get_schema; in a large database, find tables with search_tables. Read describe_table before you filter on a value.",
	Tools:        []tools.Tool{getSchema, searchTables, describeTable, listSources, listTables, listColumns},
}
