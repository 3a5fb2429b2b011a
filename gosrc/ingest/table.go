package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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
	// most is the most values that a row above this one has.
	most int
	// blanks counts the empty lines just above row. gap is the first empty row among them: a blank line is not one.
	blanks, gap int
	doubts
}

func newTableReader(found *layout) (*tableReader, error) {
	r := &tableReader{layout: found, source: found.open(), pending: found.NoHeader, doubts: doubts{tallies: map[string][2]int{}}}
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
	if !r.pending {
		if err := r.read(); errors.Is(err, io.EOF) {
			return nil, cmp.Or(r.refusal(), err)
		} else if err != nil {
			return nil, err
		}
	}
	r.pending = r.blanks > 0 && max(r.most, r.row.values) == 1
	if r.pending { // A table of one column has no other way to write a null.
		r.blanks--
		return nil, nil
	}
	if length := extent(r.row.cells); length > len(r.header) && length <= maxColumns && (r.Format == XLSX || r.PadRows && r.NoHeader) {
		r.header = append(r.header, make([]string, length-len(r.header))...)
	}
	return r.row.cells[:min(len(r.row.cells), len(r.header))], nil
}

// read moves to the next record that is not empty.
func (r *tableReader) read() error {
	if r.count > 0 && r.count == r.records {
		return io.EOF
	}
	r.most, r.gap = max(r.most, r.row.values), 0
	for r.blanks = 0; ; r.blanks++ {
		found, err := r.source()
		end := len(r.asked) - 1
		switch {
		case err != nil && errors.Is(err, io.EOF) && end >= 0 && r.asked[end].first >= found.first:
			return fmt.Errorf("options.drop_lines has line %d, but the file ends at line %d", r.asked[end].first, found.first-1)
		case err != nil:
			return err
		case found.values > 0 || r.most == 1 && len(found.cells) == 1 && found.cells[0].quoted:
			r.row, r.count = *found, r.count+1
			return nil
		case len(found.cells) != 1 || r.PadRows:
			r.gap = cmp.Or(r.gap, found.first)
		}
	}
}

// extent is the length of a row without the empty cells at its end.
func extent(row []cell) int {
	length := len(row)
	for length > 0 && row[length-1].kind == nullCell {
		length--
	}
	return length
}
