package pg

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pgjson"
)

// maxSkippedRows bounds how far past a cap a statement may run so that held rows can be handed on.
const maxSkippedRows = 100_000

// Sink takes a statement's rows, one at a time and in order.
type Sink interface {
	// Room is the most bytes on the wire that the sink could still take. A row past that ends the result unread.
	Room() int
	// Take gets a cell for each of the statement's Columns, nil for NULL, for that column's Codec to read. The cells are
	// valid only during the call. It must keep all of the row or none, since a row that fails with the codec's
	// UnknownTypeError comes again. memory.ErrFull ends the result at ByteCap.
	Take(cells [][]byte) error
}

// Bounds say how far a statement runs. It is stopped at a cap, and nothing can then be committed.
type Bounds struct {
	MaxRows int
	// Finish lets the statement run to its end past a cap.
	Finish bool
	// Whole says that a result over a cap is thrown away.
	Whole bool
	// Last says that the call runs nothing after this statement, so a read-only one can be rolled back in the same write.
	Last bool
}

// Cap names the limit that a result went over.
type Cap int

// RowCap is Bounds.MaxRows, and ByteCap the sink's room.
const (
	NoCap Cap = iota
	RowCap
	ByteCap
)

// Outcome is what running a statement gave.
type Outcome struct {
	// Rows is how many the sink took, and Affected the count that Postgres gave at the statement's end.
	Rows     int
	Affected int64
	Exceeded Cap
}

var errCapped = errors.New("a cap was reached")

// Run executes the statement and hands its rows to the sink, straight from the read buffer.
func (s *Statement) Run(sink Sink, bounds Bounds, args ...any) (Outcome, error) {
	if err := s.send(bounds.Last, args); err != nil {
		return Outcome{}, err
	}
	rows := feed{Bounds: bounds, conn: s.conn, sink: sink}
	affected, err := s.conn.readRows(rows.onRow)
	if err == nil {
		err = rows.handHeld()
	}
	s.conn.freeLarge()
	if err != nil && !errors.Is(err, errCapped) {
		return Outcome{}, err
	}
	rows.Affected = affected
	return rows.Outcome, nil
}

func (s *Statement) send(last bool, args []any) error {
	c := s.conn
	formats := lists.Map(s.Columns, func(column Column) int16 { return column.Codec.Format })
	c.remember(s.parsed)
	c.ran = true
	c.callerSQL = s.parsed.sql
	c.queueExecute(s.parsed.name, args, formats)
	if s.Columns != nil {
		// pg_stat_statements counts a query when its portal is closed, which hanging up would not do.
		c.queue(&pgproto3.Close{ObjectType: 'P'})
	}
	c.noteStatement(s.parsed.sql)
	send := c.ask
	if last && c.mode == ReadOnly && c.savepoints == 0 && c.reusable() {
		send = c.askAndReset
	}
	if err := send(); err != nil {
		return err
	}
	if !s.repeated {
		return nil
	}
	_, _, err := c.await(bindComplete) // Only now has a remembered query started.
	return c.staleIfForgotten(err)
}

// feed passes rows from a connection to a sink.
type feed struct {
	Bounds
	Outcome
	conn  *Conn
	sink  Sink
	cells [][]byte
	// held rows wait for the statement's end, when the types met inside anonymous records can be looked up.
	held     [][]byte
	heldSize int
	skipped  int
}

func (f *feed) onRow() error {
	switch {
	case f.Exceeded != NoCap:
	case f.Rows+len(f.held) >= f.MaxRows:
		f.Exceeded = RowCap
	case f.heldSize+f.conn.unread-readBufferSize > f.sink.Room():
		f.Exceeded = ByteCap
	default:
		body, err := f.conn.readBody()
		if err != nil {
			return err
		}
		if err := f.handOrHold(body); err != nil {
			return err
		}
	}
	if f.Exceeded == NoCap || f.Finish {
		return nil
	}
	if f.held == nil || f.Whole {
		return errCapped
	}
	f.skipped++
	if f.skipped > maxSkippedRows {
		return fault.New("a long result cannot be cut short while it has anonymous records that hold user-defined types").
			WithHint("Add a LIMIT, or cast the record to text.")
	}
	return nil
}

func (f *feed) handOrHold(body []byte) error {
	if f.held == nil {
		err := f.hand(body)
		if _, unknown := errors.AsType[*pgjson.UnknownTypeError](err); !unknown {
			return err
		}
	}
	if err := f.conn.lease.Reserve(len(body)); err != nil {
		return err
	}
	f.held, f.heldSize = append(f.held, slices.Clone(body)), f.heldSize+len(body)
	return nil
}

func (f *feed) handHeld() error {
	for _, body := range f.held {
		taken := f.Rows
		err := f.hand(body)
		for looked := uint32(0); err != nil; err = f.hand(body) {
			unknown, ok := errors.AsType[*pgjson.UnknownTypeError](err)
			if !ok || unknown.OID == looked {
				return err
			}
			looked = unknown.OID
			if err := f.conn.loadTypes([]uint32{looked}); err != nil {
				return err
			}
		}
		if f.Rows == taken {
			return errCapped
		}
	}
	return nil
}

func (f *feed) hand(body []byte) error {
	f.cells = splitRow(f.cells[:0], body)
	switch err := f.sink.Take(f.cells); {
	case err == nil:
		f.Rows++
	case errors.Is(err, memory.ErrFull):
		f.Exceeded = ByteCap
	default:
		return err
	}
	return nil
}
