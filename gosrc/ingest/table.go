package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// tableReader reads the rows under the header of a CSV file or a sheet.
type tableReader struct {
	*layout
	source recordSource
	header []string
	// named is the number of cells up to the header's last name. A row with fewer is short.
	named int
	// row is the latest record that is not empty, and count the number of those. pending is true until next has returned it.
	row     record
	count   int
	pending bool
	// blanks counts the empty lines just above row, and most is the most values that a row has had.
	blanks, most int
	doubts
}

func newTableReader(found *layout) (*tableReader, error) {
	r := &tableReader{layout: found, source: found.open(), pending: found.NoHeader}
	if err := r.read(); errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty, or an option skips the whole file")
	} else if err != nil {
		return nil, err
	}
	if r.named = extent(r.row.cells); r.named > maxColumns {
		return nil, errTooManyColumns
	}
	r.header, r.blanks, r.tables = make([]string, min(len(r.row.cells), maxColumns)), 0, []span{r.row.span}
	for i := 0; i < len(r.header) && !r.NoHeader; i++ {
		r.header[i] = r.row.cells[i].text
	}
	return r, nil
}

func (r *tableReader) headers() []string { return r.header }

func (r *tableReader) place() string { return fmt.Sprintf("line %d", r.row.first) }

func (r *tableReader) next() ([]cell, error) {
	for !r.pending {
		if err := r.read(); errors.Is(err, io.EOF) {
			return nil, cmp.Or(r.refusal(), err)
		} else if err != nil {
			return nil, err
		}
		r.pending = r.inFirstTable() && r.fit()
	}
	if r.most == 1 && r.blanks > 0 { // A table of one column has no other way to write a null.
		r.blanks--
		r.tally("Empty lines became nulls", "", r.row.first-r.blanks-1)
		return nil, nil
	}
	r.pending = false
	return r.row.cells[:min(len(r.row.cells), len(r.header))], nil
}

// fit reports whether the row has the table's width, after widening the table where that is allowed.
func (r *tableReader) fit() bool {
	const orSplit = " If the split is wrong, set options.delimiter, quote, escape or skip_rows"
	isSheet, keep := r.Format == XLSX, ""
	switch length, short := extent(r.row.cells), len(r.row.cells) < r.named && !isSheet; {
	case short && r.PadRows:
		r.tally("Short rows were filled with nulls at the end", "", r.row.first)
	case short:
		keep = "options.pad_rows to true to fill short rows with nulls." + orSplit
	case length <= len(r.header):
	case length <= maxColumns && (isSheet || r.PadRows && r.NoHeader):
		r.header = append(r.header, make([]string, length-len(r.header))...)
	default:
		keep = fmt.Sprintf("options.pad_rows to true and options.header to false to keep up to %d cells.%s", maxColumns, orSplit)
	}
	if extent(r.row.cells) > r.named && !r.NoHeader {
		r.tally("Rows have values past the header's last name", "", r.row.first)
	}
	if keep != "" {
		r.doubt(fmt.Sprintf("has %d cells where the header has %d%s", len(r.row.cells), r.named, r.splitAt), keep)
	} else if slices.EqualFunc(r.row.cells, r.header, func(value cell, name string) bool { return value.text == name }) {
		r.doubt("repeats the header", "")
	}
	return keep == ""
}

// read moves to the next record that is not empty.
func (r *tableReader) read() error {
	if r.count > 0 && r.count == r.records {
		return io.EOF
	}
	gap := 0 // The first empty row. A blank line is not one, as some programs write it after every row.
	for r.blanks = 0; ; r.blanks++ {
		found, err := r.source.read()
		if end := len(r.asked) - 1; errors.Is(err, io.EOF) && end >= 0 && r.asked[end].first >= found.first {
			return fmt.Errorf("options.drop_lines has line %d, but the file ends at line %d", r.asked[end].first, found.first-1)
		} else if err != nil {
			return err
		}
		values := filled(found.cells)
		if values == 0 && (r.most != 1 || len(found.cells) != 1 || found.cells[0].written == nil) {
			if len(found.cells) != 1 || r.PadRows {
				gap = cmp.Or(gap, found.first)
			}
			continue
		}
		if r.most > 1 && gap > 0 {
			r.tally("Gaps of rows without any value were left out", "", gap)
		}
		if found.joinsRows && r.Quote == "" {
			r.tally("Quotes join lines that could each be a row", ` If quotes are only text, set options.quote to "none".`, found.first)
		}
		if found.unwrapped {
			r.tally(`Rows have cells such as ="007", of which the text in quotes was kept`, "", found.first)
		}
		r.row, r.count, r.most = *found, r.count+1, max(r.most, values)
		r.followTail(values == 1 && r.most > 1, gap > 0)
		return nil
	}
}

// filled counts the cells that are not empty.
func filled(row []cell) (count int) {
	for i := range row {
		if row[i].kind != nullCell {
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
