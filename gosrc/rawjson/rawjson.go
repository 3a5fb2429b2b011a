// Package rawjson reads and writes JSON as text. Unmarshalling would match keys in any case, copy each level of a large
// body and repair broken strings in silence; requests can afford none of that.
package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth is the deepest nesting that Parse accepts.
const maxDepth = 128

// Value is the text of one valid JSON value, with no space around it. Nil stands for an absent one.
type Value []byte

// Parse checks that text is one JSON value.
func Parse(text []byte) (Value, error) {
	text = bytes.Trim(text, " \t\r\n")
	if !utf8.Valid(text) {
		return nil, errors.New("not valid UTF-8")
	}
	if _, depth := scan(text); depth > maxDepth {
		return nil, fmt.Errorf("nested deeper than %d levels", maxDepth)
	}
	if !json.Valid(text) {
		return nil, json.Unmarshal(text, new(json.RawMessage))
	}
	return text, nil
}

// IsNull reports whether the value is null or absent.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == 'n' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return len(v) > 0 && v[0] == '"' }

// IsNumber reports whether the value is a number.
func (v Value) IsNumber() bool { return len(v) > 0 && (v[0] == '-' || v[0] >= '0' && v[0] <= '9') }

// Text returns a string's content and any other value's literal. It fails on an escape that names no character.
func (v Value) Text() (string, error) {
	if !v.IsString() {
		return string(v), nil
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1]), nil
	}
	if hasLoneSurrogate(v) {
		return "", errors.New("holds half of a UTF-16 surrogate pair")
	}
	return string(v.AppendText(make([]byte, 0, len(v)))), nil
}

// String is Text for names and keywords, where a broken string just matches nothing.
func (v Value) String() string {
	text, err := v.Text()
	if err != nil {
		return string(v)
	}
	return text
}

// Elements yields the elements of an array, and nothing for any other value.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for element, rest := next(v[1:]); element != nil && yield(element); element, rest = next(rest) {
		}
	}
}

// Members yields the keys and values of an object, and nothing for any other value.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for key, rest := next(v[1:]); key != nil; key, rest = next(rest) {
			var value Value
			if value, rest = next(rest); !yield(key.String(), value) {
				return
			}
		}
	}
}

// next splits off the first value in the inside of a container; it is nil at the closing bracket.
func next(inside []byte) (value Value, rest []byte) {
	for {
		switch inside[0] {
		case ' ', '\t', '\r', '\n', ',', ':':
			inside = inside[1:]
		case ']', '}':
			return nil, nil
		default:
			length, _ := scan(inside)
			return inside[:length], inside[length:]
		}
	}
}

// scan measures the value that text starts with. It is safe on invalid JSON.
func scan(text []byte) (length, deepest int) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if depth == 0 {
				return i + 1, deepest
			}
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			if depth == 0 {
				return i, deepest
			}
			if depth--; depth == 0 {
				return i + 1, deepest
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i, deepest
			}
		}
	}
	return len(text), deepest
}

func hasLoneSurrogate(literal []byte) bool {
	for i := 0; i < len(literal); i++ {
		if literal[i] != '\\' {
			continue
		}
		if unit := escapedUnit(literal[i:]); utf16.IsSurrogate(unit) {
			if i += 6; utf16.DecodeRune(unit, escapedUnit(literal[i:])) == utf8.RuneError {
				return true
			}
		}
		i++
	}
	return false
}

// escapedUnit reads a leading \uXXXX, or gives 0.
func escapedUnit(text []byte) rune {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit)
}
