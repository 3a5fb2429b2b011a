package pgjson

import (
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"mcp_endpoint/gosrc/rawjson"
)

// minFieldSize is the type OID and the length that precede each binary field.
const minFieldSize = 8

// A composite is a row of a named type. It lists only the columns that have
// not been dropped, which are those that Postgres sends.
type composite []field

type field struct {
	// key is ready to append: the comma before it, if any, the name and the colon.
	key   []byte
	oid   uint32
	codec *Codec
}

func newComposite(d description, parts []*Codec) *Codec {
	fields := make(composite, len(parts))
	for i, part := range parts {
		var key []byte
		if i > 0 {
			key = append(key, ',')
		}
		fields[i] = field{append(rawjson.AppendString(key, d.Fields[i]), ':'), d.Parts[i], part}
	}
	return newContainer(d.Name, fields.appendBinary, fields.appendLiteral, parts...)
}

func (c composite) appendBinary(dst, src []byte, limit int) ([]byte, error) {
	r := reader{rest: src}
	if count := r.count(minFieldSize); !r.failed && count != len(c) {
		return nil, errTypeChanged
	}
	dst = append(dst, '{')
	for _, f := range c {
		oid, value := r.uint32(), r.value()
		if r.failed {
			return nil, errMalformed
		}
		if oid != f.oid {
			return nil, errTypeChanged
		}
		var err error
		if dst, err = appendValue(f.codec.fromBinary, append(dst, f.key...), value, limit); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), r.finish()
}

// appendLiteral reads the output of record_out, such as (1,"a ""b""",).
func (c composite) appendLiteral(dst, src []byte, limit int) ([]byte, error) {
	l := literal{rest: src}
	if !l.accept('(') {
		return nil, errMalformed
	}
	dst = append(dst, '{')
	for i, f := range c {
		if i > 0 && !l.accept(',') {
			return nil, errMalformed
		}
		value, ok := l.item(',', ')', "")
		if !ok {
			return nil, errMalformed
		}
		var err error
		if dst, err = appendValue(f.codec.fromText, append(dst, f.key...), value, limit); err != nil {
			return nil, err
		}
	}
	if string(l.rest) != ")" {
		return nil, errMalformed
	}
	return append(dst, '}'), nil
}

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

// statisticName is the row type that pg_statistic_ext_data holds in an array.
const statisticName = "pg_statistic"

// newStatistic makes the one exception to reading floats only in binary. This
// row type mixes them with anyarray, so it would be refused, and SELECT * on
// that catalog with it. Its floats are estimates, which lose little if
// extra_float_digits rounds them.
func newStatistic(d description, parts []*Codec) *Codec {
	float4 := newScalar("float4", appendFloat4, appendFloat4Text)
	for i, oid := range d.Parts {
		switch oid {
		case pgtype.Float4OID:
			parts[i] = float4
		case pgtype.Float4ArrayOID:
			parts[i] = newArray(pgtype.Float4OID, float4)
		}
	}
	return newComposite(d, parts)
}

func appendFloat4Text(dst, src []byte, _ int) ([]byte, error) {
	f, err := strconv.ParseFloat(string(src), 32)
	if err != nil {
		return nil, errMalformed
	}
	return appendJSONFloat(dst, f, 32), nil
}
