package sqltext

import "strings"

// MaxNameSize is how many bytes of a name Postgres keeps.
const MaxNameSize = 63

// QuoteIdent quotes a name for use as an identifier.
func QuoteIdent(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// FoldName is the name that a word or a quoted identifier stands for.
func FoldName(token string) string {
	if len(token) > 1 && token[0] == '"' {
		return strings.ReplaceAll(token[1:len(token)-1], `""`, `"`)
	}
	return LowerASCII(token)
}

// LowerASCII changes only A to Z, as Postgres does with a name that has no quotes.
func LowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
