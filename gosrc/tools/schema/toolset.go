// Package schema holds the schema toolset.
package schema

import "mcp_endpoint/gosrc/tools"

// Toolset lists this package's tools.
var Toolset = tools.Toolset{Name: "schema"}
