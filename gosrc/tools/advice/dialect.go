package advice

import (
	_ "embed"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

var (
	//go:embed signatures.sql
	signaturesSQL string
	//go:embed operator.sql
	operatorSQL string
)

const functionNamesSQL = `SELECT DISTINCT proname::text, CASE nspname WHEN 'pg_catalog' THEN proname::text ELSE signature END
	FROM routine WHERE nspname <> 'aidb' AND oid NOT IN (SELECT oprcode FROM pg_operator)`

const typeNamesSQL = `SELECT typname, format_type(oid, NULL) FROM pg_type
	WHERE typrelid = 0 AND typcategory NOT IN ('A', 'P', 'Z') AND has_schema_privilege(typnamespace, 'USAGE') AND has_type_privilege(oid, 'USAGE')`

// equivalents has what Postgres writes for the usual functions of SQLite, MySQL and SQL Server.
var equivalents = map[string]string{
	"year":         "extract(year FROM t)",
	"quarter":      "extract(quarter FROM t)",
	"month":        "extract(month FROM t)",
	"day":          "extract(day FROM t)",
	"hour":         "extract(hour FROM t)",
	"strftime":     "to_char(t, 'YYYY-MM-DD')",
	"date_format":  "to_char(t, 'YYYY-MM-DD')",
	"datediff":     "later::date - earlier::date",
	"julianday":    "later::date - earlier::date",
	"getdate":      "now()",
	"curdate":      "current_date",
	"ifnull":       "coalesce(a, b)",
	"isnull":       "coalesce(a, b)",
	"if":           "CASE WHEN condition THEN a ELSE b END",
	"iif":          "CASE WHEN condition THEN a ELSE b END",
	"group_concat": "string_agg(x::text, ',')",
	"instr":        "strpos(string, part)",
	"len":          "length(string)",
	"rand":         "random()",
}

// functionHint adds to Postgres's hint, which is the same for every call that matches no function.
func (f failure) functionHint() string {
	wanted := f.culprit()
	if f.offset() < 0 || wanted == nil {
		return ""
	}
	name := sqltext.FoldName(wanted[len(wanted)-1])
	if equivalent, known := equivalents[name]; known && len(wanted) == 1 {
		return "In Postgres, write " + equivalent + "."
	}
	var found struct{ Builtin, Others []string }
	f.lookUp(&found, signaturesSQL, name)
	var hint string
	if found.Builtin != nil {
		hint = "The built-in " + name + " takes " + lists.JoinSome(found.Builtin, maxListBytes/2) + "."
	}
	if found.Others != nil {
		hint = sentences(hint, "With its schema, you can call "+lists.JoinSome(found.Others, maxListBytes)+".")
	}
	if hint == "" {
		return f.nearest(wanted, functionNamesSQL)
	}
	return hint
}

func (f failure) operatorHint() (hint string) {
	if f.Code == undefinedFunction && f.Routine == "op_error" {
		f.lookUp(&hint, operatorSQL, f.Message)
	}
	if word, _ := sqltext.Keyword(f.Statement[max(0, f.offset()):]); hint != "" && (word == "IN" || word == "NOT") {
		hint += " First write IN (a, b) as = ANY ('{a,b}'), and NOT IN as <> ALL."
	}
	return hint
}

// topHint is for SELECT TOP 5, where Postgres takes TOP for a column and stumbles over the number.
func (f failure) topHint() string {
	var keyword, last string
	for _, token := range sqltext.Scan(f.Statement[:max(0, f.offset())]) {
		keyword, last = last, token
	}
	if strings.EqualFold(last, "top") && (strings.EqualFold(keyword, "select") || strings.EqualFold(keyword, "distinct")) {
		return "Postgres has no TOP. End the SELECT with LIMIT and the number."
	}
	return ""
}
