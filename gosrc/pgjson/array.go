package pgjson

import "bytes"

// maxDimensions is MAXDIM in Postgres.
const maxDimensions = 6

// An array renders as nested JSON arrays. Its lower bounds are left out.
type array struct {
	elementOID uint32
	element    *Codec
}

func newArray(elementOID uint32, element *Codec) *Codec {
	a := array{elementOID, element}
	c := newContainer(element.Name+"[]", a.appendBinary, a.appendLiteral, element)
	if c.Format == binaryFormat {
		c.Kind, c.Element = List, element
	}
	return c
}

// newVector serves int2vector and oidvector, which are arrays in all but their text.
func newVector(name string, elementOID uint32, element *Codec) *Codec {
	a := array{elementOID, element}
	return newContainer(name, a.appendBinary, a.appendSpaced, element)
}

func (a array) appendBinary(dst, src []byte, limit int) ([]byte, error) {
	r := reader{rest: src}
	dimensions := r.uint32()
	r.uint32() // Whether there is a NULL.
	elementOID := r.uint32()
	if r.failed || dimensions > maxDimensions {
		return nil, errMalformed
	}
	if elementOID != a.elementOID {
		return nil, errTypeChanged
	}
	var lengths [maxDimensions]uint32
	empty := dimensions == 0
	for i := range dimensions {
		lengths[i] = r.uint32()
		r.uint32() // The lower bound.
		empty = empty || lengths[i] == 0
	}
	if empty {
		return append(dst, "[]"...), r.finish()
	}
	dst, err := a.appendDimension(dst, &r, lengths[:dimensions], limit)
	if err != nil {
		return nil, err
	}
	return dst, r.finish()
}

func (a array) appendDimension(dst []byte, r *reader, lengths []uint32, limit int) ([]byte, error) {
	dst = append(dst, '[')
	for i := range lengths[0] {
		if i > 0 {
			dst = append(dst, ',')
		}
		var err error
		if len(lengths) > 1 {
			dst, err = a.appendDimension(dst, r, lengths[1:], limit)
		} else {
			dst, err = appendValue(a.element.fromBinary, dst, r.value(), limit)
		}
		if r.failed {
			return nil, errMalformed
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

// appendLiteral reads the output of array_out, such as [0:1]={a,"b c"}.
func (a array) appendLiteral(dst, src []byte, limit int) ([]byte, error) {
	if len(src) > 0 && src[0] == '[' {
		_, src, _ = bytes.Cut(src, []byte("="))
	}
	l := literal{rest: src}
	dst, err := a.appendBraces(dst, &l, 1, limit)
	if err == nil && len(l.rest) > 0 {
		return nil, errMalformed
	}
	return dst, err
}

func (a array) appendBraces(dst []byte, l *literal, depth, limit int) ([]byte, error) {
	if depth > maxDimensions || !l.accept('{') {
		return nil, errMalformed
	}
	dst = append(dst, '[')
	for first := true; !l.accept('}'); first = false {
		if !first {
			if !l.accept(a.element.delimiter) {
				return nil, errMalformed
			}
			dst = append(dst, ',')
		}
		var err error
		if l.startsWith('{') {
			dst, err = a.appendBraces(dst, l, depth+1, limit)
		} else if element, ok := l.item(a.element.delimiter, '}', "NULL"); ok {
			dst, err = appendValue(a.element.fromText, dst, element, limit)
		} else {
			err = errMalformed
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

// appendSpaced reads the text of a vector, such as 1 2 3.
func (a array) appendSpaced(dst, src []byte, limit int) ([]byte, error) {
	dst = append(dst, '[')
	for len(src) > 0 {
		var element []byte
		element, src, _ = bytes.Cut(src, []byte(" "))
		var err error
		if dst, err = appendValue(a.element.fromText, dst, element, limit); err != nil {
			return nil, err
		}
		if len(src) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, ']'), nil
}
