package agents

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// audited waits for that many audit lines, and returns these columns of them.
func audited(c *harness.Cluster, count int, columns string) [][]string {
	c.T.Helper()
	c.Await(fmt.Sprintf("SELECT count(*) >= %d FROM mcp_calls", count))
	return c.Admin("SELECT " + columns + " FROM mcp_calls ORDER BY logged_at")
}

func TestTheAuditLineNamesTheBackendAndTheTrace(t *testing.T) {
	t.Parallel()
	db := harness.StartWithJSONLog(t)
	watched := db.AgentWith("watched", "log_calls", "all")
	db.Agent("unwatched").SQL("SELECT 1")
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
		answer, err := watched.With("traceparent", c.header).Post(harness.Message("tools/call", args{
			"name": "execute_sql", "arguments": args{"sql": "SELECT pg_backend_pid() AS pid"}, "_meta": args{"traceparent": c.meta},
		})).Result()
		assert.NoError(t, err)
		want = append(want, []string{answer.Text, c.logged, "t"})
	}
	assert.Equal(t, want, audited(db, len(want), `format('[{"pid":%s}]', pid), trace_id, num_nulls(sql, arguments, subject) = 3`))
}

func TestLogSQLIsBoundedAndLeavesTheLogReadable(t *testing.T) {
	t.Parallel()
	db := harness.StartWithJSONLog(t)
	createTools(db, "own")
	watched := db.AgentWith("watched", "log_calls", "all", "log_sql", "on")

	watched.SQL("SELECT 'é\"\n<'")
	watched.SQL("SELECT 1 --" + strings.Repeat("😀", 100_000))
	watched.SQLFails("SELECT '\x00'")
	watched.Call("own", `{"n":1e999999,"text":"\u0000\ud800"}`)
	watched.Fails("materialize", args{"name": "t", "url": "https://me:secret@files.test/a.csv?signature=secret"})
	watched.Call("own", args{"long": strings.Repeat("x", 100_000)})
	watched.OK("execute_transaction", strconv.Quote(`{"statements":[{"sql":"SELECT 1"}]}`))
	watched.Fails("materialize", strconv.Quote(`{"name":"t","url":"https://files.test/a.csv?signature=secret"}`))
	db.As("watched", "wrong").SQLFails("SELECT 'from a stranger'")

	assert.Equal(t, [][]string{
		{"SELECT 'é\"\n<'", ""},
		{"SELECT 1 --" + strings.Repeat("😀", 332) + "...", ""},
		{"SELECT '?'", ""},
		{"", `{"n":1e999999,"text":"\u0000\ud800"}`},
		{"", `{"name":"t","url":"https://files.test/a.csv"}`},
		{"", `{"long":"` + strings.Repeat("x", 3988) + "..."},
		{"", `{"statements":[{"sql":"SELECT 1"}]}`},
		{"", `{"name":"t","url":"https://files.test/a.csv"}`},
		{"", ""},
	}, audited(db, 9, "sql, arguments"))
}

func TestLogCallsWritesKeepsErrorsAndChanges(t *testing.T) {
	t.Parallel()
	db := harness.StartWithJSONLog(t)
	writer := db.AgentWith("writer", "log_calls", "writes")
	db.Admin("GRANT CREATE ON SCHEMA public TO writer")

	writer.SQL("CREATE TABLE t (id int)")
	writer.SQL("DO $$ BEGIN INSERT INTO t VALUES (1), (2); END $$")
	writer.SQL("TABLE t")
	writer.SQL("DELETE FROM t WHERE false")
	writer.OK("dry_run", args{"sql": "DELETE FROM t"})
	writer.SQL("TRUNCATE t")
	writer.SQLFails("SELECT 1/0")
	assert.Equal(t, [][]string{{"ok", "0", "t"}, {"ok", "2", "f"}, {"ok", "0", "t"}, {"error", "", ""}}, audited(db, 4, "outcome, rows_changed, schema_changed"))
}

func TestAQuestionAndItsAnswerAreAudited(t *testing.T) {
	t.Parallel()
	db := harness.StartWithJSONLog(t)
	clerk := db.AgentWith("clerk", "log_calls", "writes", "max_rows_changed", "1", "confirm_changes", "on")
	db.Admin("CREATE TABLE t AS SELECT generate_series(1, 3); GRANT ALL ON t TO clerk")
	empty := args{"sql": "DELETE FROM t"}
	for _, action := range []string{"decline", "accept"} {
		clerk.Stateless("execute_sql", empty, harness.Answering(clerk.AskedState("execute_sql", empty), action))
	}
	assert.Equal(t, [][]string{{"asked", ""}, {"declined", ""}, {"asked", ""}, {"ok", "3"}}, audited(db, 4, "outcome, rows_changed"))
	db.Await("SELECT sum(rows) = 3 FROM aidb.stat_calls")
	assert.Equal(t, [][]string{{"2", "1"}}, db.Admin("SELECT calls, errors FROM aidb.stat_calls"))
}
