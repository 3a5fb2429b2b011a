// Package diagnostics holds the diagnostics toolset.
package diagnostics

import "mcp_endpoint/gosrc/tools"

// Toolset lists this package's tools.
var Toolset = tools.Toolset{Name: "diagnostics"}
