package pg

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/sqltext"
)

const (
	// wireToJSONRatio bounds how much larger a row is on the wire than as JSON: an int8 in an array is 12 bytes or 2.
	wireToJSONRatio = 6
	// maxSkippedRows bounds how far past a cap a statement may run so that held rows can be written.
	maxSkippedRows = 100_000
	// rowSlack is room for a row that is a little longer than predicted. Past that, its chunk is copied.
	rowSlack = 512
)

// Layout says how rows are written, and how many.
type Layout struct {
	// Objects writes each row as an object keyed by column name, and not as an array.
	Objects           bool
	MaxRows, MaxBytes int
	// Finish lets the statement run to its end past a cap. Otherwise it is stopped there, and nothing can be committed.
	Finish bool
	// Take, if set, gets each row as a JSON array, and nothing is written. MaxBytes then bounds one row.
	// The row is valid only during the call. One that is not taken ends the result at ByteCap.
	Take func(row rawjson.Value) (taken bool, err error)
	// Last says that the call runs nothing after this statement, so a read-only one can be rolled back in the same write.
	Last bool
}

// Cap names the limit that a result went over.
type Cap int

// The caps of a Layout.
const (
	NoCap Cap = iota
	RowCap
	ByteCap
)

// Outcome is what running a statement gave.
type Outcome struct {
	// Rows is how many were written, and Affected the count that Postgres gave at the statement's end.
	Rows     int
	Affected int64
	Exceeded Cap
}

var errCapped = errors.New("a cap was reached")

// Run executes the statement and writes its rows, if it returns any, to out as one JSON array.
func (s *Statement) Run(out *memory.Text, layout Layout, args ...any) (Outcome, error) {
	c := s.conn
	writer := rowWriter{Layout: layout, conn: c, columns: s.Columns, out: out, growth: 1, end: out.Len() + layout.MaxBytes - len("]")}
	formats := make([]int16, len(s.Columns))
	for i, column := range s.Columns {
		formats[i] = column.Codec.Format
	}
	if s.Columns != nil {
		if err := writer.open(); err != nil {
			return Outcome{}, err
		}
	}

	c.remember(s.parsed)
	c.ran = true
	c.callerSQL = s.parsed.sql
	c.queueExecute(s.parsed.name, args, formats)
	if s.Columns != nil {
		// pg_stat_statements counts a query when its portal is closed, which hanging up would not do.
		c.queue(&pgproto3.Close{ObjectType: 'P'})
	}
	send := c.ask
	if layout.Last && c.mode == ReadOnly && c.savepoints == 0 && c.reusable() {
		send = c.askAndReset
	}
	if err := send(); err != nil {
		return Outcome{}, err
	}
	if c.transaction == implicit && sqltext.CanCommit(s.parsed.sql) {
		c.transaction = unsettled
	}
	if s.repeated {
		if err := c.awaitRebind(); err != nil {
			return Outcome{}, err
		}
	}
	affected, err := c.readRows(writer.onRow)
	if err == nil {
		err = writer.writeHeld()
	}
	c.freeLarge()
	if err != nil && !errors.Is(err, errCapped) {
		return Outcome{}, err
	}
	writer.Affected = affected
	if s.Columns == nil || layout.Take != nil {
		return writer.Outcome, nil
	}
	_, err = out.Write([]byte("]"))
	return writer.Outcome, err
}

// rowWriter encodes rows straight from the read buffer into the reply.
type rowWriter struct {
	Layout
	Outcome
	conn    *Conn
	columns []Column
	out     *memory.Text
	// end is the length that out may reach.
	end int
	// prefixes holds what precedes each value: a comma and, in objects, the key.
	prefixes [][]byte
	values   [][]byte
	// handed is the buffer of the row that Take gets.
	handed []byte
	// growth is the last row's size as JSON over its size on the wire. It predicts the room that the next one needs.
	growth float64
	// held rows wait for the statement's end, when the types met inside anonymous records can be looked up.
	held     [][]byte
	heldSize int
	skipped  int
}

