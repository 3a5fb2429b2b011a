// Package ingest turns a CSV, JSON, Parquet or xlsx file into typed columns and rows for COPY. It never talks to Postgres.
//
// Text files and sheets are read twice: once to find the types that fit every row, and once to write the rows.
// Neither pass holds more than one row. Three rules decide their layout and types:
//
//  1. Where the file allows one reading, take it.
//  2. Where it allows two, refuse, and name the cell or line in doubt and the option that settles it.
//  3. Whatever was left out, renamed or kept as text against appearances gets a note.
package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"strings"

	"mcp_endpoint/gosrc/fault"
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
	GeoJSON Format = "geojson"
	Parquet Format = "parquet"
	XLSX    Format = "xlsx"
)

// FormatOf tells the format from a file's name, or returns "".
func FormatOf(name string) Format {
	switch path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".csv", ".tsv":
		return CSV
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".geojson":
		return GeoJSON
	case ".parquet":
		return Parquet
	case ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods": // The last three are refused, with what to do.
		return XLSX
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
	// Scratch makes a temporary file, which the caller closes after the last row. A wide Parquet file needs one, and a workbook two.
	Scratch func() (Scratch, error)
	Options
	// Types overrides the types of columns, given by name or by header.
	Types map[string]Type
	// Dropped is that of the Table which an earlier version of the file gave, if there was one.
	Dropped string
}

// Scratch is an empty temporary file.
type Scratch interface {
	io.Writer
	io.ReaderAt
}

// Options settle what a file leaves open. The zero value leaves everything to the file.
type Options struct {
	Delimiter string `json:"delimiter,omitempty"`
	// Quote is a character or "none", and Escape the character that makes the next quote or delimiter plain text.
	Quote    string `json:"quote,omitempty"`
	Escape   string `json:"escape,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// SkipRows is the number of lines above the header, and SkipFooter the number of rows to leave out at the end.
	SkipRows   *int `json:"skip_rows,omitempty"`
	SkipFooter *int `json:"skip_footer,omitempty"`
	NoHeader   bool `json:"no_header,omitempty"`
	// DropLines lists lines and ranges to leave out. If it is empty but not nil, rows in doubt are kept.
	DropLines []string `json:"drop_lines,omitzero"`
	Sheet     string   `json:"sheet,omitempty"`
	// PadRows fills short rows with nulls.
	PadRows bool `json:"pad_rows,omitempty"`
	// RowsAt is the path of keys, joined by dots, to the array that holds a JSON file's rows.
	RowsAt string `json:"rows_at,omitempty"`
	// Nulls are the texts that stand for no value.
	Nulls []string `json:"nulls,omitempty"`
	// DateOrder is "dmy", "mdy" or "ymd", and Decimal "." or ",".
	DateOrder string `json:"date_order,omitempty"`
	Decimal   string `json:"decimal,omitempty"`
	// Century is the earliest year that two digits can mean.
	Century int `json:"century,omitempty"`
}

// IsZero reports whether no option is set.
func (o Options) IsZero() bool { return reflect.ValueOf(o).IsZero() }

// check refuses an option that would have no effect, since that would be a silent misreading.
func (o Options) check(format Format) error {
	if o.Century != 0 && (o.Century < 1000 || o.Century > 9900) {
		return errors.New("options.century must be a year of four digits, such as 1900")
	}
	if o.SkipRows != nil && *o.SkipRows < 0 {
		return errors.New("options.skip_rows must not be negative")
	}
	if len(o.DropLines) == 0 {
		o.DropLines = nil
	}
	switch format {
	case CSV:
		o = Options{RowsAt: o.RowsAt, Sheet: o.Sheet}
	case XLSX:
		o = Options{RowsAt: o.RowsAt, Delimiter: o.Delimiter, Quote: o.Quote, Escape: o.Escape, Encoding: o.Encoding}
	case JSON, GeoJSON:
		o.Encoding, o.SkipRows, o.RowsAt, o.Nulls, o.DateOrder, o.Decimal, o.Century = "", nil, "", nil, "", "", 0
	}
	if o.IsZero() {
		return nil
	}
	left, _ := json.Marshal(o) // Plain fields cannot fail.
	return fmt.Errorf("these options do not apply to %s: %.200s", format, left)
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
	Numbers Family = "numbers"
	// Money is like Numbers, but Postgres itself reads the currency.
	Money     Family = "money"
	Dates     Family = "dates"
	Strings   Family = "strings"
	Documents Family = "documents"
	// LocalDates and LocalTimes have no room for an offset.
	LocalDates Family = "local dates"
	LocalTimes Family = "local times"
)

// Column is one column of a Table. Its type is SQL.
type Column struct{ Name, Type string }

// Table is a file whose columns are known.
type Table struct {
	Columns []Column
	// Notes tell of choices that the caller should know about.
	Notes []string
	// Dropped is a digest of the lines that options.drop_lines left out.
	Dropped string
	// Rows gives the rows in COPY's text format. It can be read once.
	Rows io.Reader
}

// Open finds the file's columns. All reading, of Rows too, stops when ctx ends.
func Open(ctx context.Context, file File) (*Table, error) {
	if file.Size > file.MaxBytes {
		return nil, TooLarge(file.MaxBytes)
	}
	if err := file.check(file.Format); err != nil {
		return nil, err
	}
	file.Data = stoppable{ctx, file.Data}
	if file.Format == Parquet {
		return openParquet(ctx, &file)
	}
	return openCells(ctx, &file)
}

// stoppable is a file that cannot be read once its context has ended.
type stoppable struct {
	ctx  context.Context
	data io.ReaderAt
}

func (s stoppable) ReadAt(p []byte, offset int64) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	return s.data.ReadAt(p, offset)
}

// TooLarge is the error for a file of more than maxBytes.
func TooLarge(maxBytes int64) error {
	return fault.New("the file holds more than %d bytes, the cap set by %s", maxBytes, fault.Setting("import_max_bytes"))
}
