// Package sqltext quotes SQL and splits it into tokens. It has no grammar: Postgres does the parsing.
package sqltext

import "strings"

var (
	literalEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)
	elementEscaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	likeEscaper    = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
)

// EscapeLike makes text stand for itself in a LIKE pattern.
func EscapeLike(text string) string { return likeEscaper.Replace(text) }

// QuoteLiteral quotes text as a string constant, whatever standard_conforming_strings says.
func QuoteLiteral(text string) string {
	return `E'` + literalEscaper.Replace(text) + `'`
}

// ArrayLiteral is the text of an array. An element is a string, a []any for a further dimension, or nil.
func ArrayLiteral[Element any](elements []Element, delimiter string) string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		switch element := any(element).(type) {
		case []any:
			texts[i] = ArrayLiteral(element, delimiter)
		case string:
			texts[i] = `"` + elementEscaper.Replace(element) + `"`
		default:
			texts[i] = "NULL"
		}
	}
	return "{" + strings.Join(texts, delimiter) + "}"
}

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
