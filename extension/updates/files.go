// Package updates gives the program the files that an update adds to the install script.
package updates

import "embed"

// Files holds what every update runs, and a folder of steps for each release that "mcp-endpoint install" can update.
//
//go:embed *.sql */*.sql
var Files embed.FS
