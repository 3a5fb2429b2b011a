// Package materialize holds the materialize toolset.
package materialize

import "mcp_endpoint/gosrc/tools"

// Toolset lists this package's tools.
var Toolset = tools.Toolset{Name: "materialize"}
