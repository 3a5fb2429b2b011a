package semantic

import (
	"slices"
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

// closing finds the bracket that closes the one at start. It returns start if none opens there.
func closing(words []string, start int) int {
	for i, depth := start, 0; i < len(words); i++ {
		switch words[i] {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return start
}

// conjuncts returns terms that must all hold for a condition to hold, each without its spaces.
func conjuncts(words []string) (terms []string) {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.TrimSpace(word) == "" })
	if len(words) > 1 && closing(words, 0) == len(words)-1 {
		return conjuncts(words[1 : len(words)-1])
	}
	start := 0
	for i := 0; i < len(words); i = closing(words, i) + 1 {
		switch strings.ToLower(words[i]) {
		case "or", "case":
			return []string{strings.Join(words, "")}
		case "and":
			terms, start = append(terms, conjuncts(words[start:i])...), i+1
		}
	}
	if start == 0 {
		return []string{strings.Join(words, "")}
	}
	return append(terms, conjuncts(words[start:])...)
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
