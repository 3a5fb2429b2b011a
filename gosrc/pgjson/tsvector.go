package pgjson

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// A position keeps its weight in its top two bits. The default, D, is not shown.
const positionBits = 14

var positionWeights = [4]string{"", "C", "B", "A"}

func appendTSVector(dst, src []byte, limit int) ([]byte, error) {
	const minEntrySize = 3 // A terminator and a count of positions.
	r := reader{rest: src}
	dst = append(dst, '"')
	for i := range r.count(minEntrySize) {
		if i > 0 {
			dst = append(dst, ' ')
		}
		var err error
		if dst, err = appendLexeme(dst, r.cstring(), limit); err != nil {
			return nil, err
		}
		separator := byte(':')
		for range r.uint16() {
			position := r.uint16()
			if r.failed {
				return nil, errMalformed
			}
			dst = strconv.AppendUint(append(dst, separator), uint64(position&(1<<positionBits-1)), 10)
			if dst = append(dst, positionWeights[position>>positionBits]...); len(dst) > limit {
				return nil, ErrTooLarge
			}
			separator = ','
		}
	}
	return append(dst, '"'), r.finish()
}

// appendLexeme writes, inside a JSON string, a lexeme in single quotes with
// its own quotes and backslashes doubled.
func appendLexeme(dst, lexeme []byte, limit int) ([]byte, error) {
	if !utf8.Valid(lexeme) {
		return nil, errInvalidUTF8
	}
	dst = append(dst, '\'')
	for searched := 0; ; searched = 1 {
		found := bytes.IndexAny(lexeme[searched:], `'\`)
		if found < 0 {
			dst, err := appendEscaped(dst, lexeme, limit)
			return append(dst, '\''), err
		}
		// The quote or backslash ends this piece and also starts the next, which doubles it.
		found += searched
		var err error
		if dst, err = appendEscaped(dst, lexeme[:found+1], limit); err != nil {
			return nil, err
		}
		lexeme = lexeme[found:]
	}
}
