package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"
)

// flushSize is how much of a reply is gathered before it is written.
const flushSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Write sends the replies as one line of JSON between prefix and suffix: an array for a batch, else the only one.
// A tool's text is escaped on its way out, so it is never held twice.
func Write(w io.Writer, prefix string, replies []*Reply, batch bool, suffix string) error {
	pooled := buffers.Get().(*[]byte)
	defer buffers.Put(pooled)
	out := replyWriter{destination: w, buffer: append((*pooled)[:0], prefix...)}

	if batch {
		out.literal("[")
	}
	for i, reply := range replies {
		if i > 0 {
			out.literal(",")
		}
		out.reply(reply)
	}
	if batch {
		out.literal("]")
	}
	out.literal(suffix)
	out.flush()

	if cap(out.buffer) <= 4*flushSize {
		*pooled = out.buffer
	}
	return out.err
}

type replyWriter struct {
	destination io.Writer
	buffer      []byte
	err         error
}

func (w *replyWriter) reply(reply *Reply) {
	w.literal(`{"jsonrpc":"2.0","id":`)
	if reply.id == nil {
		w.literal("null")
	}
	w.buffer = append(w.buffer, reply.id...)
	switch {
	case reply.Error != nil:
		w.literal(`,"error":`)
		w.buffer = append(w.buffer, marshal(reply.Error)...)
	case reply.result != nil:
		w.literal(`,"result":`)
		w.buffer = append(w.buffer, marshal(reply.result)...)
	default:
		w.toolResult(reply)
	}
	w.literal("}")
}

func (w *replyWriter) toolResult(reply *Reply) {
	w.literal(`,"result":{"content":[{"type":"text","text":"`)
	if reply.text == nil {
		w.escaped([]byte(reply.failure))
	} else {
		for chunk := range reply.text.Chunks() {
			w.escaped(chunk)
		}
	}
	if reply.notices != "" {
		w.literal(`"},{"type":"text","text":"`)
		w.escaped([]byte(strings.ToValidUTF8(reply.notices, "\uFFFD")))
	}
	if reply.text == nil {
		w.literal(`"}],"isError":true`)
	} else {
		w.literal(`"}],"isError":false`)
	}
	if reply.stateless {
		w.literal(`,"resultType":"complete"`)
	}
	w.literal("}")
}

func (w *replyWriter) literal(text string) { w.buffer = append(w.buffer, text...) }

// escaped writes the inside of a JSON string. It works byte by byte, so text may start or end inside a character.
func (w *replyWriter) escaped(text []byte) {
	const hex = "0123456789abcdef"
	out := w.buffer
	for _, b := range text {
		switch {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b >= ' ':
			out = append(out, b)
		case b == '\n':
			out = append(out, '\\', 'n')
		default:
			out = append(out, '\\', 'u', '0', '0', hex[b>>4], hex[b&0xf])
		}
	}
	if w.buffer = out; len(out) >= flushSize {
		w.flush()
	}
}

func (w *replyWriter) flush() {
	if w.err == nil {
		_, w.err = w.destination.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

// marshal encodes a value of this package's own making, which cannot fail.
func marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
