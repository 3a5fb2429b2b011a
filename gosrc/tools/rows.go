package tools

import (
	"slices"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
)

// wireToJSONRatio bounds how much larger a row is on the wire than as JSON: an int8 in an array is 12 bytes or 2.
const wireToJSONRatio = 6

// JSONRows says how a statement's rows become JSON.
type JSONRows struct {
	pg.Bounds
	// Objects makes each row an object keyed by column name, and not an array.
	Objects bool
	// MaxBytes is the size that the reply may reach with the rows, which go straight into it with commas between them.
	MaxBytes int
	// Keep, if set, gets each row in place of the reply, and MaxBytes bounds one row. The row is valid only during the
	// call. memory.ErrFull ends the result.
	Keep func(row rawjson.Value) error
}

// jsonSink is the pg.Sink that renders rows as JSON.
type jsonSink struct {
	JSONRows
	out     *memory.Text
	columns []pg.Column
	// prefixes holds what precedes each value: a comma and, in objects, the key.
	prefixes [][]byte
	// opening precedes the next row's values, and closing follows them.
	opening, closing string
	// growth is the last row's size as JSON over its size on the wire. It predicts the room that the next one needs.
	growth float64
}

// RunAsJSON runs the statement and renders its rows.
func (c *Call) RunAsJSON(statement *pg.Statement, rows JSONRows, args ...any) (pg.Outcome, error) {
	sink, err := newJSONSink(c.Out, statement.Columns, rows)
	if err != nil {
		return pg.Outcome{}, err
	}
	return statement.Run(sink, rows.Bounds, args...)
}

func newJSONSink(out *memory.Text, columns []pg.Column, rows JSONRows) (*jsonSink, error) {
	sink := &jsonSink{JSONRows: rows, out: out, columns: columns, prefixes: make([][]byte, len(columns)), opening: "[", closing: "]", growth: 1}
	if rows.Objects {
		sink.opening, sink.closing = "{", "}"
	}
	for i, column := range columns {
		if i > 0 {
			sink.prefixes[i] = []byte(",")
		}
		if rows.Objects {
			if slices.ContainsFunc(columns[:i], func(earlier pg.Column) bool { return earlier.Name == column.Name }) {
				return nil, fault.New("the result has two columns named %q: give one of them another name with AS", column.Name)
			}
			sink.prefixes[i] = append(rawjson.AppendString(sink.prefixes[i], column.Name), ':')
		}
	}
	return sink, nil
}

func (s *jsonSink) Room() int { return wireToJSONRatio * s.left() }

func (s *jsonSink) left() int {
	if s.Keep != nil {
		return s.MaxBytes
	}
	return s.MaxBytes - s.out.Len()
}

func (s *jsonSink) Take(cells [][]byte) error {
	size := 1
	for _, cell := range cells {
		size += len(cell) + len(`"",`)
	}
	row, err := s.out.Draft(int(float64(size)*s.growth), s.left(), func(row []byte, limit int) ([]byte, error) {
		return s.render(row, cells, limit)
	})
	if err != nil {
		return err
	}
	s.growth = float64(len(row)) / float64(size)
	if s.Keep != nil {
		return s.Keep(row)
	}
	if !s.out.Fits(row) {
		return memory.ErrFull
	}
	if s.opening[0] != ',' {
		s.opening = "," + s.opening
	}
	_, err = s.out.Write(row)
	return err
}

func (s *jsonSink) render(row []byte, cells [][]byte, limit int) (_ []byte, err error) {
	row = append(row, s.opening...)
	for i, cell := range cells {
		row, err = s.columns[i].Codec.Append(append(row, s.prefixes[i]...), cell, limit)
		if err != nil {
			return nil, fault.New("column %q: %w", s.columns[i].Name, err)
		}
	}
	if len(row) >= limit {
		return nil, memory.ErrFull
	}
	return append(row, s.closing...), nil
}
