package rawjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes holds what stands for each byte that a JSON string cannot hold as it is.
var escapes = func() (table [256]string) {
	for b := range ' ' {
		table[b] = fmt.Sprintf(`\u%04x`, b)
	}
	table['\b'], table['\f'], table['\n'], table['\r'], table['\t'] = `\b`, `\f`, `\n`, `\r`, `\t`
	table['"'], table['\\'] = `\"`, `\\`
	return table
}()

// AppendEscaped appends the inside of a JSON string, escaping only what JSON requires. It gives up once dst would
// pass limit. It works byte by byte, so text may start or end inside a character.
func AppendEscaped[T string | []byte](dst []byte, text T, limit int) (_ []byte, fits bool) {
	for len(dst)+len(text) <= limit {
		plain := 0
		for plain < len(text) && escapes[text[plain]] == "" {
			plain++
		}
		dst = append(dst, text[:plain]...)
		if plain == len(text) {
			return dst, true
		}
		if escape := escapes[text[plain]]; len(escape) == 2 {
			dst = append(dst, '\\', escape[1]) // Much quicker than a copy, and the text of a result is full of quotes.
		} else {
			dst = append(dst, escape...)
		}
		text = text[plain+1:]
	}
	return nil, false
}

// EscapedLen is how many bytes AppendEscaped adds for text.
func EscapedLen[T string | []byte](text T) (length int) {
	for i := range len(text) {
		length += max(1, len(escapes[text[i]]))
	}
	return length
}

// AppendString appends s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, s string) []byte {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, string(utf8.RuneError))
	}
	dst, _ = AppendEscaped(append(dst, '"'), s, math.MaxInt)
	return append(dst, '"')
}

// Marshal is json.Marshal without its escapes for <, > and &, which cost a reader tokens.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// ASCII rewrites JSON text in printable ASCII, which reads the same in a log of any encoding.
func ASCII(text []byte) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit > '~' {
			out = fmt.Appendf(out, `\u%04x`, unit)
		} else {
			out = append(out, byte(unit))
		}
	}
	return string(out)
}
