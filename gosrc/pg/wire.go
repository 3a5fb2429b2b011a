package pg

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/memory"
)

// Messages from the backend, by their type byte.
const (
	bindComplete    = '2'
	commandComplete = 'C'
	copyIn          = 'G'
	copyOut         = 'H'
	dataRow         = 'D'
	emptyQuery      = 'I'
	errorResponse   = 'E'
	noData          = 'n'
	noticeResponse  = 'N'
	paramTypes      = 't'
	parseComplete   = '1'
	readyForQuery   = 'Z'
	rowDescription  = 'T'
	// skipped stands for any message that has been dealt with already.
	skipped = 0
)

const (
	readBufferSize = 64 << 10
	// maxReportSize is how much of an error or notice is kept. A statement can raise one of a gigabyte.
	maxReportSize = 8 << 10
)

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, readBufferSize) }}

// wire frames the protocol's messages. pgproto3's Frontend allocates a message before its caller learns
// the size; here the size comes first, so a large body is charged to the budget or never read into memory.
type wire struct {
	socket net.Conn
	reader *bufio.Reader
	unsent []byte
	// unread is the size of the body that belongs to the last header.
	unread int
	// large holds a body that does not fit in the reader's buffer.
	large []byte
	lease *memory.Lease
	// encodeErr is kept for flush, so that queueing needs no error checks.
	encodeErr error
}

func newWire(socket net.Conn) wire {
	reader := readers.Get().(*bufio.Reader)
	reader.Reset(socket)
	return wire{socket: socket, reader: reader}
}

func (w *wire) queue(message pgproto3.FrontendMessage) {
	if w.encodeErr == nil {
		w.unsent, w.encodeErr = message.Encode(w.unsent)
	}
}

func (w *wire) flush() error {
	if w.encodeErr != nil {
		return w.encodeErr
	}
	_, err := w.socket.Write(w.unsent)
	w.unsent = w.unsent[:0]
	if cap(w.unsent) > 2*readBufferSize {
		w.unsent = nil
	}
	return err
}

// resetIfKilled makes this process's death reset a TCP connection. An orderly close would wait behind unsent data,
// so a backend that is blocked, and not reading, would never see it and would keep its locks.
func (w *wire) resetIfKilled(on bool) {
	socket, linger := w.socket, -1
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn()
	}
	if on {
		linger = 0
	}
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(linger) // Fails only on a closed socket.
	}
}

// header moves to the next message, skipping the last one's body if nobody asked for it.
func (w *wire) header() (kind byte, err error) {
	header, err := w.peekHeader()
	if err != nil {
		return 0, err
	}
	kind, w.unread = header[0], int(binary.BigEndian.Uint32(header[1:]))-4
	_, err = w.reader.Discard(5)
	return kind, err
}

func (w *wire) peekHeader() ([]byte, error) {
	skipped, err := w.reader.Discard(w.unread)
	w.unread -= skipped
	if err != nil {
		return nil, err
	}
	return w.reader.Peek(5)
}

// body returns the current message's body, valid until the next header.
func (w *wire) body() ([]byte, error) {
	if w.unread <= readBufferSize {
		return w.reader.Peek(w.unread)
	}
	if w.unread > cap(w.large) {
		if err := w.lease.Reserve(w.unread - cap(w.large)); err != nil {
			return nil, err
		}
		w.large = make([]byte, w.unread)
	}
	body := w.large[:w.unread]
	w.unread = 0
	_, err := io.ReadFull(w.reader, body)
	return body, err
}

func (w *wire) freeLarge() {
	w.lease.Return(cap(w.large))
	w.large = nil
}

// report decodes the current error or notice, cut short if it is huge.
func (w *wire) report() (*pgproto3.ErrorResponse, error) {
	body, err := w.reader.Peek(min(w.unread, maxReportSize))
	if err != nil {
		return nil, err
	}
	if len(body) < w.unread {
		body = append(body[:len(body):len(body)], "...\x00\x00"...)
	}
	report := new(pgproto3.ErrorResponse)
	return report, report.Decode(body)
}

// awaitExit returns when the backend's process has gone, which is what closes its socket.
func (w *wire) awaitExit() {
	_, _ = w.reader.WriteTo(io.Discard) // An error means the same as the end.
	_ = w.socket.Close()
	w.reader.Reset(nil)
	readers.Put(w.reader)
}

// lostError explains a failed read or write: the end of the call's context interrupts both.
func lostError(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == memory.ErrBusy || err == errNUL || err == ErrTransactionControl: //nolint:errorlint // These come unwrapped.
		return err
	}
	return fmt.Errorf("the connection to Postgres was lost: %w", err)
}
