package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

// cellKind is what the file itself says about a value.
type cellKind uint8

const (
	nullCell cellKind = iota
	// untypedCell is read by its spelling: a CSV file's cell, or a sheet's date in ISO form.
	untypedCell
	// textCell is text whatever it looks like, while JSON's stringCell may be a date.
	textCell
	stringCell
	numberCell
	booleanCell
	nestedCell
	// clockCell is a sheet's time of day, and durationCell its length of time.
	clockCell
	durationCell
)

type cell struct {
	kind   cellKind
	quoted bool
	text   string
	// written is what a text column takes, if the cell is quoted and is empty or has spaces around it.
	// A string in its place would make cells too large for registers, and parsing a third slower.
	written *string
}

// textOf makes a cell whose text lacks the spaces around it.
func textOf(kind cellKind, written string, quoted bool) cell {
	made := cell{kind: kind, quoted: quoted, text: strings.TrimSpace(written)}
	if made.text == "" {
		made.kind = nullCell
	}
	if quoted && (written == "" || len(made.text) < len(written)) {
		made.written = new(written)
	}
	return made
}

// cellReader is one pass over a text file or a sheet.
type cellReader interface {
	// next returns a row that is valid until the next one, or io.EOF. It is no longer than headers.
	next() ([]cell, error)
	// headers may grow from row to row.
	headers() []string
	// place names the last row for a message.
	place() string
	// inspect follows each row of the first pass, once the columns have seen it.
	inspect(row []cell, columns []*textColumn)
	// review follows the last row. It tells what the reader left out or still doubts.
	review(columns []*textColumn) (notes []string)
}

// nullingReader empties the cells that options.nulls lists.
type nullingReader struct {
	cellReader
	nulls map[string]bool
}

func (r nullingReader) next() ([]cell, error) {
	row, err := r.cellReader.next()
	emptyNulls(row, r.nulls)
	return row, err
}

func emptyNulls(row []cell, nulls map[string]bool) {
	for i := 0; i < len(row) && len(nulls) > 0; i++ {
		if nulls[row[i].text] {
			row[i] = cell{}
		}
	}
}

func (o Options) nullSet() map[string]bool {
	nulls := map[string]bool{}
	for _, text := range o.Nulls {
		nulls[text], nulls[strings.TrimSpace(text)] = true, true
	}
	return nulls
}

// openCells finds the layout, shows every cell to its column, lets the columns decide, and starts the second pass.
func openCells(ctx context.Context, file *File) (*Table, error) {
	open, delimiter := func() (cellReader, error) { return newJSONReader(file) }, ""
	table := &Table{}
	if file.Format == CSV || file.Format == XLSX {
		layout, err := findLayout(file)
		if err == nil && len(file.DropLines) > 0 {
			table.Dropped, err = layout.checkDropped()
		}
		if err != nil {
			return nil, err
		}
		open, delimiter = func() (cellReader, error) { return newTableReader(layout) }, layout.delimiter
	}
	rows, err := open()
	if err != nil {
		return nil, err
	}
	names, nulls := newNamer(file.Types), file.nullSet()
	columns, err := survey(nullingReader{rows, nulls}, names, &file.Options)
	if err != nil {
		return nil, err
	}
	habits := habitsOf(columns, delimiter)
	for _, column := range columns {
		if err := column.decide(habits); err != nil {
			return nil, err
		}
	}
	notes := rows.review(columns)
	table.Columns = lists.Map(columns, func(c *textColumn) Column { return c.Column })
	table.Notes = slices.Concat(notes, columnNotes(columns), names.notes(table.Columns))

	if rows, err = open(); err != nil {
		return nil, err
	}
	rows = nullingReader{rows, nulls}
	table.Rows = &copyReader{ctx: ctx, appendRow: func(out []byte) ([]byte, error) { return appendCells(out, rows, columns) }}
	return table, nil
}

// survey shows every cell to its column.
func survey(rows cellReader, names *namer, options *Options) ([]*textColumn, error) {
	var columns []*textColumn
	for ended := false; !ended; {
		row, err := rows.next()
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return nil, err
		}
		for _, header := range rows.headers()[len(columns):] {
			name, chosen := names.add(header)
			columns = append(columns, newTextColumn(len(columns), header, name, chosen, options))
		}
		for i, value := range row {
			if value.kind != nullCell {
				columns[i].observe(value, rows)
			}
		}
		if !ended {
			rows.inspect(row, columns)
		}
	}
	// Spreadsheets save the empty cells beside a table too.
	columns = slices.DeleteFunc(columns, func(c *textColumn) bool { return c.header == "" && c.values == 0 })
	if len(columns) == 0 {
		return nil, errors.New("the file is empty, or has no columns")
	}
	return columns, names.check()
}

func appendCells(out []byte, rows cellReader, columns []*textColumn) ([]byte, error) {
	row, err := rows.next()
	if err != nil {
		return nil, err
	}
	for _, column := range columns {
		if column.index >= len(row) || row[column.index].kind == nullCell && !column.takesAsWritten(row[column.index]) {
			out = append(out, copyNull...)
		} else if out, err = column.append(out, row[column.index]); err != nil {
			return nil, fmt.Errorf("column %q, %s: %w", column.Name, rows.place(), err)
		}
		out = append(out, '\t')
	}
	return endRow(out), nil
}
