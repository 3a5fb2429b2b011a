package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// startWithJSONLog returns a cluster that has the documented view mcp_calls.
func startWithJSONLog(t *testing.T) *cluster {
	db := startWith(t, sandbox.Options{Settings: map[string]string{"logging_collector": "on", "log_destination": "jsonlog"}})
	db.admin(docExample(t, "docs/audit.md", "CREATE VIEW mcp_calls"))
	return db
}

// audited waits for that many audit lines, and returns these columns of them.
func (c *cluster) audited(count int, columns string) [][]string {
	c.t.Helper()
	c.await(fmt.Sprintf("SELECT count(*) >= %d FROM mcp_calls", count))
	return c.admin("SELECT " + columns + " FROM mcp_calls ORDER BY logged_at")
}

func TestTheAuditLineNamesTheBackendAndTheTrace(t *testing.T) {
	t.Parallel()
	db := startWithJSONLog(t)
	watched := db.agentWith("watched", "log_calls", "all")
	db.agent("unwatched").sql("SELECT 1")
	const trace, other = "0123456789abcdef0123456789abcdef", "fedcba9876543210fedcba9876543210"
	parent := func(trace string) string { return "00-" + trace + "-0123456789abcdef-01" }

	var want [][]string
	for _, c := range []struct{ meta, header, logged string }{
		{"", "", ""},
		{"", parent(trace), trace},
		{parent(trace), parent(other), trace},
		{"nonsense", parent(other), other},
		{parent(strings.Repeat("0", 32)), parent(strings.ToUpper(trace)), ""},
		{parent(trace) + "-more", "ff" + parent(trace)[2:], ""},
		{"01" + parent(trace)[2:] + "-more", "", trace},
	} {
		answer, err := watched.with("traceparent", c.header).post(message("tools/call", args{
			"name": "execute_sql", "arguments": args{"sql": "SELECT pg_backend_pid() AS pid"}, "_meta": args{"traceparent": c.meta},
		})).result()
		assert.NoError(t, err)
		want = append(want, []string{answer.text, c.logged, "t"})
	}
	assert.Equal(t, want, db.audited(len(want), `format('[{"pid":%s}]', pid), trace_id, num_nulls(sql, arguments, subject) = 3`))
}

func TestLogSQLIsBoundedAndLeavesTheLogReadable(t *testing.T) {
	t.Parallel()
	db := startWithJSONLog(t)
	db.createTools("own")
	watched := db.agentWith("watched", "log_calls", "all", "log_sql", "on")

	watched.sql("SELECT 'é\"\n<'")
	watched.sql("SELECT 1 --" + strings.Repeat("😀", 100_000))
	watched.sqlFails("SELECT '\x00'")
	watched.call("own", `{"n":1e999999,"text":"\u0000\ud800"}`)
	watched.fails("materialize", args{"name": "t", "url": "https://me:secret@files.test/a.csv?signature=secret"})
	watched.call("own", args{"long": strings.Repeat("x", 100_000)})
	db.as("watched", "wrong").sqlFails("SELECT 'from a stranger'")

	assert.Equal(t, [][]string{
		{"SELECT 'é\"\n<'", ""},
		{"SELECT 1 --" + strings.Repeat("😀", 332) + "...", ""},
		{"SELECT '?'", ""},
		{"", `{"n":1e999999,"text":"\u0000\ud800"}`},
		{"", `{"name":"t","url":"https://files.test/a.csv"}`},
		{"", `{"long":"` + strings.Repeat("x", 3988) + "..."},
		{"", ""},
	}, db.audited(7, "sql, arguments"))
}

func TestLogCallsWritesKeepsErrorsAndChanges(t *testing.T) {
	t.Parallel()
	db := startWithJSONLog(t)
	writer := db.agentWith("writer", "log_calls", "writes")
	db.admin("GRANT CREATE ON SCHEMA public TO writer")

	writer.sql("CREATE TABLE t (id int)")
	writer.sql("DO $$ BEGIN INSERT INTO t VALUES (1), (2); END $$")
	writer.sql("TABLE t")
	writer.sql("DELETE FROM t WHERE false")
	writer.ok("dry_run", args{"sql": "DELETE FROM t"})
	writer.sql("TRUNCATE t")
	writer.sqlFails("SELECT 1/0")
	assert.Equal(t, [][]string{{"ok", "0", "t"}, {"ok", "2", "f"}, {"ok", "0", "t"}, {"error", "", ""}}, db.audited(4, "outcome, rows_changed, schema_changed"))
}

func TestAQuestionAndItsAnswerAreAudited(t *testing.T) {
	t.Parallel()
	db := startWithJSONLog(t)
	clerk := db.agentWith("clerk", "log_calls", "writes", "max_rows_changed", "1", "confirm_changes", "on")
	db.admin("CREATE TABLE t AS SELECT generate_series(1, 3); GRANT ALL ON t TO clerk")
	empty := args{"sql": "DELETE FROM t"}
	for _, action := range []string{"decline", "accept"} {
		clerk.stateless("execute_sql", empty, answering(clerk.askedState("execute_sql", empty), action))
	}
	assert.Equal(t, [][]string{{"asked", ""}, {"declined", ""}, {"asked", ""}, {"ok", "3"}}, db.audited(4, "outcome, rows_changed"))
	db.await("SELECT sum(rows) = 3 FROM aidb.stat_calls")
	assert.Equal(t, [][]string{{"2", "1"}}, db.admin("SELECT calls, errors FROM aidb.stat_calls"))
}
