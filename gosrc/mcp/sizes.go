package mcp

import "mcp_endpoint/gosrc/rawjson"

// What official clients can read. Both drop the connection at a longer message, even though its call has committed.
const (
	// MaxLineSize is the TypeScript client's limit on stdio.
	MaxLineSize = 10 << 20
	// MaxEventSize is the Python client's limit on a server-sent event.
	MaxEventSize = 1 << 20
)

// EnvelopeSize bounds what a reply holds beside the text of its result. Most of it is for notices, escaped.
const EnvelopeSize = 64 << 10

// RoomForText is how long the text of the request's result may be once it is escaped, or 0 for no bound.
// Whoever has raised the cap on results past MaxLineSize has a client that reads longer lines.
func (r *Request) RoomForText(maxResultBytes int) int {
	if !r.OnStdio {
		return 0
	}
	return max(MaxLineSize, maxResultBytes) - EnvelopeSize - len(r.ID)
}

// FitOneEvent reports whether the replies are sure to stay within MaxEventSize.
func FitOneEvent(replies []*Reply) bool {
	size := EnvelopeSize
	for _, reply := range replies {
		if reply.text == nil || reply.image != nil {
			var counted byteCounter
			_ = AsEvent.Write(&counted, []*Reply{reply}, false) // Counting cannot fail.
			size += int(counted)
			continue
		}
		if reply.text.Len() > MaxEventSize {
			return false
		}
		size += len(reply.id) + rawjson.EscapedLen(reply.notices)
		for chunk := range reply.text.Chunks() {
			size += rawjson.EscapedLen(chunk)
		}
	}
	return size <= MaxEventSize
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}
