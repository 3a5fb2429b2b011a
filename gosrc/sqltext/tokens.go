package sqltext

import (
	"iter"
	"regexp"
	"strings"
)

// Tokens splits sql into words, quoted texts and single other bytes. Joined, they are sql with a space for each comment.
func Tokens(sql string) []string {
	var tokens []string
	for sql != "" {
		length := tokenLength(sql)
		if commentLength(sql) > 0 {
			tokens = append(tokens, " ")
		} else {
			tokens = append(tokens, sql[:length])
		}
		sql = sql[length:]
	}
	return tokens
}

// Keyword returns the first word of sql in upper case, and what follows it.
// The word is empty when sql starts with anything else, such as a bracket or a quote.
func Keyword(sql string) (word, rest string) {
	for {
		sql = strings.TrimLeft(sql, " \t\n\r\f\v;")
		length := commentLength(sql)
		if length == 0 {
			break
		}
		sql = sql[length:]
	}
	length := 0
	for length < len(sql) && isWordByte(sql[length]) {
		length++
	}
	return strings.ToUpper(sql[:length]), sql[length:]
}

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

var dollarQuote = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][A-Za-z0-9_[:^ascii:]]*)?\$`)

// tokenLength measures the comment, quoted text or word that sql starts with; anything else is one byte.
func tokenLength(sql string) int {
	switch first := sql[0]; {
	case first == '\'' || first == '"':
		return quotedLength(sql, false)
	case first|0x20 == 'e' && strings.HasPrefix(sql[1:], "'"):
		return 1 + quotedLength(sql[1:], true)
	case first == '$':
		tag := dollarQuote.FindString(sql)
		if tag == "" {
			return 1
		}
		_, rest, _ := strings.Cut(sql[len(tag):], tag)
		return len(sql) - len(rest)
	case isWordByte(first):
		length := 1
		for length < len(sql) && isWordByte(sql[length]) && !strings.HasPrefix(sql[length:], "${") {
			length++
		}
		return length
	}
	return max(1, commentLength(sql))
}

func quotedLength(sql string, backslashEscapes bool) int {
	for i := 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && backslashEscapes, sql[i] == sql[0] && i+1 < len(sql) && sql[i+1] == sql[0]:
			i++
		case sql[i] == sql[0]:
			return i + 1
		}
	}
	return len(sql)
}

// commentLength measures the comment that sql starts with, if any. Block comments nest.
func commentLength(sql string) int {
	if strings.HasPrefix(sql, "--") {
		if end := strings.IndexAny(sql, "\r\n"); end >= 0 {
			return end
		}
		return len(sql)
	}
	if !strings.HasPrefix(sql, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			if depth--; depth == 0 {
				return i + 2
			}
			i++
		}
	}
	return len(sql)
}

func isWordByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_' || b == '$' || b >= 0x80
}
