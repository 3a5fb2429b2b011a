package pgjson

import "bytes"

// The flags of range_send.
const (
	rangeEmpty = 1 << iota
	rangeLowerInclusive
	rangeUpperInclusive
	rangeLowerInfinite
	rangeUpperInfinite
)

// A rangeOf renders ranges and multiranges as one string: the Postgres
// literal, with each bound written as its subtype is in JSON.
type rangeOf struct{ subtype *Codec }

func newRange(name string, subtype *Codec) *Codec {
	return newRangeCodec(name, rangeOf{subtype}.appendRange, subtype)
}

func newMultirange(name string, subtype *Codec) *Codec {
	return newRangeCodec(name, rangeOf{subtype}.appendMultirange, subtype)
}

func newRangeCodec(name string, fromBinary renderer, subtype *Codec) *Codec {
	if subtype.structured {
		// JSON arrays and objects make no valid bounds, so only Postgres's own text will do.
		fromBinary = nil
	}
	c := newContainer(name, fromBinary, appendText, subtype)
	c.structured = false
	return c
}

func (o rangeOf) appendRange(dst, src []byte, limit int) ([]byte, error) {
	dst, err := o.appendLiteral(append(dst, '"'), src, limit)
	return append(dst, '"'), err
}

func (o rangeOf) appendMultirange(dst, src []byte, limit int) ([]byte, error) {
	const minRangeSize = 5 // A length and the flags.
	r := reader{rest: src}
	dst = append(dst, '"', '{')
	for i := range r.count(minRangeSize) {
		if i > 0 {
			dst = append(dst, ',')
		}
		var err error
		if dst, err = o.appendLiteral(dst, r.value(), limit); err != nil {
			return nil, err
		}
		if len(dst) > limit {
			return nil, ErrTooLarge
		}
	}
	return append(dst, '}', '"'), r.finish()
}

// appendLiteral writes one range inside a JSON string.
func (o rangeOf) appendLiteral(dst, src []byte, limit int) ([]byte, error) {
	r := reader{rest: src}
	flags := r.uint8()
	if flags&rangeEmpty != 0 {
		return append(dst, "empty"...), r.finish()
	}
	opening, closing := byte('('), byte(')')
	if flags&rangeLowerInclusive != 0 {
		opening = '['
	}
	if flags&rangeUpperInclusive != 0 {
		closing = ']'
	}
	var err error
	if dst = append(dst, opening); flags&rangeLowerInfinite == 0 {
		if dst, err = o.appendBound(dst, r.value(), limit); err != nil {
			return nil, err
		}
	}
	if dst = append(dst, ','); flags&rangeUpperInfinite == 0 {
		if dst, err = o.appendBound(dst, r.value(), limit); err != nil {
			return nil, err
		}
	}
	return append(dst, closing), r.finish()
}

// appendBound renders a bound as its subtype's JSON, then turns that in place
// into a part of the range's literal. The quotes that it drops count against
// the limit for a moment. That refuses nothing that would fit, since the
// literal's closing bracket and quote take as much room.
func (o rangeOf) appendBound(dst, src []byte, limit int) ([]byte, error) {
	if src == nil {
		return nil, errMalformed
	}
	start := len(dst)
	dst, err := o.subtype.fromBinary(dst, src, limit)
	if err != nil || dst[start] != '"' {
		return dst, err
	}
	escaped := dst[start+1 : len(dst)-1]
	if !boundNeedsQuotes(escaped) {
		return append(dst[:start], escaped...), nil
	}
	end := len(dst)
	dst = append(dst, `\"`...)
	for i := 0; i < len(escaped); i++ {
		if dst = append(dst, escaped[i]); escaped[i] != '\\' {
			continue
		}
		i++
		if dst = append(dst, escaped[i]); escaped[i] == '"' || escaped[i] == '\\' {
			dst = append(dst, '\\', escaped[i])
		}
	}
	dst = append(dst, `\"`...)
	return append(dst[:start], dst[end:]...), nil
}

// boundNeedsQuotes applies the rule of range_out to the inside of a JSON string.
func boundNeedsQuotes(escaped []byte) bool {
	for i, b := range escaped {
		switch b {
		case '(', ')', '[', ']', ',', ' ':
			return true
		case '\\':
			// Every escape stands for a quote, a backslash or white space,
			// apart from \b and the \u escapes other than the vertical tab.
			letter := escaped[i+1]
			if (letter != 'b' && letter != 'u') || bytes.HasPrefix(escaped[i:], []byte(`\u000b`)) {
				return true
			}
		}
	}
	return len(escaped) == 0
}
