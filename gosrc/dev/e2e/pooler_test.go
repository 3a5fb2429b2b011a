package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// pooler starts PgBouncer for the roles writer and reader, and returns a connection string for it.
func (c *cluster) pooler(databases, settings string) string {
	c.t.Helper()
	pooler, err := c.StartPooler(databases, settings, `"writer" "sesame"`+"\n"+`"reader" "sesame"`+"\n")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { assert.NoError(c.t, pooler.Stop()) })
	return fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres", pooler.Port)
}

func inEachPoolMode(t *testing.T, test func(t *testing.T, db *cluster, writer *agent, dsn string)) {
	for mode, more := range map[string]string{"session": "", "transaction": "ignore_startup_parameters = client_connection_check_interval", "statement": ""} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			db, writer := bootPlain(t, sandbox.Options{})
			// With one backend in the pool, whatever a call leaves on it reaches the next client.
			dsn := db.pooler("", "default_pool_size = 1\npool_mode = "+mode+"\n"+more)
			db.serve(dsn, "--max-rows", "5", "--call-timeout", "10m", "--reuse-connections")
			test(t, db, writer, dsn)
		})
	}
}

func TestBehindPgBouncerAnAnswerAgreesWithTheTable(t *testing.T) {
	t.Parallel()
	inEachPoolMode(t, func(t *testing.T, db *cluster, writer *agent, _ string) {
		db.admin("ALTER TABLE t ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED")
		assert.Equal(t, `{"rows_affected":1}`, writer.sql("INSERT INTO t VALUES (2)"))
		assert.Contains(t, writer.sqlFails("INSERT INTO t VALUES (3), (2)"), "23505")
		assert.Contains(t, writer.sqlFails("INSERT INTO t SELECT generate_series(10, 20) RETURNING n"), "nothing was committed")
		assert.Contains(t, writer.fails("query", args{"sql": "INSERT INTO t VALUES (4)"}), "read-only")
		assert.Contains(t, writer.ok("query", args{"sql": "SELECT generate_series(1, 1000000)"}), `"truncated":true`)
		writer.sql("DO $$ BEGIN INSERT INTO t VALUES (5); COMMIT; END $$")
		writer.sql("VACUUM t")
		assert.Contains(t, writer.ok("describe_table", args{"table": "t"}), "integer")
		assert.Equal(t, "{1,2,5}", db.value("SELECT array_agg(n ORDER BY n) FROM t"))
	})
}

func TestBehindPgBouncerCancelsEndTheBackend(t *testing.T) {
	t.Parallel()
	inEachPoolMode(t, func(t *testing.T, db *cluster, writer *agent, _ string) {
		call := writer.begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(300)", "query_id": "q"})
		db.awaitRunning(1, "pg_sleep")
		assert.Equal(t, `{"cancelled":true}`, writer.ok("cancel_query", args{"query_id": "q"}))
		assert.Contains(t, (<-call).text, "cancelled")
		db.awaitRunning(0, "pg_sleep")

		ctx, hangUp := context.WithCancel(t.Context())
		writer.begin(ctx, "execute_sql", args{"sql": inOneLoop})
		db.awaitRunning(1, "pg_sleep")
		hangUp()
		db.awaitRunning(0, "pg_sleep")
		assert.Equal(t, `[{"n":1}]`, writer.sql("TABLE t"))
	})
}

func TestBehindPgBouncerNothingReachesTheNextClient(t *testing.T) {
	t.Parallel()
	inEachPoolMode(t, func(t *testing.T, _ *cluster, writer *agent, dsn string) {
		const lockAndFail = "SELECT pg_advisory_lock(1), 1 / (n - 1) FROM t"
		for _, call := range [][2]string{
			{"execute_sql", "SET work_mem = '77MB'"}, {"execute_sql", lockAndFail}, {"query", lockAndFail}, {"query", "SELECT pg_advisory_lock(1)"},
			{"execute_sql", "DO $$ BEGIN SET work_mem = '77MB'; COMMIT; RAISE 'no'; END $$"},
		} {
			writer.call(call[0], args{"sql": call[1]})
			next, err := pgconn.Connect(t.Context(), dsn+" user=writer password=sesame")
			require.NoError(t, err)
			results, err := next.Exec(t.Context(), `SELECT current_setting('work_mem'), (SELECT count(*) FROM pg_prepared_statements),
				(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())`).ReadAll()
			require.NoError(t, err)
			assert.Equal(t, "[4MB 0 0]", fmt.Sprintf("%s", results[0].Rows[0]), call)
			require.NoError(t, next.Close(t.Context()))
		}
	})
}

