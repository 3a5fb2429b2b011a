package ingest

import (
	"context"
	"errors"
	"io"
)

const copyNull = `\N`

// copyReader makes rows as they are asked for.
type copyReader struct {
	ctx context.Context
	// appendRow adds one row and its newline, or returns io.EOF.
	appendRow      func(out []byte) ([]byte, error)
	buffer, unread []byte
	ended          bool
}

func (r *copyReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	if len(r.unread) == 0 {
		for r.buffer = r.buffer[:0]; len(r.buffer) < len(p) && !r.ended; {
			longer, err := r.appendRow(r.buffer)
			if r.ended = errors.Is(err, io.EOF); err == nil {
				r.buffer = longer
			} else if !r.ended {
				return 0, err
			}
		}
		r.unread = r.buffer
	}
	n := copy(p, r.unread)
	if r.unread = r.unread[n:]; n == 0 && r.ended {
		return 0, io.EOF
	}
	return n, nil
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendEscaped[Text string | []byte](out []byte, text Text) []byte {
	start := 0
	for i := range len(text) {
		if escape := copyEscapes[text[i]]; escape != 0 {
			out, start = append(append(out, text[start:i]...), '\\', escape), i+1
		}
	}
	return append(out, text[start:]...)
}

// endRow turns the tab that follows the last value into the end of the row.
func endRow(out []byte) []byte {
	out[len(out)-1] = '\n'
	return out
}
