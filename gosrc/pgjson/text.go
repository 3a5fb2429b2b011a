package pgjson

import (
	"math"
	"strings"
	"unicode/utf8"
)

const hexDigits = "0123456789abcdef"

// escapes holds, for each byte that a JSON string cannot hold as it is, the
// letter that follows the backslash.
var escapes = func() (table [256]byte) {
	for b := range ' ' {
		table[b] = 'u'
	}
	table['\b'], table['\f'], table['\n'], table['\r'], table['\t'] = 'b', 'f', 'n', 'r', 't'
	table['"'], table['\\'] = '"', '\\'
	return table
}()

// AppendString appends s as a JSON string, escaping only what JSON requires.
// Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, s string) []byte {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, string(utf8.RuneError))
	}
	dst, _ = appendEscaped(append(dst, '"'), s, math.MaxInt)
	return append(dst, '"')
}

// AppendComma adds the comma before a member or an element, unless its object or array has just begun.
func AppendComma(dst []byte) []byte {
	if endsWith(dst, '{') || endsWith(dst, '[') {
		return dst
	}
	return append(dst, ',')
}

func appendText(dst, src []byte, limit int) ([]byte, error) {
	if !utf8.Valid(src) {
		return nil, errInvalidUTF8
	}
	dst, err := appendEscaped(append(dst, '"'), src, limit)
	return append(dst, '"'), err
}

// appendEscaped appends the inside of a JSON string. The text must be UTF-8.
func appendEscaped[T string | []byte](dst []byte, text T, limit int) ([]byte, error) {
	for len(dst)+len(text) <= limit {
		plain := 0
		for plain < len(text) && escapes[text[plain]] == 0 {
			plain++
		}
		dst = append(dst, text[:plain]...)
		if plain == len(text) {
			return dst, nil
		}
		b := text[plain]
		dst = append(dst, '\\', escapes[b])
		if escapes[b] == 'u' {
			dst = append(dst, '0', '0', hexDigits[b>>4], hexDigits[b&0xf])
		}
		text = text[plain+1:]
	}
	return nil, ErrTooLarge
}

// appendChar follows charout: zero is empty, and a byte past ASCII is octal.
func appendChar(dst, src []byte, limit int) ([]byte, error) {
	if len(src) != 1 {
		return nil, errMalformed
	}
	switch b := src[0]; {
	case b == 0:
		return append(dst, `""`...), nil
	case b >= utf8.RuneSelf:
		return append(dst, '"', '\\', '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7, '"'), nil
	default:
		return appendText(dst, src, limit)
	}
}
