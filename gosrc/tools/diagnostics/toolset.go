// Package diagnostics holds the tools that show what a statement would do and what ails the database.
package diagnostics

import "mcp_endpoint/gosrc/tools"

// Toolset goes from one statement to the whole database.
var Toolset = tools.Toolset{
	Name:  "diagnostics",
	Tools: []tools.Tool{explainQuery, dryRun, topQueries, suggestIndexes, databaseHealth},
}
