package ingest

import (
	"errors"
	"fmt"
	"io"

	"mcp_endpoint/gosrc/fault"
)

// csvReader reads the rows under a CSV file's header.
type csvReader struct {
	records *recordReader
	layout  *layout
	options *Options
	header  []string
	// named is the number of cells up to the header's last name. A row with fewer is short.
	named int
	// pending is true while the current record is the first row of a file without a header.
	pending bool
	// count is the number of records read, and last a copy of the latest.
	count int
	last  record
	// remarks is true while every record since a row of empty cells has had a single value.
	remarks bool
	// wide is true for a table of several columns.
	wide bool
	odd  oddRows
}

func newCSVReader(file *File, layout *layout) (*csvReader, error) {
	text, err := openText(file)
	if err != nil {
		return nil, err
	}
	r := &csvReader{records: newRecordReader(text, layout.dialect), layout: layout, options: &file.Options, pending: file.NoHeader}
	if err := r.records.skipLines(layout.skipped); err != nil {
		return nil, err
	}
	row, err := r.read()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	} else if err != nil {
		return nil, err
	}
	if r.named, r.wide = extent(row), filled(row) > 1; r.named > maxColumns {
		return nil, errTooManyColumns
	}
	r.header = make([]string, min(len(row), maxColumns))
	for i := 0; i < len(r.header) && !file.NoHeader; i++ {
		r.header[i] = row[i].text
	}
	return r, nil
}

func (r *csvReader) headers() []string { return r.header }

func (r *csvReader) place() string { return fmt.Sprintf("line %d", r.last.line) }

func (r *csvReader) next() ([]cell, error) {
	if r.pending {
		r.pending = false
		return r.records.cells[:len(r.header)], nil
	}
	if r.count == r.layout.records {
		return nil, io.EOF
	}
	row, err := r.read()
	if err != nil {
		return nil, err
	}
	switch length := extent(row); {
	case len(row) < r.named && r.options.PadRows:
		r.odd.padded.add(r.last.line)
	case len(row) < r.named:
		return nil, r.misfit(row, "options.pad_rows to true to fill short rows with nulls")
	case length > len(r.header) && r.options.PadRows && r.options.NoHeader:
		if length > maxColumns {
			return nil, errTooManyColumns
		}
		r.header = append(r.header, make([]string, length-len(r.header))...)
	case length > len(r.header):
		return nil, r.misfit(row, "options.pad_rows to true and options.header to false to keep every cell")
	}
	row = row[:min(len(row), len(r.header))]
	r.odd.observe(row, r.header, r.last.line)
	return row, nil
}

func (r *csvReader) misfit(row []cell, remedy string) error {
	return fault.New("%s has %d cells where the header has %d, split at %q", r.place(), len(row), r.named, r.layout.delimiter).
		WithHint("Set %s, or options.skip_footer if it is a footer. If the split is wrong, set options.delimiter, quote, escape or skip_rows.", remedy)
}

// read returns the next record that is not empty.
func (r *csvReader) read() ([]cell, error) {
	apart, empty := r.remarks, r.odd.empty
	for {
		if err := r.records.read(); err != nil {
			return nil, err
		}
		row := r.records.cells
		if extent(row) == 0 {
			apart = apart || len(row) > 1 || r.options.PadRows
			if r.count > 0 && len(row) >= r.named {
				empty.add(r.records.line)
			}
			continue
		}
		// Empty rows count only now, as those at the end of a file are not part of the table.
		r.count, r.remarks, r.odd.empty = r.count+1, apart && filled(row) == 1, empty
		r.last = record{line: r.records.line, cells: append(r.last.cells[:0], row...)}
		if r.records.joinsRows && r.options.Quote == "" {
			r.odd.joined.add(r.last.line)
		}
		return row, nil
	}
}

func (r *csvReader) review(columns []*textColumn) ([]string, error) {
	r.odd.note(r.layout, r.last.line)
	r.noteLeadingTotal(columns)
	r.noteSubtotals(columns)
	err := r.reviewLastRow(columns)
	return r.layout.notes, err
}

// filled counts the cells that are not empty.
func filled(row []cell) (count int) {
	for _, value := range row {
		if value.kind != nullCell {
			count++
		}
	}
	return count
}

// extent is the length of a row without the empty cells at its end.
func extent(row []cell) int {
	length := len(row)
	for length > 0 && row[length-1].kind == nullCell {
		length--
	}
	return length
}
