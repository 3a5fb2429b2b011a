// Package models holds the semantic toolset.
package models

import "mcp_endpoint/gosrc/tools"

// Toolset lists this package's tools.
var Toolset = tools.Toolset{Name: "semantic"}
