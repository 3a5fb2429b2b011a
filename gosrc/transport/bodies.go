package transport

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/memory"
)

const (
	// maxArriving bounds the bodies on their way, which HTTP/2 would otherwise multiply by its streams.
	maxArriving = 512
	// maxArrivingBytes is half of the memory budget. No sender has logged in yet, so the rest is kept for callers that have.
	maxArrivingBytes = 64 << 20
	// smallBody is the size up to which a body is never short of room. Cancels and most calls are far smaller.
	smallBody = 32 << 10
	// slowBody is how long a body with credentials may take before it must give way to newer ones.
	slowBody = time.Second
)

// bodies reads request bodies. At a bound it gives up on the oldest, so that stalled senders cannot keep others out.
type bodies struct {
	mu       sync.Mutex
	arriving []*arrival
	bytes    int
}

// arrival is one body on its way. It pays for its bytes as they come, so a length that is only announced costs nothing.
type arrival struct {
	all       *bodies
	source    io.Reader
	control   *http.ResponseController
	lease     *memory.Lease
	anonymous bool
	since     time.Time
	bytes     int
	dropped   bool
}

// read returns the body, or refuses the request.
func (b *bodies) read(w http.ResponseWriter, r *http.Request, lease *memory.Lease) (body []byte, ok bool) {
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= mcp.MaxMessageSize {
		body, err = b.readAll(&arrival{
			all: b, source: http.MaxBytesReader(w, r.Body, mcp.MaxMessageSize), control: http.NewResponseController(w), lease: lease,
			anonymous: r.Header.Get("Authorization") == "", since: time.Now(),
		})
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

func (b *bodies) readAll(a *arrival) ([]byte, error) {
	b.mu.Lock()
	if len(b.arriving) >= maxArriving {
		b.drop(b.arriving[0])
	}
	b.arriving = append(b.arriving, a)
	b.mu.Unlock()

	body, err := io.ReadAll(a)

	b.mu.Lock()
	b.forget(a)
	b.mu.Unlock()
	if err == nil {
		err = a.lease.Reserve(len(body)) // Once more, since the body is decoded into a copy.
	}
	if err != nil {
		a.lease.Close() // The refusal may take a while to send.
		return nil, err
	}
	return body, nil
}

func (a *arrival) Read(p []byte) (int, error) {
	n, err := a.source.Read(p)
	if !a.all.makeRoom(a, n) || a.lease.Reserve(n) != nil {
		return 0, memory.ErrBusy
	}
	return n, err
}

// makeRoom counts more bytes of a body. If they do not fit, it drops the oldest bodies that must give way.
func (b *bodies) makeRoom(a *arrival, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.dropped {
		return bytes == 0
	}
	a.bytes += bytes
	b.bytes += bytes
	for a.bytes > smallBody && b.bytes > maxArrivingBytes {
		i := slices.IndexFunc(b.arriving, func(other *arrival) bool { return other != a && other.givesWayTo(a) })
		if i < 0 {
			return false
		}
		b.drop(b.arriving[i])
	}
	return true
}

func (a *arrival) givesWayTo(other *arrival) bool {
	return a.bytes > smallBody && (a.anonymous || !other.anonymous && time.Since(a.since) > slowBody)
}

func (b *bodies) drop(a *arrival) {
	b.forget(a)
	a.dropped = true
	_ = a.control.SetReadDeadline(time.Now()) // Fails only if it is closed already.
}

func (b *bodies) forget(a *arrival) {
	if i := slices.Index(b.arriving, a); i >= 0 {
		b.arriving = slices.Delete(b.arriving, i, i+1)
		b.bytes -= a.bytes
	}
}
