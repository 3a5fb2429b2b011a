package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/sandbox"
)

const stubbornLoop = `DO $$ BEGIN INSERT INTO t VALUES (2);
	LOOP BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END $$`

func TestCancelEndsOnlyItsOwnRequest(t *testing.T) {
	t.Parallel()
	db, writer := startWithTable(t)
	db.admin("SELECT aidb.create_sql_tool('nap', 'Sleeps', 'SELECT pg_sleep(60)')")
	mine, theirs, nobody := writer.inSession(), writer.inSession(), db.as("", "")
	bystander := theirs.begin(t.Context(), "execute_sql", args{"sql": "SELECT 'bystander', pg_sleep(299)"})
	sessionless := writer.begin(t.Context(), "execute_sql", args{"sql": "SELECT 'bystander', pg_sleep(299)"})
	db.awaitRunning(2, "bystander")

	for _, c := range []struct {
		tool      string
		arguments args
	}{{"execute_sql", args{"sql": "SELECT pg_sleep(60)"}}, {"nap", nil}, {"execute_sql", args{"sql": stubbornLoop}}} {
		call := mine.begin(t.Context(), c.tool, c.arguments)
		db.awaitRunning(1, "pg_sleep(60)")
		nobody.post(cancelMessage("1"))
		nobody.with(mine.headers...).post(cancelMessage(`"1"`))
		db.awaitRunning(1, "pg_sleep(60)")

		nobody.with(mine.headers...).post(cancelMessage("1"))
		assert.Equal(t, result{text: "the call was cancelled", isError: true}, <-call)
		db.awaitRunning(0, "pg_sleep(60)")
		assert.Equal(t, `[{"n":1}]`, mine.sql("TABLE t"))
	}
	db.awaitRunning(2, "bystander")
	assert.Empty(t, bystander)
	assert.Empty(t, sessionless)
}

func TestHangingUpCancels(t *testing.T) {
	t.Parallel()
	db, writer := startWithTable(t, "call_timeout", "10min")
	for _, statement := range []string{"INSERT INTO t SELECT 2 FROM pg_sleep(60)", stubbornLoop} {
		ctx, hangUp := context.WithCancel(t.Context())
		call := writer.begin(ctx, "execute_sql", args{"sql": statement})
		db.awaitRunning(1, "pg_sleep")
		hangUp()
		<-call
		db.awaitNoBackends()
	}
	assert.Equal(t, "1", db.value("SELECT count(*) FROM t"))
}

func TestCancelDuringLogin(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.admin("CREATE TABLE t (n int); GRANT ALL ON t TO PUBLIC")
	writer := db.agent("writer").inSession()
	// A login waits for this lock, which an open rename of its database holds.
	db.admin("CREATE DATABASE held")
	db.set("database", "held")
	db.holdOpen("BEGIN; ALTER DATABASE held RENAME TO moved")

	call := writer.begin(t.Context(), "execute_sql", args{"sql": "SELECT 1"})
	db.await("EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
	writer.post(cancelMessage("1"))
	assert.Equal(t, result{text: "the call was cancelled", isError: true}, <-call)
}

func TestCallTimeoutCannotBeLifted(t *testing.T) {
	t.Parallel()
	db := startWith(t, sandbox.Options{Settings: endpointSettings([]string{"call_timeout", "1s"})})
	writer := db.agent("writer")
	db.admin("CREATE TABLE t (n int); GRANT ALL ON t TO writer")
	for _, statement := range []string{"SELECT set_config('statement_timeout', '0', false), pg_sleep(60)", stubbornLoop} {
		assert.Contains(t, writer.sqlFails(statement), "timeout of 1s (edb.endpoints_mcp_call_timeout)")
		db.awaitRunning(0, "pg_sleep")
	}
	assert.Equal(t, "0", db.value("SELECT count(*) FROM t"))

	db.admin("ALTER ROLE writer SET statement_timeout = '200ms'")
	db.set("call_timeout", "1min")
	assert.Contains(t, writer.sqlFails("SELECT pg_sleep(60)"), "canceling statement due to statement timeout")
}

// Postgres raises such a cancel after it has committed, as soon as it logs the commit's duration.
func TestCancelDuringACommitThatSucceedsIsASuccess(t *testing.T) {
	t.Parallel()
	db := startWith(t, sandbox.Options{Settings: map[string]string{
		"fsync": "on", "commit_delay": "100000", "commit_siblings": "0", "log_min_duration_statement": "10",
	}})
	owner := db.agent("owner").inSession()
	db.admin("GRANT CREATE ON SCHEMA materialized TO owner")
	for _, name := range []string{"a", "b", "c", "d"} {
		call := owner.begin(t.Context(), "materialize", args{"name": name, "sql": "SELECT 1 AS x"})
		eventually(t, "it commits", func() bool {
			return len(call) > 0 || db.value("SELECT count(*) FROM pg_stat_activity WHERE query = 'COMMIT' AND state = 'active'") == "1"
		})
		owner.post(cancelMessage("1"))
		answer := <-call
		assert.Equal(t, answer.isError, db.value("SELECT to_regclass('materialized."+name+"')") == "", answer.text)
	}
}
