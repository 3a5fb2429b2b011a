package advice

import (
	_ "embed"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

//go:embed signatures.sql
var signaturesSQL string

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
	if f.offset() < 0 || len(wanted) != 1 {
		return ""
	}
	name := sqltext.FoldName(wanted[0])
	if equivalent, known := equivalents[name]; known {
		return "In Postgres, write " + equivalent + "."
	}
	var signatures []string
	if f.lookUp(&signatures, signaturesSQL, name); len(signatures) == 0 {
		return ""
	}
	return "The built-in " + name + " takes " + abridged(signatures, maxListBytes/2) + "."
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
