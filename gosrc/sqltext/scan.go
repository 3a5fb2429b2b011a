package sqltext

import (
	"iter"
	"strings"
)

// Scan yields the tokens of sql with their offsets, without spaces and comments. A parameter such as $1 is one token.
func Scan(sql string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for offset, length := 0, 0; offset < len(sql); offset += length {
			rest := sql[offset:]
			if length = tokenLength(rest); rest[:length] == "$" {
				length = len(rest) - len(strings.TrimLeft(rest[1:], "0123456789"))
			}
			if rest[0] > ' ' && commentLength(rest) == 0 && !yield(offset, rest[:length]) {
				return
			}
		}
	}
}

// IsName reports whether a token is a word or a quoted identifier.
func IsName(token string) bool {
	return strings.HasPrefix(token, `"`) || token != "" && isWordByte(token[0]) && token[0] > '9' && !strings.HasSuffix(token, "'")
}

// IsParameter reports whether a token from Scan is $1 or the like.
func IsParameter(token string) bool {
	return len(token) > 1 && token[0] == '$' && token[1] >= '0' && token[1] <= '9'
}

// maxParts is more than any valid name has.
const maxParts = 8

// Names yields each name in sql, keywords among them, as its first parts between dots. The parts are as typed.
func Names(sql string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var parts []string
		last := ""
		for _, token := range Scan(sql) {
			if parts != nil && token != "." && last != "." {
				if !yield(parts) {
					return
				}
				parts = nil
			}
			last = token
			if IsName(token) && len(parts) < maxParts {
				parts = append(parts, token)
			}
		}
		if parts != nil {
			yield(parts)
		}
	}
}
