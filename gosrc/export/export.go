// Package export writes a result's rows as CSV, as a workbook or as Parquet, in memory that does not grow with them.
package export

import (
	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/pg"
)

const bufferSize = 64 << 10

// Writer takes rows in order.
type Writer interface {
	// Write gets each cell as Postgres sent it, nil for NULL, and as text. Neither is valid after the call.
	Write(cells, texts [][]byte) error
	// Close finishes the work. The note, if any, says where the outcome differs from the rows.
	Close() (note string, err error)
}

// Job is what a format's writer starts with.
type Job struct {
	File    *downloads.File
	Columns []pg.Column
	// Reserve pays for memory that the writer is about to hold.
	Reserve func(bytes int) error
}

// Formats are named by their files' extensions.
var Formats = map[string]func(Job) (Writer, error){"csv": startCSV, "xlsx": startWorkbook, "parquet": startParquet}
