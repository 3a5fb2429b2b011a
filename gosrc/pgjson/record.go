package pgjson

import (
	"fmt"
	"strconv"
)

// newRecord returns the codec of anonymous records. Only their binary form
// says what types the fields have, so it cannot fall back on text.
func newRecord(types *Types) *Codec {
	return newContainer("record", types.appendRecord, nil)
}

func (t *Types) appendRecord(dst, src []byte, limit int) ([]byte, error) {
	r := reader{rest: src}
	dst = append(dst, '{')
	for i := range r.count(minFieldSize) {
		oid, value := r.uint32(), r.value()
		if r.failed {
			return nil, errMalformed
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(strconv.AppendInt(append(dst, `"f`...), int64(i+1), 10), `":`...)
		// Without this check, deeply nested records could write keys far past the limit.
		if len(dst) > limit {
			return nil, ErrTooLarge
		}
		codec, err := t.Codec(oid)
		if err != nil {
			return nil, err
		}
		if codec.Format != binaryFormat {
			return nil, fmt.Errorf("type %s is not supported inside an anonymous record; cast field f%d to text", codec.Name, i+1)
		}
		if dst, err = appendValue(codec.fromBinary, dst, value, limit); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), r.finish()
}
