// Package sql gives the program the files of the install script.
package sql

import "embed"

// Files run in the order of their names. Those named *.library.sql are for the extension alone,
// and those named *.standalone.sql for the program alone.
//
//go:embed *.sql
var Files embed.FS