func (w *rowWriter) open() error {
	w.prefixes = make([][]byte, len(w.columns))
	for i, column := range w.columns {
		if i > 0 {
			w.prefixes[i] = []byte(",")
		}
		if w.Objects {
			if slices.ContainsFunc(w.columns[:i], func(earlier Column) bool { return earlier.Name == column.Name }) {
				return fmt.Errorf("the result has two columns named %q: give one of them another name with AS", column.Name)
			}
			w.prefixes[i] = append(rawjson.AppendString(w.prefixes[i], column.Name), ':')
		}
	}
	if w.Take != nil {
		return nil
	}
	_, err := w.out.Write([]byte("["))
	return err
}

func (w *rowWriter) onRow() error {
	switch {
	case w.Exceeded != NoCap:
	case w.Rows+len(w.held) >= w.MaxRows:
		w.Exceeded = RowCap
	case w.heldSize+w.conn.unread > readBufferSize+wireToJSONRatio*(w.end-w.out.Len()):
		w.Exceeded = ByteCap
	default:
		body, err := w.conn.body()
		if err != nil {
			return w.conn.lose(err)
		}
		if err := w.writeOrHold(body); err != nil {
			return err
		}
	}
	if w.Exceeded == NoCap || w.Finish {
		return nil
	}
	// Objects over a cap are never sent, so held ones need not be written.
	if w.held == nil || w.Objects {
		return errCapped
	}
	if w.skipped++; w.skipped > maxSkippedRows {
		return errors.New("a long result cannot be cut short while it has anonymous records that hold user-defined types\n" +
			"HINT: Add a LIMIT, or cast the record to text.")
	}
	return nil
}

func (w *rowWriter) writeOrHold(body []byte) error {
	if w.held == nil {
		err := w.write(body)
		if _, unknown := errors.AsType[*pgjson.UnknownTypeError](err); !unknown {
			return err
		}
	}
	if err := w.conn.lease.Reserve(len(body)); err != nil {
		return err
	}
	w.held, w.heldSize = append(w.held, slices.Clone(body)), w.heldSize+len(body)
	return nil
}

func (w *rowWriter) writeHeld() error {
	for _, body := range w.held {
		written := w.Rows
		err := w.write(body)
		for looked := uint32(0); err != nil; err = w.write(body) {
			unknown, ok := errors.AsType[*pgjson.UnknownTypeError](err)
			if !ok || unknown.OID == looked {
				return err
			}
			looked = unknown.OID
			if err := w.conn.loadTypes([]uint32{looked}); err != nil {
				return err
			}
		}
		if w.Rows == written {
			return errCapped
		}
	}
	return nil
}

// write adds one whole row to the reply, or none of it.
func (w *rowWriter) write(body []byte) error {
	if w.Take != nil {
		return w.hand(body)
	}
	left := w.end - w.out.Len()
	row, err := w.out.Tail(min(left, int(float64(len(body))*w.growth)+rowSlack))
	if err != nil {
		return err
	}
	start, limit := len(row), len(row)+left
	if w.Rows > 0 {
		row = append(row, ',')
	}
	brackets := "[]"
	if w.Objects {
		brackets = "{}"
	}
	row = append(row, brackets[0])
	w.values = splitRow(w.values[:0], body)
	for i, value := range w.values {
		if row, err = w.columns[i].Codec.Append(append(row, w.prefixes[i]...), value, limit); err != nil {
			if errors.Is(err, pgjson.ErrTooLarge) {
				break
			}
			return fmt.Errorf("column %q: %w", w.columns[i].Name, err)
		}
	}
	if err != nil || len(row) >= limit || !w.out.Fits(row) {
		w.Exceeded = ByteCap
		return nil
	}
	w.Rows++
	w.growth = float64(len(row)-start) / float64(len(body))
	return w.out.Keep(append(row, brackets[1]))
}
