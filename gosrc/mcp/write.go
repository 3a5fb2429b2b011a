package mcp

import (
	"cmp"
	"encoding/base64"
	"io"
	"math"
	"strings"
	"sync"

	"mcp_endpoint/gosrc/rawjson"
)

// flushSize is how much of a reply is gathered before it is written.
const flushSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Framing is how a transport wraps a message.
type Framing struct {
	prefix, suffix string
	// unreadID stands for an id that could not be read. JSON-RPC says null, but clients on stdio drop such a message.
	unreadID string
}

// The framings of stdio, of a plain HTTP response and of a server-sent event.
var (
	AsLine  = Framing{suffix: "\n"}
	AsBody  = Framing{suffix: "\n", unreadID: "null"}
	AsEvent = Framing{prefix: "event: message\ndata: ", suffix: "\n\n", unreadID: "null"}
)

// Wrap frames a message that is encoded already.
func (f Framing) Wrap(message []byte) []byte {
	return append(append([]byte(f.prefix), message...), f.suffix...)
}

// Write sends the replies as one line of JSON: an array for a batch, else the only one.
// A tool's text is escaped on its way out, so it is never held twice.
func (f Framing) Write(w io.Writer, replies []*Reply, batch bool) error {
	pooled := buffers.Get().(*[]byte)
	defer buffers.Put(pooled)
	out := replyWriter{destination: w, buffer: append((*pooled)[:0], f.prefix...)}

	if batch {
		out.literal("[")
	}
	for i, reply := range replies {
		if i > 0 {
			out.literal(",")
		}
		out.reply(reply, f.unreadID)
	}
	if batch {
		out.literal("]")
	}
	out.literal(f.suffix)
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

func (w *replyWriter) reply(reply *Reply, unreadID string) {
	w.literal(`{"jsonrpc":"2.0"`)
	if id := cmp.Or(string(reply.id), unreadID); id != "" {
		w.literal(`,"id":` + id)
	}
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
	if reply.image != nil {
		w.literal(`"},{"type":"image","mimeType":"image/png","data":"`)
		w.buffer = base64.StdEncoding.AppendEncode(w.buffer, reply.image)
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
		w.literal(statelessMembers)
	}
	w.literal("}")
}

func (w *replyWriter) literal(text string) { w.buffer = append(w.buffer, text...) }

// escaped writes the inside of a JSON string.
func (w *replyWriter) escaped(text []byte) {
	if w.buffer, _ = rawjson.AppendEscaped(w.buffer, text, math.MaxInt); len(w.buffer) >= flushSize {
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
	text, err := rawjson.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
