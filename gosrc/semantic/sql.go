package semantic

import (
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// tokens is sqltext.Tokens, but all that stands in braces is one token. aidb.sql_tokens splits SQL the same way.
func tokens(sql string) (words []string) {
	var pending strings.Builder
	depth := 0
	for _, token := range sqltext.Tokens(sql) {
		switch pending.WriteString(token); token {
		case "{":
			depth++
		case "}":
			depth = max(0, depth-1)
		}
		if depth == 0 {
			words = append(words, pending.String())
			pending.Reset()
		}
	}
	return words
}

func isBraced(token string) bool { return token[0] == '{' }

func unbraced(token string) string { return strings.TrimSpace(token[1 : len(token)-1]) }

// replaceBraced replaces each name in braces. An expression without braces stays exactly as it is.
func replaceBraced(sql string, replace func(name string) (string, error)) (string, error) {
	if !strings.Contains(sql, "{") {
		return sql, nil
	}
	words := tokens(sql)
	for i, word := range words {
		if isBraced(word) {
			value, err := replace(unbraced(word))
			if err != nil {
				return "", err
			}
			words[i] = "(" + value + ")"
		}
	}
	return strings.Join(words, ""), nil
}

func nextWord(tokens []string, i int) int {
	for i++; i < len(tokens) && strings.TrimSpace(tokens[i]) == ""; {
		i++
	}
	return i
}

// bracketed keeps a comment at the end of an expression from hiding the bracket.
func bracketed(expression string) string {
	if strings.Contains(expression, "--") {
		expression += "\n"
	}
	return "(" + expression + ")"
}

// clause is nothing if there are no items.
func clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, separator)
}
