package transport

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"mcp_endpoint/gosrc/mcp"
)

const (
	keepAliveInterval = 15 * time.Second
	// replyTimeout is how long a client may take to read a reply, whose memory stays reserved until then.
	replyTimeout = 30 * time.Second
	// briefTimeout is for a few bytes, such as an event, which is sent while its call holds a Postgres connection.
	briefTimeout = 2 * time.Second
)

// stream is the answer to one POST: server-sent events, or plain JSON for a client that accepts only that.
// Nothing is sent until there is something to say, so a quick call costs one write.
type stream struct {
	w      http.ResponseWriter
	events bool
	// mayUseJSON lets a reply that is too long for one event go as plain JSON, until something has been streamed.
	mayUseJSON bool

	mu        sync.Mutex
	keepAlive *time.Timer
	ended     bool
}

func newStream(w http.ResponseWriter, r *http.Request) *stream {
	accept := strings.ToLower(strings.Join(r.Header.Values("Accept"), ","))
	acceptsJSON := strings.Contains(accept, "application/json")
	s := &stream{
		w: w, events: strings.Contains(accept, "text/event-stream") || !acceptsJSON,
		// A script that sends no version may read nothing but events, whatever it says that it accepts.
		mayUseJSON: acceptsJSON && r.Header.Get(versionHeader) != "",
	}
	if s.events {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.keepAlive = time.AfterFunc(keepAliveInterval, func() { s.sendEarly([]byte(": keep-alive\n\n")) })
	}
	return s
}

func (s *stream) notify(message []byte) { s.sendEarly(mcp.AsEvent.Wrap(message)) }

// sendEarly sends text ahead of the reply. A failed write ends the request's context, and with it the call.
func (s *stream) sendEarly(text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || !s.events {
		return
	}
	s.mayUseJSON = false
	s.w.Header().Set("Content-Type", "text/event-stream")
	s.w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(briefTimeout))
	_, _ = s.w.Write(text)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
	s.keepAlive.Reset(keepAliveInterval)
}

func (s *stream) reply(replies []*mcp.Reply, batch bool) {
	s.end()
	framing, contentType := mcp.AsEvent, "text/event-stream"
	if !s.events || s.mayUseJSON && !mcp.FitOneEvent(replies) {
		framing, contentType = mcp.AsBody, "application/json"
	}
	s.w.Header().Set("Content-Type", contentType)
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(replyTimeout))
	_ = framing.Write(s.w, replies, batch) // No reply can be resumed, so there is nothing to do about a lost one.
}

// end stops everything that is sent early.
func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	if s.events {
		s.keepAlive.Stop()
	}
}
