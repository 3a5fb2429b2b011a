package program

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

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func inEachPoolMode(t *testing.T, test func(t *testing.T, db *harness.Cluster, writer *harness.Agent, dsn string)) {
	for mode, more := range map[string]string{"session": "", "transaction": "ignore_startup_parameters = client_connection_check_interval", "statement": ""} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			db, writer := harness.BootPlain(t, sandbox.Options{})
			// With one backend in the pool, whatever a call leaves on it reaches the next client.
			dsn := db.Pooler("", "default_pool_size = 1\npool_mode = "+mode+"\n"+more)
			db.Serve(dsn, "--max-rows", "5", "--call-timeout", "10m", "--reuse-connections")
			test(t, db, writer, dsn)
		})
	}
}

func TestBehindPgBouncerAnAnswerAgreesWithTheTable(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	inEachPoolMode(t, func(t *testing.T, db *harness.Cluster, writer *harness.Agent, _ string) {
		db.Admin("ALTER TABLE t ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED")
		assert.Equal(t, `{"rows_affected":1}`, writer.SQL("INSERT INTO t VALUES (2)"))
		assert.Contains(t, writer.SQLFails("INSERT INTO t VALUES (3), (2)"), "23505")
		assert.Contains(t, writer.SQLFails("INSERT INTO t SELECT generate_series(10, 20) RETURNING n"), "nothing was committed")
		assert.Contains(t, writer.Fails("query", args{"sql": "INSERT INTO t VALUES (4)"}), "read-only")
		assert.Contains(t, writer.OK("query", args{"sql": "SELECT generate_series(1, 1000000)"}), `"truncated":true`)
		writer.SQL("DO $$ BEGIN INSERT INTO t VALUES (5); COMMIT; END $$")
		writer.SQL("VACUUM t")
		assert.Contains(t, writer.OK("describe_table", args{"table": "t"}), "integer")
		assert.Equal(t, "{1,2,5}", db.Value("SELECT array_agg(n ORDER BY n) FROM t"))
	})
}

func TestBehindPgBouncerCancelsEndTheBackend(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	inEachPoolMode(t, func(t *testing.T, db *harness.Cluster, writer *harness.Agent, _ string) {
		call := writer.Begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(300)", "query_id": "q"})
		db.AwaitRunning(1, "pg_sleep")
		assert.Equal(t, `{"cancelled":true}`, writer.OK("cancel_query", args{"query_id": "q"}))
		assert.Contains(t, (<-call).Text, "cancelled")
		db.AwaitRunning(0, "pg_sleep")

		ctx, hangUp := context.WithCancel(t.Context())
		writer.Begin(ctx, "execute_sql", args{"sql": inOneLoop})
		db.AwaitRunning(1, "pg_sleep")
		hangUp()
		db.AwaitRunning(0, "pg_sleep")
		assert.Equal(t, `[{"n":1}]`, writer.SQL("TABLE t"))
	})
}

