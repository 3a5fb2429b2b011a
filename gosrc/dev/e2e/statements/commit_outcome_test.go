package statements

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// PostgreSQL 18 reports search_path at a Sync, and loops forever if the client's encoding cannot hold it.
// So this cluster logs nothing, and like every other it is stopped in immediate mode.
func TestASettingThatCannotBeReportedLeavesNoBackend(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"log_min_messages": "panic", harness.Setting + "call_timeout": "10s"}})
	writer := db.Agent("writer")
	db.Admin(`CREATE TABLE t (n int); CREATE TABLE late (n int); GRANT ALL ON t, late TO writer; GRANT CREATE ON SCHEMA materialized TO writer;
		CREATE FUNCTION garble() RETURNS text LANGUAGE sql AS $$
			SELECT set_config('search_path', '"日本", public', false); SELECT set_config('client_encoding', 'latin1', false) $$;
		CREATE FUNCTION garble_late() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM garble(); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER garble AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION garble_late()`)

	for i, c := range []struct {
		sql   string
		fails bool
		rows  int
	}{
		{`DO $$ BEGIN INSERT INTO t VALUES (1); SET search_path = "日本"; SET client_encoding = latin1; END $$`, false, 1},
		{"INSERT INTO t VALUES (1) RETURNING garble()", false, 1},
		{"WITH first AS (INSERT INTO late VALUES (1)) INSERT INTO t VALUES (1)", false, 1},
		{"DO $$ BEGIN PERFORM garble(); COMMIT; INSERT INTO t VALUES (1); RAISE 'late'; END $$", true, 0},
		{"INSERT INTO t VALUES (1) RETURNING 1 / (length(garble()) - 6)", true, 0},
	} {
		answer := writer.Call("execute_sql", args{"sql": c.sql})
		assert.Equal(t, c.fails, answer.IsError, "%d: %s", i, answer.Text)
		assert.Equal(t, strconv.Itoa(c.rows), db.Value("WITH gone AS (DELETE FROM t RETURNING n) SELECT count(*) FROM gone"), i)
		assert.Equal(t, `[{"s":"é"}]`, writer.SQL("SELECT 'é' AS s"), i)
	}
	writer.OK("query", args{"sql": "SELECT garble()"})

	// The swap then fails under a savepoint, which leaves the settings from before it in force.
	writer.OK("materialize", args{"name": "m", "sql": "SELECT 1 AS n"})
	db.Admin("ALTER TABLE materialized.m ADD CHECK (n = 1)")
	assert.Contains(t, writer.Fails("materialize", args{"name": "m", "sql": "SELECT length(garble()) AS n"}), "SQLSTATE: 23514")
	db.AwaitNoBackends()
}

// A reset that fails brings the caller's settings back, with the danger of the test above.
func TestAResetThatFailsAfterACommitLeavesNoBackend(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"log_min_messages": "panic", harness.Setting + "reuse_connections": "on"}})
	writer := db.Agent("writer")
	db.Admin("CREATE TABLE t (n int); GRANT ALL ON t TO writer")

	// The reset waits for this lock to drop the temporary table, until the caller's timeout ends it within the reuse window.
	holder := db.HoldOpen("BEGIN; LOCK pg_statistic IN SHARE MODE")
	writer.SQL(`DO $$ BEGIN INSERT INTO t VALUES (1); CREATE TEMP TABLE scratch ();
		SET statement_timeout = '1s'; SET search_path = "日本"; SET client_encoding = latin1; END $$`)
	require.NoError(t, holder.Close(t.Context()))

	assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
	assert.Equal(t, `[{"s":"é"}]`, writer.SQL("SELECT 'é' AS s"))
	db.AwaitNoBackends()
}

func TestACancelDuringTheFlushOfACommitIsNoError(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"fsync": "on", "commit_delay": "100000", "commit_siblings": "0"}})
	writer := db.Agent("writer")
	db.Admin("CREATE TABLE t (n int); GRANT ALL ON t TO writer")
	canceller := db.HoldOpen("SELECT")
	succeeded := 0
	for range 5 {
		call := writer.Begin(t.Context(), "execute_sql", args{
			"sql": "DO $$ BEGIN INSERT INTO t VALUES (1); LISTEN c; NOTIFY c; SET client_min_messages = debug5; END $$",
		})
		// A commit that notifies holds this lock until it is flushed.
		for len(call) == 0 {
			require.NoError(t, canceller.Exec(t.Context(), `SELECT pg_cancel_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
				WHERE usename = 'writer' AND locktype = 'object' AND mode = 'AccessExclusiveLock'`).Close())
		}
		if answer := <-call; !answer.IsError {
			succeeded++
		}
	}
	assert.Positive(t, succeeded)
	assert.Equal(t, strconv.Itoa(succeeded), db.Value("SELECT count(*) FROM t"))
}

func TestAProcedureWithAResultOfAUserTypeMayCommit(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.StartWithTable(t)
	db.Admin(`CREATE TYPE mood AS ENUM ('glad');
		CREATE PROCEDURE p(OUT m mood) LANGUAGE plpgsql AS $$ BEGIN INSERT INTO t VALUES (2); COMMIT; m := 'glad'; END $$;
		SELECT aidb.create_sql_tool('call_p', 'd', 'CALL p(NULL)', read_only => false)`)
	assert.Equal(t, `[{"m":"glad"}]`, writer.SQL("CALL p(NULL)"))
	assert.Equal(t, `[{"m":"glad"}]`, writer.OK("call_p", nil))
	assert.Equal(t, "3", db.Value("SELECT count(*) FROM t"))
}

func TestWarningsOutlastAFloodOfNotices(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.StartWithTable(t)
	db.Admin("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
	db.Admin("SELECT pg_reload_conf()")
	db.Await("current_setting('synchronous_standby_names') = 'absent'")
	for _, level := range []string{"NOTICE", "WARNING"} {
		var answer harness.Result
		// The checkpointer learns of the setting in its own time, and until then no commit waits.
		harness.Eventually(t, "a commit waits for the standby", func() bool {
			call := writer.Begin(t.Context(), "execute_sql", args{
				"sql": "DO $$ BEGIN INSERT INTO t VALUES (2); FOR i IN 1..100 LOOP RAISE " + level + " '%', repeat('x', 100); END LOOP; END $$",
			})
			waited := false
			for len(call) == 0 {
				waited = len(db.Admin("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = 'writer' AND wait_event = 'SyncRep'")) > 0 || waited
			}
			answer = <-call
			return waited
		})
		assert.False(t, answer.IsError, answer.Text)
		assert.Contains(t, answer.Notices, "might not have been replicated")
		assert.True(t, strings.HasPrefix(answer.Notices, "WARNING"))
		assert.Less(t, len(answer.Notices), 4200)
	}
}
