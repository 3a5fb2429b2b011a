package pgjson

import (
	"unicode/utf8"

	"mcp_endpoint/gosrc/rawjson"
)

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
func appendEscaped(dst, text []byte, limit int) ([]byte, error) {
	dst, fits := rawjson.AppendEscaped(dst, text, limit)
	if !fits {
		return nil, ErrTooLarge
	}
	return dst, nil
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
