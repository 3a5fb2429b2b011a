package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// cellKind is what the file itself says about a value.
type cellKind uint8

const (
	nullCell cellKind = iota
	// untypedCell is any cell of a CSV file; the rest are JSON's.
	untypedCell
	stringCell
	numberCell
	booleanCell
	nestedCell
)

type cell struct {
	kind cellKind
	text string
}

// cellReader is one pass over a text file.
type cellReader interface {
	// next returns a row that is valid until the next one, or io.EOF. It is no longer than headers.
	next() ([]cell, error)
	// headers may grow from row to row.
	headers() []string
	// place names the last row for a message.
	place() string
}

func openText(ctx context.Context, file *File) (*Table, error) {
	table := new(Table)
	open := func() (cellReader, error) { return newJSONReader(ctx, file) }
	plainPoints := true
	if file.Format == CSV {
		layout, err := findLayout(ctx, file)
		if err != nil {
			return nil, err
		}
		open = func() (cellReader, error) { return newCSVReader(ctx, file, layout) }
		table.Notes, plainPoints = layout.notes, layout.delimiter == ','
	}

	rows, err := open()
	if err != nil {
		return nil, err
	}
	columns, err := survey(rows, file)
	if err != nil {
		return nil, err
	}
	habits := habitsOf(columns, plainPoints)
	var kept []*textColumn
	for _, column := range columns {
		if column.header == "" && column.values == 0 {
			continue // Spreadsheets save the empty cells beside a table too.
		}
		if err := column.decide(habits); err != nil {
			return nil, err
		}
		kept, table.Columns = append(kept, column), append(table.Columns, column.Column)
		if column.note != "" {
			table.Notes = append(table.Notes, column.note)
		}
	}
	if kept == nil {
		return nil, errors.New("the file has no columns")
	}

	if rows, err = open(); err != nil {
		return nil, err
	}
	table.Rows = &copyReader{ctx: ctx, appendRow: func(out []byte) ([]byte, error) { return appendCells(out, rows, kept) }}
	return table, nil
}

// survey shows every cell to its column.
func survey(rows cellReader, file *File) ([]*textColumn, error) {
	var columns []*textColumn
	names := newNamer(file.Types)
	for {
		row, err := rows.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for _, header := range rows.headers()[len(columns):] {
			name, chosen := names.add(header)
			columns = append(columns, newTextColumn(len(columns), header, name, chosen, &file.Options))
		}
		if errors.Is(err, io.EOF) {
			return columns, names.check()
		}
		for i, value := range row {
			if value.kind != nullCell {
				columns[i].observe(value, rows)
			}
		}
	}
}

func appendCells(out []byte, rows cellReader, columns []*textColumn) ([]byte, error) {
	row, err := rows.next()
	if err != nil {
		return nil, err
	}
	for _, column := range columns {
		if column.index >= len(row) || row[column.index].kind == nullCell {
			out = append(out, copyNull...)
		} else if out, err = column.append(out, row[column.index]); err != nil {
			return nil, fmt.Errorf("column %q, %s: %w", column.Name, rows.place(), err)
		}
		out = append(out, '\t')
	}
	return endRow(out), nil
}
