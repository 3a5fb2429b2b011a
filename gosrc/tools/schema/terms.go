package schema

import (
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/nearest"
	"mcp_endpoint/gosrc/sqltext"
)

// term is a word of a search, in the shapes that search_tables.sql tests. Postgres folds their case, as it does the catalog's.
type term struct {
	Typed string `json:"typed"`
	// Stem is what all its forms start with.
	Stem string `json:"stem"`
	// Parts are LIKE patterns for it and its singular, anywhere in a text.
	Parts []string `json:"parts"`
	// Word is a regular expression for it as a whole word, singular or plural.
	Word string `json:"word"`
}

func newTerm(typed string) term {
	word := sqltext.LowerASCII(typed)
	made := term{Typed: typed, Stem: word}
	for _, form := range append(nearest.Singulars(word), word) {
		made.Parts = append(made.Parts, "%"+sqltext.EscapeLike(form)+"%")
	}
	forms := nearest.Forms(word)
	for i, form := range forms {
		for !strings.HasPrefix(form, made.Stem) {
			made.Stem = made.Stem[:len(made.Stem)-1]
		}
		forms[i] = regexp.QuoteMeta(form)
	}
	made.Word = "(?:^|[^[:alpha:]])(?:" + strings.Join(forms, "|") + ")(?:$|[^[:alpha:]])"
	return made
}

// termsOf splits a search at spaces, and at quotes, so that a name as listed finds its table.
func termsOf(query string) (terms []term) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(query, `"`, " ")) {
		if !slices.ContainsFunc(terms, func(t term) bool { return t.Typed == word }) {
			terms = append(terms, newTerm(word))
		}
	}
	return terms
}