func TestBehindPgBouncerNothingReachesTheNextClient(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	inEachPoolMode(t, func(t *testing.T, _ *harness.Cluster, writer *harness.Agent, dsn string) {
		const lockAndFail = "SELECT pg_advisory_lock(1), 1 / (n - 1) FROM t"
		for _, call := range [][2]string{
			{"execute_sql", "SET work_mem = '77MB'"}, {"execute_sql", lockAndFail}, {"query", lockAndFail}, {"query", "SELECT pg_advisory_lock(1)"},
			{"execute_sql", "DO $$ BEGIN SET work_mem = '77MB'; COMMIT; RAISE 'no'; END $$"},
		} {
			writer.Call(call[0], args{"sql": call[1]})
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
	harness.Also(t, harness.WithReuse)
	db, writer := harness.BootPlain(t, sandbox.Options{})
	db.Admin("CREATE ROLE lesser ROLE writer; ALTER ROLE writer SET role = lesser")
	dsn := db.Pooler("", "default_pool_size = 1\npool_mode = transaction")
	db.Serve(dsn, "--call-timeout", "10m")
	ctx, hangUp := context.WithCancel(t.Context())
	writer.Begin(ctx, "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
	db.AwaitRunning(1, "pg_sleep")
	hangUp()
	db.Await("SELECT count(*) = 1 FROM pg_stat_activity WHERE usename = 'writer' AND state = 'idle' AND query ~ 'pg_terminate_backend'")
	assert.Equal(t, `[{"current_user":"lesser"}]`, writer.SQL("SELECT current_user"))
}

// PgBouncer reports a backend that has vanished with an error of its own, which must not pass for a rollback.
func TestBehindPgBouncerALostCommitIsUnknown(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.BootPlain(t, sandbox.Options{Settings: map[string]string{"synchronous_commit": "local", "synchronous_standby_names": "absent"}})
	db.Admin("ALTER ROLE writer SET synchronous_commit = on")
	db.Serve(db.Pooler("", ""))
	call := writer.Begin(t.Context(), "execute_sql", args{"sql": "INSERT INTO t VALUES (2)"})
	db.Await("SELECT count(pg_terminate_backend(pid)) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	assert.Contains(t, (<-call).Text, "outcome is unknown")
	db.Await("SELECT count(*) = 2 FROM t")
}

func TestBehindPgBouncerLoginsAreStillTheCallers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.BootPlain(t, sandbox.Options{})
	reader := db.Agent("reader")
	forced := fmt.Sprintf("forced = host=127.0.0.1 port=%d dbname=postgres user=writer", db.Port)
	program := db.Serve(db.Pooler(forced, ""), "--database", "postgres, forced", "--login-failures-per-minute", "2")
	assert.Contains(t, reader.At(db.URL()+"/forced").SQLFails("TABLE t"), "as another role")
	for range 2 {
		assert.Contains(t, db.As("writer", "guess").SQLFails("SELECT 1"), "authentication failed")
	}
	assert.Contains(t, writer.SQLFails("SELECT 1"), "too many failed logins")

	program.Kill()
	db.Serve(db.Pooler("", "auth_type = trust"))
	assert.Contains(t, db.As("writer", "guess").SQLFails("SELECT 1"), "without checking its password")
}

func TestStdioBehindPgBouncer(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, _ := harness.BootPlain(t, sandbox.Options{})
	db.Agent("reader")
	dsn := db.Pooler("", "pool_mode = transaction") + " user=reader password=sesame"
	harness.ListCallAndCancel(t, db, harness.BothEras[0], &sdk.CommandTransport{Command: harness.Program(t, nil, "stdio", "--call-timeout", "10m", "--dsn", dsn)})
}

func TestApplyGivesTheErrorAtWhichPgBouncerHangsUp(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.BootWithoutLibrary(t, sandbox.Options{})
	db.Admin("CREATE ROLE writer LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO writer; CREATE TABLE t (n int); GRANT SELECT ON t TO writer")
	dsn := db.Pooler("", "pool_mode = statement")
	db.Runs("writer", 0, "install", "--dsn", dsn)
	file := db.Save("a.yaml", "- {name: a, source: t}\n- {name: b, source: nothing}\n- {name: c, source: t}")
	assert.Contains(t, db.Runs("writer", 1, "apply", "--dsn", dsn, file), "a.yaml:2: source: there is no permanent table")
	assert.Equal(t, "0", db.Value("SELECT count(*) FROM aidb.model_definitions"))
}

func TestInstallAndImportBehindPgBouncer(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.BootWithoutLibrary(t, sandbox.Options{})
	db.Admin("CREATE ROLE writer LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO writer")
	dsn := db.Pooler("", "pool_mode = transaction")
	db.Runs("writer", 0, "install", "--dsn", dsn)
	db.Admin("GRANT CREATE ON SCHEMA materialized TO aidb_users; SELECT aidb.create_sql_tool('total', 'd', 'SELECT 1 AS n')")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/a.csv", []byte("n\n"+strings.Repeat("2\n", 50_000)+"x\n"), 0o600))
	db.Serve(dsn, "--import-dir", dir)

	reader := db.Agent("reader")
	reader.OK("materialize", args{"name": "a", "file": "a.csv"})
	reader.Fails("materialize", args{"name": "a", "file": "a.csv", "options": args{"types": args{"n": "uuid"}}})
	assert.Equal(t, "50001", db.Value("SELECT count(*) FROM materialized.a"))
	assert.Equal(t, `[{"n":1}]`, reader.OK("total", nil))
}
