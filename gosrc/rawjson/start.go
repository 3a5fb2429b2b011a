package rawjson

import (
	"bytes"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Start returns the longest start of a string's literal that has at most size bytes and splits no character. It has the
// opening quote and no closing one. The counts are those of the text that it stands for. Nothing is copied.
func (v Value) Start(size int) (literal []byte, textSize, characters int) {
	end := len(`"`)
	for end < len(v)-len(`"`) {
		character, width := utf8.DecodeRune(v[end:])
		if character == '\\' {
			character, width = unescape(v[end:])
		}
		if end+width > size {
			break
		}
		end, textSize, characters = end+width, textSize+len(string(character)), characters+1
	}
	return v[:end:end], textSize, characters
}

// AppendText appends the text of a string. That is never longer than its literal, so dst may end where the literal starts.
func (v Value) AppendText(dst []byte) []byte {
	for rest := v[1 : len(v)-1]; ; {
		plain := bytes.IndexByte(rest, '\\')
		if plain < 0 {
			return append(dst, rest...)
		}
		character, width := unescape(rest[plain:])
		dst, rest = utf8.AppendRune(append(dst, rest[:plain]...), character), rest[plain+width:]
	}
}

// unescape reads a leading escape.
func unescape(text []byte) (character rune, width int) {
	if text[1] != 'u' {
		return rune("\b\f\n\r\t\"\\/"[strings.IndexByte(`bfnrt"\/`, text[1])]), len(`\n`)
	}
	const unitWidth = len(`\u0000`)
	character = escapedUnit(text)
	if pair := utf16.DecodeRune(character, escapedUnit(text[unitWidth:])); pair != utf8.RuneError {
		return pair, 2 * unitWidth
	}
	return character, unitWidth
}
