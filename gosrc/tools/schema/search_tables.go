package schema

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/nearest"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
	"mcp_endpoint/gosrc/tools/semantic"
)

const (
	defaultMatches = 50
	// defaultPartialMatches is lower, as tables that lack a word are many and less likely to be the one.
	defaultPartialMatches = 10
	maxTerms              = 20
	maxQueryBytes         = 2000
)

// These are candidates for search_named.sql, within the schemas $2.
const (
	functionCandidates = `SELECT proname::text, comment, json_strip_nulls(json_build_object('signature', signature, 'comment', comment))
		FROM routine WHERE listed AND ($2::oid[] = '{}' OR pronamespace = ANY ($2))`
	metricCandidates = `SELECT name, description, json_strip_nulls(json_build_object('name', name, 'description', description))
		FROM aidb.metrics WHERE $2::oid[] = '{}'`
)

var (
	//go:embed search_tables.sql
	searchTemplate string
	//go:embed search_named.sql
	searchNamedSQL string
)

// In the template, @word(text, folded)@ is whether a text holds the term as a whole word. The regular expression is slow,
// so two quick tests decide most cases before it. A capital after a small letter starts a word too.
var searchTablesSQL = regexp.MustCompile(`@word\((\w+), (\w+)\)@`).ReplaceAllString(searchTemplate, `(strpos($2, stem) > 0 AND (
	strpos(' ' || replace($2, '_', ' ') || ' ', ' ' || term || ' ') > 0 OR $2 ~ word
	OR $1 <> $2 COLLATE "C" AND lower(regexp_replace($1 COLLATE "default", '([[:lower:]])([[:upper:]])', E'\\1 \\2', 'g')) ~ word))`)

var searchTables = tools.Tool{
	Name:        "search_tables",
	Description: "In a large database, find tables, functions and metrics by words in their names, columns, comments and notes.",
	Params: []tools.Param{
		{Name: "query", Kind: tools.String, Required: true},
		sourceParam,
		{Name: "limit", Kind: tools.Integer},
	},
	Effect: tools.Reads,
	Run:    runSearchTables,
}

func runSearchTables(call *tools.Call) error {
	query := call.Args.String("query")
	terms := termsOf(query[:min(len(query), maxQueryBytes)])
	if len(terms) == 0 || len(terms) > maxTerms || len(query) > maxQueryBytes {
		return fault.New("argument 'query' must have 1 to %d words, in at most %d bytes", maxTerms, maxQueryBytes).WithHint("list_tables shows every table.")
	}
	limit, err := call.Args.Positive("limit", defaultMatches)
	if err != nil {
		return err
	}
	report.PinSettings(call)
	sources, err := findSources(call, call.Args.String("source"))
	if err != nil {
		return err
	}
	sql, err := overNotes(call, searchTablesSQL)
	if err != nil {
		return err
	}
	list := report.NewList(call)
	termList, _ := json.Marshal(terms) // Strings always encode.
	if err := list.Read(call, sql, string(termList), sources, limit, call.Args.Int("limit", defaultPartialMatches)); err != nil {
		return err
	}
	listing := report.Listing{Key: "tables", CountKey: "match_count", Narrow: "Narrow with more words or with source.", Whole: wholeTextHint}
	if listing.Others, err = searchOthers(call, string(termList), sources); err != nil {
		return err
	}
	var first struct {
		Missing []string `json:"missing_words"`
	}
	if len(list.Items) > 0 {
		if err := json.Unmarshal(list.Items[0], &first); err != nil {
			return err
		}
	}
	switch {
	case list.Total+listing.Others["functions"].Total+listing.Others["metrics"].Total == 0:
		listing.Hint = "No word matches. Try other or shorter words, or get_schema."
	case first.Missing != nil:
		listing.Hint = "No table has every word. These have some, and lack their missing_words."
	}
	return writeTables(call, list, sources, listing)
}

// searchOthers finds the functions and the metrics, if the caller has a tool to use them with.
func searchOthers(call *tools.Call, terms string, sources []string) (map[string]*report.List, error) {
	functions, metrics := report.NewList(call), report.NewList(call)
	search := func(list *report.List, candidates string) error {
		sql := report.OverVisible(strings.Replace(searchNamedSQL, "@candidates@", candidates, 1))
		return list.Read(call, sql, terms, sources, call.Args.Int("limit", defaultPartialMatches))
	}
	installed, err := call.HasExtension()
	if err == nil && mayRunSQL(call) {
		err = search(functions, functionCandidates)
	}
	if err == nil && installed && call.Offers("semantic_query") {
		err = search(metrics, metricCandidates)
	}
	if err == nil && metrics.Total > 0 {
		isListed, found := semantic.Lists(call), len(metrics.Items)
		metrics.Items = slices.DeleteFunc(metrics.Items, func(item json.RawMessage) bool {
			var metric struct{ Name string }
			return json.Unmarshal(item, &metric) != nil || !isListed(metric.Name)
		})
		metrics.Total -= found - len(metrics.Items)
		report.PinSettings(call)
	}
	return map[string]*report.List{"functions": functions, "metrics": metrics}, err
}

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
