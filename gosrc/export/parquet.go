package export

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"

	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/lists"
)

const (
	// rowGroupSize is about how many bytes of values are held before they are written.
	rowGroupSize = 4 << 20
	// chunkOverhead is about what the footer holds for each column of a row group.
	chunkOverhead = 512
	// columnMemory is about what parquet-go holds for a column, however few its values.
	columnMemory = 48 << 10
)

// parquetWriter takes two passes, because a column's type depends on all its values: a sum has no declared scale, and any
// date may be infinite. The first keeps the cells in a scratch file, each after its size, which is -1 for NULL.
type parquetWriter struct {
	Job
	scratch *downloads.File
	packer  *s2.Writer
	columns []*parquetColumn
	rows    int
	buffer  []byte
}

func startParquet(job Job) (Writer, error) {
	scratch, err := job.File.Scratch()
	if err != nil {
		return nil, err
	}
	packer := s2.NewWriter(scratch, s2.WriterConcurrency(1), s2.WriterBlockSize(4*bufferSize))
	w := &parquetWriter{Job: job, scratch: scratch, packer: packer, columns: lists.Map(job.Columns, newParquetColumn)}
	return w, job.Reserve(3*rowGroupSize + len(w.columns)*columnMemory)
}

func (w *parquetWriter) Write(cells, _ [][]byte) error {
	w.buffer = w.buffer[:0]
	for i, cell := range cells {
		size := int64(-1)
		if cell != nil {
			size = int64(len(cell))
			w.columns[i].survey(cell)
		}
		w.buffer = append(binary.AppendVarint(w.buffer, size), cell...)
	}
	w.rows++
	_, err := w.packer.Write(w.buffer)
	return err
}

// orderedGroup keeps the result's order of columns, which parquet.Group would sort by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (w *parquetWriter) Close() (note string, err error) {
	err = w.packer.Close()
	if err != nil {
		return "", err
	}
	root, asText := orderedGroup{Group: parquet.Group{}}, []string{}
	for _, column := range w.columns {
		name := column.Name
		isOthers := func(other *parquetColumn) bool { return other.Name == name && name != column.Name }
		for n := 2; root.Group[name] != nil || slices.ContainsFunc(w.columns, isOthers); n++ {
			name = fmt.Sprintf("%s_%d", column.Name, n)
		}
		root.Group[name] = column.node()
		root.fields = append(root.fields, parquet.Group{name: root.Group[name]}.Fields()...)
		if column.asText {
			asText = append(asText, name)
		}
	}
	if len(asText) > 0 {
		note = fmt.Sprintf("Columns %q are text, as no type of Parquet's holds all their values exactly.", asText)
	}
	// Plain encoding, Snappy and pages of version 1 are what every reader knows.
	return note, w.writeRows(parquet.NewGenericWriter[any](w.File, parquet.NewSchema("result", root), parquet.Compression(&parquet.Snappy),
		parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1), parquet.DataPageStatistics(false),
		parquet.PageBufferSize(min(bufferSize, rowGroupSize/len(w.columns)))))
}

func (w *parquetWriter) writeRows(out *parquet.GenericWriter[any]) error {
	in, rows, held := s2.NewReader(w.scratch.Content()), []parquet.Row{nil}, 0
	for range w.rows {
		rows[0] = rows[0][:0]
		for i, column := range w.columns {
			cell, err := column.readCell(in)
			if err != nil {
				return err
			}
			rows[0] = column.appendValues(rows[0], cell, i)
			held += len(cell) + len(column.texts) + 1
			column.longest = max(column.longest, len(cell), len(column.texts))
		}
		_, err := out.WriteRows(rows)
		if err == nil && held >= rowGroupSize {
			held, err = 0, w.flush(out)
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
}

// flush ends a row group, of which parquet-go keeps each column's least and greatest value until the file ends.
func (w *parquetWriter) flush(out *parquet.GenericWriter[any]) error {
	kept := 0
	for _, column := range w.columns {
		kept += 2*column.longest + chunkOverhead
		column.longest = 0
	}
	return cmp.Or(w.Reserve(kept), out.Flush())
}

func (c *parquetColumn) readCell(in *s2.Reader) ([]byte, error) {
	size, err := binary.ReadVarint(in)
	if err != nil || size < 0 {
		return nil, err
	}
	c.cell = slices.Grow(c.cell[:0], int(size)+1)[:size] // Never nil, which is NULL.
	_, err = io.ReadFull(in, c.cell)
	return c.cell, err
}
