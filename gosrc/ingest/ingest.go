// Package ingest turns a CSV, JSON or Parquet file into typed columns and rows for COPY. It never talks to Postgres.
//
// Text files are read twice: once to find the types that fit every row, and once to write the rows.
// Neither pass holds more than one row.
package ingest

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"mcp_endpoint/gosrc/ingest/parquet"
)

const (
	// maxColumns is Postgres's own limit.
	maxColumns = 1600
	maxRowSize = parquet.MaxRowSize
)

var errTooManyColumns = fmt.Errorf("the file has more than %d columns, which is all that a table can have", maxColumns)

// Format is the kind of a file.
type Format string

// The formats.
const (
	CSV     Format = "csv"
	JSON    Format = "json"
	Parquet Format = "parquet"
)

// FormatOf tells the format from a file's name, or returns "".
func FormatOf(name string) Format {
	switch path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".csv", ".tsv":
		return CSV
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".parquet":
		return Parquet
	}
	return ""
}

// File is what to read, and how.
type File struct {
	Data   io.ReaderAt
	Size   int64
	Format Format
	// MaxBytes bounds the size after decompression.
	MaxBytes int64
	Options
	// Types overrides the types of columns, given by name or by header.
	Types map[string]Type
}

// Options settle what a file leaves open. The zero value leaves everything to the file.
type Options struct {
	Delimiter string `json:"delimiter,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	// SkipRows is the number of lines above the header, and SkipFooter the number of rows to leave out at the end.
	SkipRows   *int `json:"skip_rows,omitempty"`
	SkipFooter *int `json:"skip_footer,omitempty"`
	NoHeader   bool `json:"no_header,omitempty"`
	// DateOrder is "dmy" or "mdy", and Decimal "." or ",".
	DateOrder string `json:"date_order,omitempty"`
	Decimal   string `json:"decimal,omitempty"`
}

// Type is a Postgres type that the caller chose for a column.
type Type struct {
	SQL    string
	Family Family
}

// Family says how cells are prepared for a chosen type. Cells for any other family go to Postgres as they are.
type Family string

// The families.
const (
	Numbers   Family = "numbers"
	Dates     Family = "dates"
	Strings   Family = "strings"
	Documents Family = "documents"
)

// Column is one column of a Table. Its type is SQL.
type Column struct{ Name, Type string }

// Table is a file whose columns are known.
type Table struct {
	Columns []Column
	// Notes tell of choices that the caller should know about.
	Notes []string
	// Rows gives the rows in COPY's text format. It can be read once.
	Rows io.Reader
}

// Open finds the file's columns. All reading, of Rows too, stops when ctx ends.
func Open(ctx context.Context, file File) (*Table, error) {
	if file.Size > file.MaxBytes {
		return nil, TooLarge(file.MaxBytes)
	}
	// An option that had no effect would be a silent misreading.
	shared := Options{}
	if file.Format == JSON {
		shared = Options{Encoding: file.Encoding, SkipRows: file.SkipRows, DateOrder: file.DateOrder, Decimal: file.Decimal}
	}
	if file.Format != CSV && file.Options != shared {
		return nil, fmt.Errorf("some of these options do not apply to %s: JSON takes encoding, skip_rows, date_order, decimal and types, "+
			"and Parquet only types", file.Format)
	}
	if file.Format == Parquet {
		return openParquet(ctx, &file)
	}
	return openText(ctx, &file)
}

// TooLarge is the error for a file of more than maxBytes.
func TooLarge(maxBytes int64) error {
	return fmt.Errorf("the file holds more than %d bytes, the cap set by edb.endpoints_mcp_import_max_bytes", maxBytes)
}
