package memory

import (
	"errors"
	"iter"
	"sync"

	"mcp_endpoint/gosrc/rawjson"
)

const chunkSize = 32 << 10

// endingRoom is what Fits leaves of a text's limit, for the writes that end a result.
const endingRoom = 4 << 10

var errTooLong = errors.New("the reply would be too long for one line of stdio; nothing was committed")

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Text is a reply under construction. It grows by pooled chunks, so that a large one is never copied.
type Text struct {
	lease      *Lease
	sealed     [][]byte
	sealedSize int
	tail       []byte
	reserved   int
	// escapedSize is counted only while there is a maxEscaped.
	escapedSize, maxEscaped int
}

// Text returns an empty text that draws on the lease.
func (l *Lease) Text() *Text { return &Text{lease: l} }

// Len is the number of bytes kept so far.
func (t *Text) Len() int { return t.sealedSize + len(t.tail) }

// LimitEscaped bounds the size that an empty text may reach as the inside of a JSON string. 0 sets no bound.
func (t *Text) LimitEscaped(bytes int) { t.maxEscaped = bytes }

// CountsEscapes reports whether LimitEscaped is in force.
func (t *Text) CountsEscapes() bool { return t.maxEscaped > 0 }

// Fits reports whether keeping tail would leave the text within LimitEscaped, with room to end it.
func (t *Text) Fits(tail []byte) bool {
	return t.maxEscaped == 0 || t.escapedSize+rawjson.EscapedLen(tail[len(t.tail):]) <= t.maxEscaped-endingRoom
}

// Tail returns the last chunk, with space for at least room more bytes.
// What the caller appends becomes part of the text only through Keep.
func (t *Text) Tail(room int) ([]byte, error) {
	if t.tail != nil && cap(t.tail)-len(t.tail) >= room {
		return t.tail, nil
	}
	if err := t.Reserve(max(room, chunkSize)); err != nil {
		return nil, err
	}
	if t.tail != nil {
		t.sealed = append(t.sealed, t.tail)
		t.sealedSize += len(t.tail)
	}
	if room > chunkSize {
		t.tail = make([]byte, 0, room)
	} else {
		t.tail = chunks.Get().(*[chunkSize]byte)[:0]
	}
	return t.tail, nil
}

// Keep takes back the slice that Tail returned, with whatever was appended to it.
func (t *Text) Keep(tail []byte) error {
	if t.maxEscaped > 0 {
		if t.escapedSize += rawjson.EscapedLen(tail[len(t.tail):]); t.escapedSize > t.maxEscaped {
			return errTooLong
		}
	}
	if grown := cap(tail) - cap(t.tail); grown > 0 {
		if err := t.Reserve(grown); err != nil {
			return err
		}
	}
	t.tail = tail
	return nil
}

// Write appends p.
func (t *Text) Write(p []byte) (int, error) {
	tail, err := t.Tail(len(p))
	if err != nil {
		return 0, err
	}
	return len(p), t.Keep(append(tail, p...))
}

// Chunks yields the text in order, in pieces of a bounded size that may end inside a character.
func (t *Text) Chunks() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 0; i <= len(t.sealed); i++ {
			rest := t.tail
			if i < len(t.sealed) {
				rest = t.sealed[i]
			}
			for len(rest) > 0 {
				size := min(len(rest), chunkSize)
				if !yield(rest[:size]) {
					return
				}
				rest = rest[size:]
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
	*t = Text{lease: t.lease, maxEscaped: t.maxEscaped}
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
