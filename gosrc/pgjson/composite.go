package pgjson

import "mcp_endpoint/gosrc/rawjson"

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
