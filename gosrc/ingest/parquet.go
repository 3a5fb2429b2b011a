package ingest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"mcp_endpoint/gosrc/ingest/parquet"
)

// parquetRows writes a Parquet file's rows for COPY. It reads the columns side by side for as long as their pages fit in memory.
// After that it unpacks them one after another into a temporary file, and reads them side by side from there.
type parquetRows struct {
	ctx    context.Context
	file   *File
	reader *parquet.Reader
	names  []Column
	// done counts the rows that were written, and unpacked the bytes of the pages that were read.
	done, unpacked int64
	value          []byte
	// spilled has the remaining cells of each column, each ended by a tab.
	spilled []*bufio.Reader
}

func openParquet(ctx context.Context, file *File) (_ *Table, err error) {
	rows := &parquetRows{ctx: ctx, file: file}
	if rows.reader, err = parquet.Open(io.NewSectionReader(file.Data, 0, file.Size), rows.countPage); err != nil {
		return nil, err
	}
	if len(rows.reader.Columns) > maxColumns {
		return nil, errTooManyColumns
	}
	names := newNamer(file.Types)
	for _, column := range rows.reader.Columns {
		name, chosen := names.add(column.Name)
		if chosen.Family == LocalDates && column.Type == "timestamptz" {
			return nil, zoneLost(fmt.Sprintf("column %q", name), chosen)
		}
		column.Prepare(chosen.Family == Strings || chosen.Family == Documents, chosen.SQL != "")
		rows.names = append(rows.names, Column{name, cmp.Or(chosen.SQL, column.Type)})
	}
	return &Table{Columns: rows.names, Notes: names.notes(rows.names), Rows: &copyReader{ctx: ctx, appendRow: rows.appendRow}}, names.check()
}

func (r *parquetRows) countPage(size int64) error {
	if r.unpacked += size; r.unpacked > r.file.MaxBytes {
		return TooLarge(r.file.MaxBytes)
	}
	return context.Cause(r.ctx)
}

func (r *parquetRows) appendRow(out []byte) (row []byte, err error) {
	if r.spilled == nil {
		if err = r.reader.Next(); err == nil {
			row, err = r.appendCells(out, r.appendCell)
		}
		if !errors.Is(err, parquet.ErrPagesTooLarge) || len(r.names) == 1 {
			return row, err
		}
		if err := r.spill(); err != nil {
			return nil, err
		}
	}
	if _, err := r.spilled[0].Peek(1); err != nil {
		return nil, err
	}
	return r.appendCells(out, r.appendSpilled)
}

func (r *parquetRows) appendCells(out []byte, appendCell func(out []byte, column int) ([]byte, error)) (_ []byte, err error) {
	start := len(out)
	for column := range r.names {
		if out, err = appendCell(out, column); err == nil && len(out)-start > maxRowSize {
			err = parquet.ErrRowTooLarge
		}
		if err != nil {
			return nil, r.failedAt(column, r.done, err)
		}
	}
	r.done++
	return endRow(out), nil
}

func (r *parquetRows) failedAt(column int, row int64, err error) error {
	return fmt.Errorf("column %q, row %d: %w", r.names[column].Name, row+1, err)
}

func (r *parquetRows) appendCell(out []byte, column int) (_ []byte, err error) {
	var isNull bool
	if r.value, isNull, err = r.reader.Columns[column].Append(r.value[:0]); isNull {
		out = append(out, copyNull...)
	}
	return append(appendEscaped(out, r.value), '\t'), err
}

func (r *parquetRows) appendSpilled(out []byte, column int) ([]byte, error) {
	for {
		part, err := r.spilled[column].ReadSlice('\t')
		if out = append(out, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return out, err
		}
	}
}

// spill starts each column anew, as the row that did not fit was read in part.
func (r *parquetRows) spill() error {
	scratch, err := r.file.Scratch()
	if err != nil {
		return err
	}
	out, start := bufio.NewWriterSize(scratch, bufferSize), int64(0)
	r.unpacked = 0
	for column := range r.reader.Columns {
		size, err := r.spillColumn(out, column, r.file.MaxBytes-start)
		if err != nil {
			return err
		}
		r.spilled = append(r.spilled, bufio.NewReader(io.NewSectionReader(scratch, start, size)))
		start += size
	}
	return out.Flush()
}

// spillColumn writes a column's cells from the first row that is not done.
func (r *parquetRows) spillColumn(out io.Writer, column int, room int64) (size int64, err error) {
	r.reader.Restart(r.reader.Columns[column])
	var cell []byte
	for row := int64(0); size <= room; row++ {
		if err = r.reader.Next(); errors.Is(err, io.EOF) {
			return size, nil
		} else if err == nil {
			cell, err = r.appendCell(cell[:0], column)
		}
		if err == nil && row >= r.done {
			_, err = out.Write(cell)
			size += int64(len(cell))
		}
		if err = cmp.Or(err, r.ctx.Err()); err != nil {
			return 0, cmp.Or(context.Cause(r.ctx), r.failedAt(column, row, err))
		}
	}
	return 0, TooLarge(r.file.MaxBytes)
}