func TestBehindPgBouncerACancelLeavesTheNextClientsRole(t *testing.T) {
	t.Parallel()
	db, writer := bootPlain(t, sandbox.Options{})
	db.admin("CREATE ROLE lesser ROLE writer; ALTER ROLE writer SET role = lesser")
	dsn := db.pooler("", "default_pool_size = 1\npool_mode = transaction")
	db.serve(dsn, "--call-timeout", "10m")
	ctx, hangUp := context.WithCancel(t.Context())
	writer.begin(ctx, "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
	db.awaitRunning(1, "pg_sleep")
	hangUp()
	db.await("SELECT count(*) = 1 FROM pg_stat_activity WHERE usename = 'writer' AND state = 'idle' AND query ~ 'pg_terminate_backend'")
	assert.Equal(t, `[{"current_user":"lesser"}]`, writer.sql("SELECT current_user"))
}

// PgBouncer reports a backend that has vanished with an error of its own, which must not pass for a rollback.
func TestBehindPgBouncerALostCommitIsUnknown(t *testing.T) {
	t.Parallel()
	db, writer := bootPlain(t, sandbox.Options{Settings: map[string]string{"synchronous_commit": "local", "synchronous_standby_names": "absent"}})
	db.admin("ALTER ROLE writer SET synchronous_commit = on")
	db.serve(db.pooler("", ""))
	call := writer.begin(t.Context(), "execute_sql", args{"sql": "INSERT INTO t VALUES (2)"})
	db.await("SELECT count(pg_terminate_backend(pid)) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	assert.Contains(t, (<-call).text, "outcome is unknown")
	db.await("SELECT count(*) = 2 FROM t")
}

func TestBehindPgBouncerLoginsAreStillTheCallers(t *testing.T) {
	t.Parallel()
	db, writer := bootPlain(t, sandbox.Options{})
	reader := db.agent("reader")
	forced := fmt.Sprintf("forced = host=127.0.0.1 port=%d dbname=postgres user=writer", db.Port)
	program := db.serve(db.pooler(forced, ""), "--database", "postgres, forced", "--login-failures-per-minute", "2")
	assert.Contains(t, reader.at(db.URL()+"/forced").sqlFails("TABLE t"), "as another role")
	for range 2 {
		assert.Contains(t, db.as("writer", "guess").sqlFails("SELECT 1"), "authentication failed")
	}
	assert.Contains(t, writer.sqlFails("SELECT 1"), "too many failed logins")

	program.kill()
	db.serve(db.pooler("", "auth_type = trust"))
	assert.Contains(t, db.as("writer", "guess").sqlFails("SELECT 1"), "without checking its password")
}

func TestStdioBehindPgBouncer(t *testing.T) {
	t.Parallel()
	db, _ := bootPlain(t, sandbox.Options{})
	db.agent("reader")
	dsn := db.pooler("", "pool_mode = transaction") + " user=reader password=sesame"
	listCallAndCancel(t, db, bothEras[0], &sdk.CommandTransport{Command: program(t, nil, "stdio", "--call-timeout", "10m", "--dsn", dsn)})
}

func TestApplyGivesTheErrorAtWhichPgBouncerHangsUp(t *testing.T) {
	t.Parallel()
	db := bootWithoutLibrary(t, sandbox.Options{})
	db.admin("CREATE ROLE writer LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO writer; CREATE TABLE t (n int); GRANT SELECT ON t TO writer")
	dsn := db.pooler("", "pool_mode = statement")
	db.runs("writer", 0, "install", "--dsn", dsn)
	file := db.save("a.yaml", "- {name: a, source: t}\n- {name: b, source: nothing}\n- {name: c, source: t}")
	assert.Contains(t, db.runs("writer", 1, "apply", "--dsn", dsn, file), "a.yaml:2: source: there is no permanent table")
	assert.Equal(t, "0", db.value("SELECT count(*) FROM aidb.model_definitions"))
}

func TestInstallAndImportBehindPgBouncer(t *testing.T) {
	t.Parallel()
	db := bootWithoutLibrary(t, sandbox.Options{})
	db.admin("CREATE ROLE writer LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO writer")
	dsn := db.pooler("", "pool_mode = transaction")
	db.runs("writer", 0, "install", "--dsn", dsn)
	db.admin("GRANT CREATE ON SCHEMA materialized TO aidb_users; SELECT aidb.create_sql_tool('total', 'd', 'SELECT 1 AS n')")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/a.csv", []byte("n\n"+strings.Repeat("2\n", 50_000)+"x\n"), 0o600))
	db.serve(dsn, "--import-dir", dir)

	reader := db.agent("reader")
	reader.ok("materialize", args{"name": "a", "file": "a.csv"})
	reader.fails("materialize", args{"name": "a", "file": "a.csv", "options": args{"types": args{"n": "uuid"}}})
	assert.Equal(t, "50001", db.value("SELECT count(*) FROM materialized.a"))
	assert.Equal(t, `[{"n":1}]`, reader.ok("total", nil))
}
