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

// IsTransactionControl reports whether one statement that Postgres has parsed begins, ends or marks a transaction.
func IsTransactionControl(sql string) bool {
	switch word, rest := Keyword(sql); word {
	case "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE":
		return true
	case "PREPARE":
		word, rest = Keyword(rest)
		for _, next := range Scan(rest) {
			// "transaction" is also a legal name for a prepared statement.
			return word == "TRANSACTION" && !strings.EqualFold(next, "AS") && next != "("
		}
	}
	return false
}

// CanCommit reports whether the statement runs code that may commit, if it is outside a transaction block.
func CanCommit(sql string) bool {
	word, _ := Keyword(sql)
	return word == "DO" || word == "CALL"
}

// SetsSessionState reports whether the statement's whole effect is on its connection.
func SetsSessionState(sql string) bool {
	switch word, rest := Keyword(sql); word {
	case "SET", "RESET", "PREPARE", "DECLARE", "LISTEN", "LOAD", "LOCK":
		return true
	case "CREATE":
		for word == "CREATE" || word == "OR" || word == "REPLACE" || word == "LOCAL" || word == "GLOBAL" {
			word, rest = Keyword(rest)
		}
		return word == "TEMP" || word == "TEMPORARY"
	}
	return false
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
