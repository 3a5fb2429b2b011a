package rawjson

import (
	"unicode/utf16"
	"unicode/utf8"
)

// Start returns the longest start of a string's literal that has at most size bytes and splits no character. It has the
// opening quote and no closing one. The counts are those of the text that it stands for. Nothing is copied.
func (v Value) Start(size int) (literal []byte, bytes, characters int) {
	end := len(`"`)
	for end < len(v)-len(`"`) {
		character, width := utf8.DecodeRune(v[end:])
		if character == '\\' {
			character, width = unescape(v[end:])
		}
		if end+width > size {
			break
		}
		end, bytes, characters = end+width, bytes+len(string(character)), characters+1
	}
	return v[:end:end], bytes, characters
}

// unescape reads a leading escape. For one like \n it gives the letter, which has the same size.
func unescape(text []byte) (character rune, width int) {
	if text[1] != 'u' {
		return rune(text[1]), len(`\n`)
	}
	const unitWidth = len(`\u0000`)
	character = escapedUnit(text)
	if pair := utf16.DecodeRune(character, escapedUnit(text[unitWidth:])); pair != utf8.RuneError {
		return pair, 2 * unitWidth
	}
	return character, unitWidth
}
