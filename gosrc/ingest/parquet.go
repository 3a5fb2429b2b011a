package ingest

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"mcp_endpoint/gosrc/ingest/parquet"
)

func openParquet(ctx context.Context, file *File) (*Table, error) {
	var unpacked, row int64
	reader, err := parquet.Open(io.NewSectionReader(file.Data, 0, file.Size), func(size int64) error {
		if unpacked += size; unpacked > file.MaxBytes {
			return TooLarge(file.MaxBytes)
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	if len(reader.Columns) > maxColumns {
		return nil, errTooManyColumns
	}
	table, names := new(Table), newNamer(file.Types)
	for _, column := range reader.Columns {
		name, chosen := names.add(column.Name)
		column.Prepare(chosen.Family == Strings || chosen.Family == Documents, chosen.SQL != "")
		table.Columns = append(table.Columns, Column{name, cmp.Or(chosen.SQL, column.Type)})
	}
	var value []byte
	table.Rows = &copyReader{ctx: ctx, appendRow: func(out []byte) (_ []byte, err error) {
		if err := reader.Next(); err != nil {
			return nil, err
		}
		row++
		start, isNull := len(out), false
		for i, column := range reader.Columns {
			if value, isNull, err = column.Append(value[:0]); isNull {
				out = append(out, copyNull...)
			}
			if out = append(appendEscaped(out, value), '\t'); err == nil && len(out)-start > maxRowSize {
				err = parquet.ErrRowTooLarge
			}
			if err != nil {
				return nil, fmt.Errorf("column %q, row %d: %w", table.Columns[i].Name, row, err)
			}
		}
		return endRow(out), nil
	}}
	return table, names.check()
}
