package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
)

var errDamaged = errors.New("the Parquet file is damaged")

func damaged(why string) error { return fmt.Errorf("%w: %s", errDamaged, why) }

func unsupported(feature string) error {
	return fmt.Errorf("the Parquet file uses %s, which is not supported", feature)
}

// survive turns a panic into an error. The decoders trust their input, and so does the code that indexes what they return.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Sprint(cause))
	}
}

// parquetReader puts rows together from the columns of one row group after another.
type parquetReader struct {
	root    *field
	columns []Column
	groups  []rowGroup
	// left counts the rows that remain in the current group.
	row, left int64
	value     []byte
}

func openParquet(ctx context.Context, file *File) (_ *Table, err error) {
	defer survive(&err)
	metadata, err := readFooter(file)
	if err != nil {
		return nil, err
	}
	schema := schemaReader{elements: metadata.Schema, pages: &pageSource{ctx: ctx, file: file}}
	root, err := schema.read(nil, 0)
	if err != nil {
		return nil, err
	}
	if len(root.children) > maxColumns {
		return nil, errTooManyColumns
	}

	reader, names := &parquetReader{root: root, groups: metadata.RowGroups}, newNamer(file.Types)
	for _, child := range root.children {
		name, chosen := names.add(child.name)
		natural := "jsonb"
		if child.isScalar() {
			child.scalar.adapt(chosen)
			natural = child.scalar.sqlType
		}
		reader.columns = append(reader.columns, Column{name, cmp.Or(chosen.SQL, natural)})
	}
	return &Table{Columns: reader.columns, Rows: &copyReader{ctx: ctx, appendRow: reader.appendRow}}, names.check()
}

func (r *parquetReader) appendRow(out []byte) (_ []byte, err error) {
	defer survive(&err)
	for r.left <= 0 {
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	r.row, r.left = r.row+1, r.left-1
	start := len(out)
	for i, child := range r.root.children {
		if out, err = r.appendColumn(out, child); err == nil && len(out)-start > maxRowSize {
			err = errRowTooLarge
		}
		if err != nil {
			return nil, fmt.Errorf("column %q, row %d: %w", r.columns[i].Name, r.row, err)
		}
		out = append(out, '\t')
	}
	return endRow(out), nil
}

func (r *parquetReader) appendColumn(out []byte, column *field) ([]byte, error) {
	present, err := column.isPresent()
	switch {
	case err != nil:
		return nil, err
	case !present && !column.repeated:
		return append(out, copyNull...), column.skip()
	case column.isScalar():
		r.value, err = column.appendScalar(r.value[:0])
	default:
		r.value, err = column.appendJSON(r.value[:0])
	}
	return appendEscaped(out, r.value), err
}

func (r *parquetReader) nextGroup() error {
	for _, leaf := range r.root.leaves {
		if more, err := leaf.more(); err != nil || more {
			return cmp.Or(err, damaged("a column has more values than its row group has rows"))
		}
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	group := r.groups[0]
	if r.groups, r.left = r.groups[1:], group.NumRows; r.left <= 0 {
		return nil
	}
	for i, leaf := range r.root.leaves {
		if group.Columns[i].FilePath != "" {
			return unsupported("columns in other files")
		}
		leaf.startChunk(&group.Columns[i].Pages)
	}
	return nil
}
