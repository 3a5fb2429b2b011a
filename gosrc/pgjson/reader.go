package pgjson

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A reader takes big-endian fields off a binary value. Once the value runs
// short it sets failed and returns zeros, so one check can cover many reads.
type reader struct {
	rest   []byte
	failed bool
}

var zeros [8]byte

// fixed takes n bytes, at most 8.
func (r *reader) fixed(n int) []byte {
	if len(r.rest) < n {
		r.rest, r.failed = nil, true
		return zeros[:n]
	}
	field := r.rest[:n]
	r.rest = r.rest[n:]
	return field
}

func (r *reader) uint8() uint8     { return r.fixed(1)[0] }
func (r *reader) uint16() uint16   { return binary.BigEndian.Uint16(r.fixed(2)) }
func (r *reader) uint32() uint32   { return binary.BigEndian.Uint32(r.fixed(4)) }
func (r *reader) uint64() uint64   { return binary.BigEndian.Uint64(r.fixed(8)) }
func (r *reader) int32() int32     { return int32(r.uint32()) }
func (r *reader) int64() int64     { return int64(r.uint64()) }
func (r *reader) float64() float64 { return math.Float64frombits(r.uint64()) }

// integer takes the rest as a signed number of 2, 4 or 8 bytes.
func (r *reader) integer() int64 {
	switch len(r.rest) {
	case 2:
		return int64(int16(r.uint16()))
	case 4:
		return int64(r.int32())
	}
	return r.int64()
}

// count takes the number of items that follow. It fails unless there is room
// for that many of at least minSize bytes, which bounds any loop over them.
func (r *reader) count(minSize int) int {
	n := int(r.int32())
	if n < 0 || n > len(r.rest)/minSize {
		r.rest, r.failed = nil, true
		return 0
	}
	return n
}

// value takes a nested value with its length. NULL, and failure, give nil.
func (r *reader) value() []byte {
	n := int(r.int32())
	if n == -1 {
		return nil
	}
	if r.failed || n < 0 || n > len(r.rest) {
		r.rest, r.failed = nil, true
		return nil
	}
	value := r.rest[:n]
	r.rest = r.rest[n:]
	return value
}

func (r *reader) cstring() []byte {
	text, rest, terminated := bytes.Cut(r.rest, zeros[:1])
	r.rest, r.failed = rest, r.failed || !terminated
	return text
}

// finish fails unless the value was read exactly to its end.
func (r *reader) finish() error {
	if r.failed || len(r.rest) > 0 {
		return errMalformed
	}
	return nil
}
