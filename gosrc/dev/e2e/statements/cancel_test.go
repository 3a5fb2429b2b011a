package statements

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestCancelEndsOnlyItsOwnRequest(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	db.Admin("SELECT aidb.create_sql_tool('nap', 'Sleeps', 'SELECT pg_sleep(60)')")
	mine, theirs, nobody := writer.InSession(), writer.InSession(), db.As("", "")
	bystander := theirs.Begin(t.Context(), "execute_sql", args{"sql": "SELECT 'bystander', pg_sleep(299)"})
	sessionless := writer.Begin(t.Context(), "execute_sql", args{"sql": "SELECT 'bystander', pg_sleep(299)"})
	db.AwaitRunning(2, "bystander")

	for _, c := range []struct {
		tool      string
		arguments args
	}{{"execute_sql", args{"sql": "SELECT pg_sleep(60)"}}, {"nap", nil}, {"execute_sql", args{"sql": harness.StubbornLoop}}} {
		call := mine.Begin(t.Context(), c.tool, c.arguments)
		db.AwaitRunning(1, "pg_sleep(60)")
		nobody.Post(harness.CancelMessage("1"))
		nobody.With(mine.Headers...).Post(harness.CancelMessage(`"1"`))
		db.AwaitRunning(1, "pg_sleep(60)")

		nobody.With(mine.Headers...).Post(harness.CancelMessage("1"))
		assert.Equal(t, harness.Result{Text: "the call was cancelled", IsError: true}, <-call)
		db.AwaitRunning(0, "pg_sleep(60)")
		assert.Equal(t, `[{"n":1}]`, mine.SQL("TABLE t"))
	}
	db.AwaitRunning(2, "bystander")
	assert.Empty(t, bystander)
	assert.Empty(t, sessionless)
}

func TestHangingUpCancels(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t, "call_timeout", "10min")
	for _, statement := range []string{"INSERT INTO t SELECT 2 FROM pg_sleep(60)", harness.StubbornLoop} {
		ctx, hangUp := context.WithCancel(t.Context())
		call := writer.Begin(ctx, "execute_sql", args{"sql": statement})
		db.AwaitRunning(1, "pg_sleep")
		hangUp()
		<-call
		db.AwaitNoBackends()
	}
	assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
}

func TestCancelDuringLogin(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin("CREATE TABLE t (n int); GRANT ALL ON t TO PUBLIC")
	writer := db.Agent("writer").InSession()
	// A login waits for this lock, which an open rename of its database holds.
	db.Admin("CREATE DATABASE held")
	db.Set("database", "held")
	db.HoldOpen("BEGIN; ALTER DATABASE held RENAME TO moved")

	call := writer.Begin(t.Context(), "execute_sql", args{"sql": "SELECT 1"})
	db.Await("EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
	writer.Post(harness.CancelMessage("1"))
	assert.Equal(t, harness.Result{Text: "the call was cancelled", IsError: true}, <-call)
}

func TestCallTimeoutCannotBeLifted(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartWith(t, sandbox.Options{Settings: harness.EndpointSettings([]string{"call_timeout", "1s"})})
	writer := db.Agent("writer")
	db.Admin("CREATE TABLE t (n int); GRANT ALL ON t TO writer")
	for _, statement := range []string{"SELECT set_config('statement_timeout', '0', false), pg_sleep(60)", harness.StubbornLoop} {
		assert.Contains(t, writer.SQLFails(statement), "timeout of 1s (edb.endpoints_mcp_call_timeout)")
		db.AwaitRunning(0, "pg_sleep")
	}
	assert.Equal(t, "0", db.Value("SELECT count(*) FROM t"))

	db.Admin("ALTER ROLE writer SET statement_timeout = '200ms'")
	db.Set("call_timeout", "1min")
	assert.Contains(t, writer.SQLFails("SELECT pg_sleep(60)"), "canceling statement due to statement timeout")
}

// Postgres raises such a cancel after it has committed, as soon as it logs the commit's duration.
func TestCancelDuringACommitThatSucceedsIsASuccess(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{
		"fsync": "on", "commit_delay": "100000", "commit_siblings": "0", "log_min_duration_statement": "10",
	}})
	owner := db.Agent("owner").InSession()
	db.Admin("GRANT CREATE ON SCHEMA materialized TO owner")
	for _, name := range []string{"a", "b", "c", "d"} {
		call := owner.Begin(t.Context(), "materialize", args{"name": name, "sql": "SELECT 1 AS x"})
		harness.Eventually(t, "it commits", func() bool {
			return len(call) > 0 || db.Value("SELECT count(*) FROM pg_stat_activity WHERE query = 'COMMIT' AND state = 'active'") == "1"
		})
		owner.Post(harness.CancelMessage("1"))
		answer := <-call
		assert.Equal(t, answer.IsError, db.Value("SELECT to_regclass('materialized."+name+"')") == "", answer.Text)
	}
}
