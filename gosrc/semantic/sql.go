package semantic

import (
	"slices"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// tokenize is sqltext.Tokens, but all that stands in braces is one token. aidb_private.sql_tokens splits SQL the same way.
func tokenize(sql string) (tokens []string) {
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
			tokens = append(tokens, pending.String())
			pending.Reset()
		}
	}
	return tokens
}

func isBraced(token string) bool { return token[0] == '{' }

func unbraced(token string) string { return strings.TrimSpace(token[1 : len(token)-1]) }

// replaceBraced replaces each name in braces. An expression without braces stays exactly as it is.
func replaceBraced(sql string, replace func(name string) (string, error)) (string, error) {
	if !strings.Contains(sql, "{") {
		return sql, nil
	}
	tokens := tokenize(sql)
	for i, token := range tokens {
		if isBraced(token) {
			value, err := replace(unbraced(token))
			if err != nil {
				return "", err
			}
			tokens[i] = "(" + value + ")"
		}
	}
	return strings.Join(tokens, ""), nil
}

// nextToken finds the first token after i that is no space, or gives len(tokens).
func nextToken(tokens []string, i int) int {
	for i++; i < len(tokens) && strings.TrimSpace(tokens[i]) == ""; {
		i++
	}
	return i
}

// closing finds the bracket that closes the one at start. It returns start if none opens there.
func closing(tokens []string, start int) int {
	for i, depth := start, 0; i < len(tokens); i++ {
		switch tokens[i] {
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
func conjuncts(tokens []string) (terms []string) {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return strings.TrimSpace(token) == "" })
	if len(tokens) > 1 && closing(tokens, 0) == len(tokens)-1 {
		return conjuncts(tokens[1 : len(tokens)-1])
	}
	start := 0
	for i := 0; i < len(tokens); i = closing(tokens, i) + 1 {
		switch strings.ToLower(tokens[i]) {
		case "or", "case":
			return []string{strings.Join(tokens, "")}
		case "and":
			terms, start = append(terms, conjuncts(tokens[start:i])...), i+1
		}
	}
	if start == 0 {
		return []string{strings.Join(tokens, "")}
	}
	return append(terms, conjuncts(tokens[start:])...)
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
