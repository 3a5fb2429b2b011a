// Package parquet reads a Parquet file row by row, as text that Postgres accepts, in bounded memory.
package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

var errDamaged = errors.New("the Parquet file is damaged")

func damaged(why string) error { return fmt.Errorf("%w: %s", errDamaged, why) }

func unsupported(feature string) error {
	return fmt.Errorf("the Parquet file uses %s, which is not supported", feature)
}

// recoverAsDamaged turns a panic into an error. The decoders trust their input, and so does the code that indexes what they return.
func recoverAsDamaged(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Sprint(cause))
	}
}

// Reader puts rows together from the columns of one row group after another.
type Reader struct {
	Columns []Column
	groups  []rowGroup
	// leaves are the stored columns that are being read, and firstLeaf is the place of the first among all of the file's.
	leaves    []*leaf
	firstLeaf int
	// begun counts the groups that were started, and left the rows that remain in the current one.
	begun int
	left  int64
}

// Column is a top-level field, with the Postgres type that holds it.
type Column struct {
	Name, Type string
	field      *field
	firstLeaf  int
}

// Open reads the schema. It calls onPage with the size of each page before unpacking it, and an error from that ends the reading.
func Open(data *io.SectionReader, onPage func(size int64) error) (_ *Reader, err error) {
	defer recoverAsDamaged(&err)
	metadata, err := readFooter(data)
	if err != nil {
		return nil, err
	}
	schema := schemaReader{elements: metadata.Schema, pages: &pageSource{data: data, onPage: onPage}}
	root, err := schema.read(nil, 0)
	if err != nil {
		return nil, err
	}
	reader := &Reader{leaves: root.leaves, groups: metadata.RowGroups}
	firstLeaf := 0
	for _, child := range root.children {
		column := Column{child.name, "jsonb", child, firstLeaf}
		firstLeaf += len(child.leaves)
		if child.isScalar() {
			column.Type = child.scalar.sqlType
		}
		reader.Columns = append(reader.Columns, column)
	}
	return reader, nil
}

// Restart frees all pages and goes back to before the first row, to read just the one column.
func (r *Reader) Restart(only Column) {
	for _, leaf := range r.leaves {
		leaf.startChunk(new(chunkPages))
	}
	r.leaves, r.firstLeaf, r.begun, r.left = only.field.leaves, only.firstLeaf, 0, 0
}

// Next moves to the next row, or returns io.EOF. Append must then be called once on each column that is being read.
func (r *Reader) Next() (err error) {
	defer recoverAsDamaged(&err)
	for r.left <= 0 && err == nil {
		err = r.nextGroup()
	}
	r.left--
	return err
}

// Append adds the column's value in the current row, unless it is null.
func (c Column) Append(out []byte) (_ []byte, isNull bool, err error) {
	defer recoverAsDamaged(&err)
	present, err := c.field.isPresent()
	switch {
	case err != nil:
	case !present && !c.field.repeated:
		return out, true, c.field.skip()
	case c.field.isScalar():
		out, err = c.field.appendScalar(out)
	default:
		out, err = c.field.appendJSON(out)
	}
	return out, false, err
}

func (r *Reader) nextGroup() error {
	for _, leaf := range r.leaves {
		if more, err := leaf.more(); err != nil || more {
			return cmp.Or(err, damaged("a column has more values than its row group has rows"))
		}
	}
	if r.begun == len(r.groups) {
		return io.EOF
	}
	group := r.groups[r.begun]
	if r.begun, r.left = r.begun+1, group.NumRows; r.left <= 0 {
		return nil
	}
	for i, leaf := range r.leaves {
		chunk := &group.Columns[r.firstLeaf+i]
		if chunk.FilePath != "" {
			return unsupported("columns in other files")
		}
		leaf.startChunk(&chunk.Pages)
	}
	return nil
}
