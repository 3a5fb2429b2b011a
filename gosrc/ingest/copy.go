package ingest

import (
	"bytes"
	"context"
	"errors"
	"io"
)

const copyNull = `\N`

// copyReader makes rows as they are asked for.
type copyReader struct {
	ctx context.Context
	// appendRow adds one row and its newline, or returns nil and io.EOF.
	appendRow func(out []byte) ([]byte, error)
	unread    bytes.Buffer
	ended     bool
}

func (r *copyReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	if r.unread.Len() == 0 {
		r.unread.Reset()
		for r.unread.Len() < len(p) && !r.ended {
			row, err := r.appendRow(r.unread.AvailableBuffer())
			r.ended = errors.Is(err, io.EOF)
			if err != nil && !r.ended {
				return 0, err
			}
			r.unread.Write(row)
		}
	}
	return r.unread.Read(p)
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
