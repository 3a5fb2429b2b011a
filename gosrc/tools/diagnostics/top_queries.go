package diagnostics

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	defaultQueries    = 10
	maxQueryText      = 2000
	preloadStatements = "add pg_stat_statements to shared_preload_libraries and restart Postgres"
	// The library defines its settings only when it is preloaded.
	standingSQL = `SELECT json_build_object('seesAll', pg_has_role('pg_read_all_stats', 'USAGE'),
		'loaded', EXISTS (SELECT FROM pg_settings WHERE name = 'pg_stat_statements.max'))`
)

//go:embed top_queries.sql
var topQueriesSQL string

var topQueries = tools.Tool{
	Name:        "top_queries",
	Description: "The costliest statements run in this database.",
	Params: []tools.Param{
		{Name: "order_by", Kind: tools.String, Description: "Default total_time",
			Enum: []string{"total_time", "mean_time", "calls", "rows", "blocks_read", "temp_blocks"}},
		{Name: "limit", Kind: tools.Integer, Description: "Default 10"},
	},
	Effect:   tools.Reads,
	ListedIf: hasExtension("pg_stat_statements"),
	Run:      runTopQueries,
}

// recording is a row of pg_stat_statements, and entry is all of it as JSON.
type recording struct {
	Query string
	Calls json.Number
	entry []byte
}

func runTopQueries(call *tools.Call) error {
	limit, err := call.Args.Positive("limit", defaultQueries)
	if err != nil {
		return err
	}
	list := report.NewList(call)
	list.MaxText = min(maxQueryText, list.Room/4)
	note, err := eachRecorded(call, cmp.Or(call.Args.String("order_by"), "total_time"), func(recorded recording) {
		list.Total++
		if list.Total <= limit {
			list.Add(recorded.entry)
		}
	})
	if err != nil {
		return err
	}
	return list.Write(call, report.Listing{
		Key: "queries", CountKey: "query_count", Note: note,
		Narrow: "Change order_by or limit for others.", Whole: "Look one up in pg_stat_statements by its queryid.",
	})
}

// eachRecorded visits the statements that may be shown, the highest by a measure first. It pins the settings.
// The note says if the caller sees only its own.
func eachRecorded(call *tools.Call, measure string, visit func(recording)) (note string, err error) {
	report.PinSettings(call)
	var found struct{ SeesAll, Loaded bool }
	if err := call.Conn.QueryJSON(&found, standingSQL); err != nil {
		return "", err
	}
	install := "run CREATE EXTENSION pg_stat_statements"
	if !found.Loaded {
		install = preloadStatements + ", then " + install
	}
	schema, err := extensionSchema(call, "pg_stat_statements", install)
	if err != nil {
		return "", err
	}
	if !found.SeesAll {
		note = "Only your own statements are shown. For all: GRANT pg_read_all_stats TO " + sqltext.QuoteIdent(call.Role)
	}
	_, err = call.Conn.Each(func(row [][]byte) error {
		recorded := recording{entry: row[0]}
		err := json.Unmarshal(row[0], &recorded)
		if err == nil && isNormalized(recorded.Query) {
			visit(recorded)
		}
		return err
	}, strings.Replace(topQueriesSQL, "@extschema@", schema, 1), measure, pg.OwnMark)
	return note, report.Advise(err, report.NotInPrerequisiteState, "A superuser can "+preloadStatements+".")
}

// isNormalized reports whether pg_stat_statements has replaced the statement's constants. It has not in a utility
// statement, which may so hold a password, and SELECT INTO is one. What EXECUTE runs is counted under its PREPARE.
func isNormalized(sql string) bool {
	last := ""
	for _, token := range sqltext.Scan(strings.TrimPrefix(sql, preparation.FindString(sql))) {
		word := sqltext.LowerASCII(token)
		switch {
		case last == "" && word == "(":
			continue
		case last == "" && !slices.Contains([]string{"select", "insert", "update", "delete", "merge", "with", "values", "table"}, word),
			word == "into" && !slices.Contains([]string{"insert", "merge", "as", "."}, last):
			return false
		}
		last = word
	}
	return last != ""
}
