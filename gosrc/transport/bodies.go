package transport

import (
	"container/list"
	"errors"
	"net/http"
	"sync"
	"time"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/memory"
)

// maxArriving bounds the bodies on their way, which HTTP/2 would otherwise multiply by its streams.
const maxArriving = 512

// bodies reads request bodies. At the bound it gives up on the oldest, so that stalled senders cannot keep a cancel out.
type bodies struct {
	mu       sync.Mutex
	arriving list.List
}

// read returns the body, or refuses the request.
func (b *bodies) read(w http.ResponseWriter, r *http.Request, lease *memory.Lease) (body []byte, ok bool) {
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= mcp.MaxMessageSize {
		place := b.enter(w)
		body, err = lease.ReadAll(http.MaxBytesReader(w, r.Body, mcp.MaxMessageSize))
		b.leave(place)
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		refuse(w, http.StatusRequestEntityTooLarge, "the request body is larger than 4 MiB")
	case errors.Is(err, memory.ErrBusy):
		refuse(w, http.StatusServiceUnavailable, err.Error())
	case err != nil:
		w.Header().Set("Connection", "close")
		refuse(w, http.StatusRequestTimeout, "the request body did not arrive whole")
	}
	return body, err == nil
}

func (b *bodies) enter(w http.ResponseWriter) *list.Element {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.arriving.Len() >= maxArriving {
		oldest := b.arriving.Remove(b.arriving.Front()).(http.ResponseWriter)
		_ = http.NewResponseController(oldest).SetReadDeadline(time.Now()) // Fails only if it is closed already.
	}
	return b.arriving.PushBack(w)
}

func (b *bodies) leave(place *list.Element) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arriving.Remove(place)
}
