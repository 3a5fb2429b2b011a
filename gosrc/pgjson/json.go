package pgjson

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// jsonb and jsonpath are sent as this version byte and then their text.
const jsonVersion = 1

func appendJSONB(dst, src []byte, limit int) ([]byte, error) {
	if len(src) == 0 || src[0] != jsonVersion {
		return nil, errMalformed
	}
	return appendJSON(dst, src[1:], limit)
}

func appendJSONPath(dst, src []byte, limit int) ([]byte, error) {
	if len(src) == 0 || src[0] != jsonVersion {
		return nil, errMalformed
	}
	return appendText(dst, src[1:], limit)
}

// An expectation is the set of tokens that may come next in a document.
type expectation uint8

const (
	expectValue expectation = 1 << iota
	expectKey
	expectColon
	expectComma
	expectClose
)

// appendJSON copies a document token by token, leaving out the white space. It
// checks the grammar, since the result is spliced into a larger document.
// json.Compact would not do: it cannot stop at a limit, and it refuses nesting
// that Postgres allows.
func appendJSON(dst, src []byte, limit int) ([]byte, error) {
	if !utf8.Valid(src) {
		return nil, errInvalidUTF8
	}
	closers := make([]byte, 0, 64)
	expected := expectValue
	for len(src) > 0 {
		size := 1
		var token, next expectation
		switch b := src[0]; b {
		case ' ', '\t', '\n', '\r':
			src = src[1:]
			continue
		case '{':
			token, next, closers = expectValue, expectKey|expectClose, append(closers, '}')
		case '[':
			token, next, closers = expectValue, expectValue|expectClose, append(closers, ']')
		case '}', ']':
			if !endsWith(closers, b) {
				return nil, errMalformed
			}
			token, next, closers = expectClose, expectComma|expectClose, closers[:len(closers)-1]
		case ':':
			token, next = expectColon, expectValue
		case ',':
			if token, next = expectComma, expectValue; endsWith(closers, '}') {
				next = expectKey
			}
		case '"':
			size = jsonStringSize(src)
			if token, next = expectValue, expectComma|expectClose; expected&expectKey != 0 {
				token, next = expectKey, expectColon
			}
		default:
			size = jsonWordSize(src)
			token, next = expectValue, expectComma|expectClose
		}
		if size == 0 || expected&token == 0 {
			return nil, errMalformed
		}
		if len(dst)+size > limit {
			return nil, ErrTooLarge
		}
		if size == 1 {
			dst = append(dst, src[0])
		} else {
			dst = append(dst, src[:size]...)
		}
		if src, expected = src[size:], next; len(closers) == 0 {
			expected = 0
		}
	}
	if expected != 0 {
		return nil, errMalformed
	}
	return dst, nil
}

func endsWith(s []byte, b byte) bool { return len(s) > 0 && s[len(s)-1] == b }

// jsonStringSize measures the string that starts src, or returns 0 if it is malformed.
func jsonStringSize(src []byte) int {
	for i := 1; i < len(src); i++ {
		switch b := src[i]; {
		case b >= ' ' && b != '"' && b != '\\':
		case b == '"':
			return i + 1
		case b != '\\' || i+1 == len(src):
			return 0
		case strings.IndexByte(`"\/bfnrt`, src[i+1]) >= 0:
			i++
		case src[i+1] != 'u' || i+6 > len(src) || len(bytes.TrimLeft(src[i+2:i+6], "0123456789abcdefABCDEF")) > 0:
			return 0
		}
	}
	return 0
}

// jsonWordSize measures the number, true, false or null that starts src, or returns 0.
func jsonWordSize(src []byte) int {
	for _, word := range [...]string{"true", "false", "null"} {
		if src[0] == word[0] && bytes.HasPrefix(src, []byte(word)) {
			return len(word)
		}
	}
	return jsonNumberSize(src)
}

func jsonNumberSize(src []byte) int {
	size := 0
	accept := func(one, other byte) bool {
		found := size < len(src) && (src[size] == one || src[size] == other)
		if found {
			size++
		}
		return found
	}
	acceptDigits := func() bool {
		start := size
		for size < len(src) && isDigit(src[size]) {
			size++
		}
		return size > start
	}

	accept('-', '-')
	if !accept('0', '0') && !acceptDigits() {
		return 0
	}
	if accept('.', '.') && !acceptDigits() {
		return 0
	}
	if accept('e', 'E') {
		if accept('+', '-'); !acceptDigits() {
			return 0
		}
	}
	return size
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
