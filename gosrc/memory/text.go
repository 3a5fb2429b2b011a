package memory

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	chunkSize = 32 << 10
	// endingRoom is what Fits leaves of the limit on escaped text, for the writes that end a result.
	endingRoom = 4 << 10
	// overrun is how far past its limit a renderer may write before it gives up.
	overrun = 512
)

// ErrFull says that something does not fit in the room that it was given.
var ErrFull = errors.New("there is no room for it")

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Text is a reply under construction, which cannot pass its cap. It grows by pooled chunks, so that a large one is
// never copied, and its lease pays for each before it exists.
type Text struct {
	lease      *Lease
	sealed     [][]byte
	sealedSize int
	tail       []byte
	reserved   int
	maxSize    int
	// escapedSize is counted only while there is a maxEscaped.
	escapedSize, maxEscaped int
}

// Text returns an empty text that draws on the lease.
func (l *Lease) Text() *Text { return &Text{lease: l, maxSize: math.MaxInt} }

// Len is the number of bytes kept so far.
func (t *Text) Len() int { return t.sealedSize + len(t.tail) }

// Limit sets the cap of an empty text and, unless escaped is 0, bounds its size as the inside of a JSON string.
func (t *Text) Limit(size, escaped int) { t.maxSize, t.maxEscaped = size, escaped }

// CountsEscapes reports whether the escaped size is bounded.
func (t *Text) CountsEscapes() bool { return t.maxEscaped > 0 }

// Fits reports whether the escaped text could take p, and still be ended.
func (t *Text) Fits(p []byte) bool {
	return t.maxEscaped == 0 || t.escapedSize+rawjson.EscapedLen(p) <= t.maxEscaped-endingRoom
}

// OverCap is the error for a result that the text cannot hold.
func (t *Text) OverCap() error {
	size, counted := fmt.Sprintf("%d bytes", t.maxSize), ""
	if t.maxSize%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB (%s)", t.maxSize>>20, size)
	}
	if t.CountsEscapes() {
		counted = " (on stdio, the escaped line counts too)"
	}
	return fault.New("the result has more than %s of JSON, the cap set by %s%s", size, fault.Setting("max_result_bytes"), counted).
		WithHint("Select fewer rows, or fewer or shorter columns.")
}

// Write appends all of p, or none of it.
func (t *Text) Write(p []byte) (int, error) {
	escaped, err := t.admit(p, len(p))
	if err != nil {
		return 0, err
	}
	t.tail, t.escapedSize = append(t.tail, p...), t.escapedSize+escaped
	return len(p), nil
}

// Promise makes sure that the next Write cannot fail if it is of p, nor for lack of memory if it has at most size bytes.
func (t *Text) Promise(p []byte, size int) error {
	_, err := t.admit(p, max(size, len(p)))
	return err
}

// admit checks that p is within the caps, and makes room.
func (t *Text) admit(p []byte, room int) (escaped int, err error) {
	if t.CountsEscapes() {
		escaped = rawjson.EscapedLen(p)
	}
	if t.Len()+len(p) > t.maxSize || t.escapedSize+escaped > t.maxEscaped {
		return 0, t.OverCap()
	}
	return escaped, t.grow(room)
}

// Draft returns what render appends, up to most bytes, in memory that is paid for first. It starts with room for guess
// bytes, and offers more each time that render fails with ErrFull. The draft lies where Write would put it, and is
// valid until the text is next used.
func (t *Text) Draft(guess, most int, render func(dst []byte, limit int) ([]byte, error)) ([]byte, error) {
	for room := guess; ; room *= 2 {
		if err := t.grow(max(0, min(room, most)) + overrun); err != nil {
			return nil, err
		}
		room = min(most, cap(t.tail)-len(t.tail)-overrun)
		draft, err := render(t.tail[len(t.tail):], room)
		if err == nil || room == most || !errors.Is(err, ErrFull) {
			return draft, err
		}
		room = max(room, overrun)
	}
}

// grow makes space for more bytes in the last chunk.
func (t *Text) grow(room int) error {
	if cap(t.tail)-len(t.tail) >= room {
		return nil
	}
	if len(t.tail) > 0 {
		t.sealed, t.sealedSize = append(t.sealed, t.tail), t.Len()
	} else {
		t.lease.Return(cap(t.tail))
		t.reserved -= cap(t.tail)
		recycle(t.tail)
	}
	t.tail = nil
	if err := t.Reserve(max(room, chunkSize)); err != nil {
		return err
	}
	if room > chunkSize {
		t.tail = make([]byte, 0, room)
	} else {
		t.tail = chunks.Get().(*[chunkSize]byte)[:0]
	}
	return nil
}

// Chunks yields the text in order, in pieces of a bounded size that may end inside a character.
func (t *Text) Chunks() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, part := range append(slices.Clip(t.sealed), t.tail) {
			for piece := range slices.Chunk(part, chunkSize) {
				if !yield(piece) {
					return
				}
			}
		}
	}
}

// Reset empties the text and frees its memory.
func (t *Text) Reset() {
	for _, chunk := range t.sealed {
		recycle(chunk)
	}
	recycle(t.tail)
	t.lease.Return(t.reserved)
	*t = Text{lease: t.lease, maxSize: t.maxSize, maxEscaped: t.maxEscaped}
}

func recycle(chunk []byte) {
	if cap(chunk) == chunkSize {
		chunks.Put((*[chunkSize]byte)(chunk[:chunkSize]))
	}
}

// Reserve charges the text, until its Reset, for more memory. It is also for what is used to build it.
func (t *Text) Reserve(bytes int) error {
	err := t.lease.Reserve(bytes)
	if err == nil {
		t.reserved += bytes
	}
	return err
}
