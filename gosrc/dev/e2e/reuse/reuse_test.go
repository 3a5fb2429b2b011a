package reuse

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestEachCallLogsInUnlessReuseIsOn(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reuse_connections", "off")
	reader, other := db.Agent("reader"), db.Agent("other")
	assert.NotEqual(t, reader.BackendPID(), reader.BackendPID())

	db.Set("reuse_connections", "on")
	reader.OnOneConnection(func() {
		assert.Contains(t, db.As("reader", "wrong").SQLFails("SELECT 1"), "password authentication failed")
		assert.Equal(t, `[{"me":"other"}]`, other.SQL("SELECT current_user AS me"))
		reader.SQLFails("SELECT 1/0")
		assert.Contains(t, reader.OK("query", args{"sql": "SHOW application_name"}), "mcp_endpoint: query")
		assert.Contains(t, reader.SQL("SHOW application_name"), "mcp_endpoint: execute_sql")
	})

	before := reader.BackendPID()
	db.Set()
	assert.NotEqual(t, before, reader.BackendPID(), "a reload drops kept connections")
	db.AwaitNoBackends()
}

func TestNoStateCarriesOver(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reuse_connections", "on")
	reader := db.Agent("reader")
	db.Admin("CREATE SEQUENCE s; GRANT ALL ON s TO reader; ALTER ROLE reader SET work_mem = '5MB'")
	const state = `SELECT current_user, current_setting('work_mem') AS work_mem, current_setting('client_encoding') AS encoding,
		current_setting('transaction_read_only') AS read_only, to_regclass('scratch') AS scratch,
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') AS locks, (SELECT count(*) FROM pg_listening_channels()) AS channels,
		(SELECT count(*) FROM pg_prepared_statements WHERE name <> 'mcp_endpoint') AS prepared, (SELECT count(*) FROM pg_cursors WHERE name <> '') AS cursors`
	fresh := reader.SQL(state)

	for _, statement := range []string{
		"SET work_mem = '77MB'", "SET ROLE aidb_users", "CREATE TEMP TABLE scratch ()", "SELECT pg_advisory_lock(1)", "LISTEN x",
		"PREPARE p AS SELECT 1", "DECLARE c CURSOR WITH HOLD FOR SELECT 1", "SET client_encoding = 'LATIN1'",
		"SET default_transaction_read_only = on", "SELECT pg_advisory_lock(2), 1 / (random() * 0)::int",
	} {
		for _, tool := range []string{"execute_sql", "query"} {
			reader.OnOneConnection(func() {
				reader.Call(tool, args{"sql": statement})
				assert.Equal(t, fresh, reader.SQL(state), statement)
			})
		}
	}
	reader.OnOneConnection(func() {
		reader.SQL("SELECT nextval('s'), set_config('app.tenant', 'acme', false)")
		assert.Contains(t, reader.SQLFails("SELECT lastval()"), "not yet defined")
		assert.NotContains(t, reader.SQL("SELECT current_setting('app.tenant', true)"), "acme")
	})
}

func TestAGrantAppliesOnTheSameConnection(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t, "reuse_connections", "on")
	writer.OnOneConnection(func() {
		db.Admin("REVOKE SELECT ON t FROM writer")
		assert.Contains(t, writer.SQLFails("TABLE t"), "permission denied")
		db.Admin("GRANT SELECT ON t TO writer")
		writer.SQL("TABLE t")
	})
}

func TestDeadConnectionIsReplacedUnseen(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t, "reuse_connections", "on")
	db.Admin(`CREATE SEQUENCE runs; GRANT ALL ON runs TO writer;
		SELECT aidb.create_sql_tool('count_run', 'd', 'SELECT nextval(''runs'')', read_only => false)`)
	for i := range 6 {
		writer.SQL("SELECT nextval('runs')")
		harness.Eventually(t, "a kept connection is killed", func() bool {
			writer.OnOneConnection(func() {})
			return len(db.Admin("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE usename = 'writer'")) > 0
		})
		want := fmt.Sprintf(`[{"nextval":%d}]`, 2*i+2)
		if i%2 == 0 {
			require.Equal(t, want, writer.SQL("SELECT nextval('runs')"))
		} else {
			require.Equal(t, want, writer.OK("count_run", nil))
		}
	}

	// A statement that has started is never sent again.
	for range 2 {
		writer.OnOneConnection(func() {})
		assert.Contains(t, writer.SQLFails("SELECT nextval('runs'), pg_terminate_backend(pg_backend_pid()), pg_sleep(5)"), "terminating connection")
	}
	assert.Equal(t, "14", db.Value("SELECT last_value FROM runs"))
}

func TestRepeatedQuerySeesEveryChange(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t, "reuse_connections", "on")
	db.Admin("CREATE SEQUENCE runs; GRANT ALL ON runs TO writer; CREATE SCHEMA writer AUTHORIZATION writer")
	const query = "SELECT *, nextval('runs') AS run FROM t"
	anyKept := false
	for _, step := range [][2]string{
		{"", `[{"n":1,"run":1}]`}, {"", `[{"n":1,"run":2}]`},
		{"ALTER TABLE t ALTER n TYPE float4", `[{"n":1,"run":3}]`},
		{"ALTER TABLE t RENAME n TO m", `[{"m":1,"run":4}]`},
		{"ALTER TABLE t ADD price money", `column "price"`},
		{"ALTER TABLE t DROP price", `[{"m":1,"run":5}]`},
		{"CREATE TABLE writer.t AS SELECT 7::float4 AS m", "permission denied"},
		{"GRANT SELECT ON writer.t TO writer", `[{"m":7,"run":6}]`},
		{"SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE usename = 'writer'", `[{"m":7,"run":7}]`},
	} {
		kept := writer.SharesConnection(func() {
			db.Admin(step[0])
			assert.Contains(t, writer.Call("execute_sql", args{"sql": query}).Text, step[1], step[0])
		})
		anyKept = anyKept || kept
	}
	assert.True(t, anyKept, "a connection was kept")
	read := args{"sql": "SELECT * FROM t"}
	before := writer.OK("query", read)
	db.Admin("ALTER TABLE writer.t ADD price money")
	assert.Contains(t, writer.Fails("query", read), `column "price"`)
	db.Admin("ALTER TABLE writer.t DROP price")
	assert.Equal(t, before, writer.OK("query", read))

	for _, tool := range []string{"execute_sql", "query"} {
		now := args{"sql": "SELECT 'now'::timestamptz"}
		writer.OnOneConnection(func() { assert.NotEqual(t, writer.OK(tool, now), writer.OK(tool, now)) })
	}
}

func TestATransactionThatHasRunAStatementNeverStartsOver(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t, "reuse_connections", "on")
	db.Admin(`CREATE SEQUENCE runs; GRANT ALL ON runs TO writer;
		CREATE SCHEMA other AUTHORIZATION writer; CREATE TABLE other.t AS SELECT 'wider' AS a, 2 AS b; GRANT SELECT ON other.t TO writer`)
	const changesItsOwnShape = "SELECT *, nextval('public.runs'), set_config('search_path', 'other', true) FROM t"
	writer.OnOneConnection(func() {
		db.Admin("ALTER SEQUENCE runs RESTART")
		assert.Contains(t, writer.OK("execute_transaction", harness.Statements(changesItsOwnShape, changesItsOwnShape)), `"a":"wider"`)
		assert.Equal(t, "2", db.Value("SELECT last_value FROM runs"))
	})
}
