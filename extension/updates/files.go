// Package updates gives the program the files that an update adds to the install script.
package updates

import "embed"

// Files holds VERSION.sql for each earlier version, and the two files that keep an administrator's grants.
//
//go:embed *.sql
var Files embed.FS
