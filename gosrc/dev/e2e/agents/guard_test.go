package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const (
	rowsSetting = harness.Setting + "max_rows_changed"
	ddlSetting  = harness.Setting + "allow_ddl"
)

// guardedShop is testdata/guarded_shop.sql, which belongs to the role clerk.
type guardedShop struct {
	*harness.Cluster
	clerk *harness.Agent
}

func startGuarded(t testing.TB, policy ...string) guardedShop {
	t.Helper()
	db := harness.Start(t)
	clerk := db.AgentWith("clerk", policy...)
	db.Admin(harness.ReadSource(t, "gosrc/dev/e2e/agents/testdata/guarded_shop.sql"))
	return guardedShop{db, clerk}
}

// content differs after any commit that the tests try.
func (s guardedShop) content() string {
	s.T.Helper()
	return s.Value(`SELECT md5(schema_to_xml('shop', true, false, '')::text || schema_to_xml('materialized', true, false, '')::text ||
		(SELECT string_agg(concat(relname, relacl, relnatts), '' ORDER BY oid) FROM pg_class) ||
		(SELECT concat(rolpassword, count(*) OVER ()) FROM pg_authid ORDER BY rolname <> 'clerk' LIMIT 1) ||
		(SELECT count(*) FROM pg_db_role_setting, unnest(setconfig)) || (SELECT count(*) FROM pg_largeobject_metadata))`)
}

// refuses checks that a call fails with these fragments, and leaves all as it was.
func (s guardedShop) refuses(tool string, arguments args, fragments ...string) {
	s.T.Helper()
	before := s.content()
	answer := s.clerk.Call(tool, arguments)
	assert.True(s.T, answer.IsError, "%v: %s", arguments, answer.Text)
	for _, fragment := range fragments {
		assert.Contains(s.T, answer.Text, fragment, arguments)
	}
	assert.Equal(s.T, before, s.content(), "%v committed", arguments)
}

func TestNothingCommitsMoreRowsThanTheLimit(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	shop.Admin(`CREATE EXTENSION postgres_fdw; CREATE TABLE far (n int);
		CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (dbname 'postgres', host '` + shop.SocketDir + `', port '` + fmt.Sprint(shop.Port) + `');
		CREATE USER MAPPING FOR clerk SERVER self OPTIONS (user 'postgres', password_required 'false');
		CREATE FOREIGN TABLE public.near (n int) SERVER self OPTIONS (table_name 'far'); GRANT ALL ON near TO clerk;
		CREATE MATERIALIZED VIEW public.totals AS SELECT 1; ALTER MATERIALIZED VIEW totals OWNER TO clerk`)
	const raised = "update 100 rows of shop.orders"
	for _, c := range [][2]string{
		{"UPDATE shop.orders SET total = 1", raised + ", but " + rowsSetting + " allows 20 in all, not 100; nothing was committed"},
		{"UPDATE shop.orders SET total = 1 WHERE id <= 21", "update 21 rows"},
		{"WITH raised AS (UPDATE shop.orders SET total = 1 RETURNING 1) SELECT 1", raised},
		{"DELETE FROM shop.orders WHERE id <= 6", "delete 18 rows of shop.lines and 6 of shop.orders"},
		{"INSERT INTO shop.events VALUES (1)", raised + ", and insert 1 row into shop.events"},
		{"INSERT INTO shop.late_events VALUES (1)", raised},
		{"INSERT INTO shop.countdown VALUES (5)", raised},
		{"SELECT shop.raise_all()", raised},
		{"EXPLAIN ANALYZE DELETE FROM shop.lines", "delete 300 rows"},
		{"MERGE INTO shop.orders USING (SELECT) AS one ON true WHEN MATCHED THEN UPDATE SET total = 1", raised},
		{"UPDATE shop.stock SET shelf = 2", "delete 15 rows of shop.stock_1, and insert 15 rows into shop.stock_2"},
		{"CREATE TABLE shop.copy AS TABLE shop.orders", "insert 100 rows into shop.copy"},
		{"DO $$BEGIN PERFORM shop.raise_all(); COMMIT; END$$", "invalid transaction termination"},
		{"DO $$BEGIN PERFORM shop.raise_all(); BEGIN TRUNCATE shop.orders CASCADE; RAISE 'undo'; EXCEPTION WHEN OTHERS THEN END; END$$", raised},
		{"DO $$BEGIN PERFORM shop.raise_all(); BEGIN DROP TABLE shop.orders CASCADE; RAISE 'undo'; EXCEPTION WHEN OTHERS THEN END; END$$", raised},
		{"DO $$BEGIN SET client_encoding = 'LATIN1'; SET search_path = shop, pg_catalog; PERFORM raise_all(); END$$", raised},
		{"DO $$BEGIN CREATE TEMP VIEW pg_class AS SELECT * FROM pg_catalog.pg_class WHERE false; TRUNCATE shop.lines; END$$", "truncate or rewrite shop.lines"},
		{"REFRESH MATERIALIZED VIEW totals", "truncate or rewrite public.totals"},
		{"VACUUM FULL shop.orders", "each call runs in a transaction block"},
		{"TRUNCATE shop.lines", "truncate or rewrite shop.lines"},
		{"TRUNCATE shop.stock", "truncate or rewrite shop.stock_1 and shop.stock_2"},
		{"DO $$BEGIN TRUNCATE shop.lines; INSERT INTO shop.lines VALUES (1, 1); ANALYZE shop.lines; END$$", "truncate or rewrite shop.lines"},
		{"ALTER TABLE shop.orders ALTER total TYPE int USING 7", "truncate or rewrite shop.orders"},
		{"DROP TABLE shop.lines", "drop shop.lines"},
		{"DROP SCHEMA shop CASCADE", "drop countdown, events, late_events, lines, orders"},
		{"INSERT INTO near VALUES (1)", "any number of rows of foreign table public.near"},
	} {
		shop.refuses("execute_sql", args{"sql": c[0]}, c[1], rowsSetting)
	}
	assert.Equal(t, "0", shop.Value("SELECT count(*) FROM far"))

	shop.refuses("raise_up_to", args{"last": 21}, "update 21 rows", rowsSetting)
	eleven := "UPDATE shop.orders SET total = 1 WHERE id <= 11"
	shop.refuses("execute_transaction", harness.Statements(eleven, eleven), "update 22 rows", rowsSetting)
	shop.refuses("execute_transaction", harness.Statements("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "TRUNCATE shop.lines"), "shop.lines")
	shop.refuses("materialize", args{"name": "m", "sql": "SELECT shop.raise_all() AS n"}, raised, rowsSetting)
	shop.refuses("materialize", args{"name": "m", "sql": "WITH gone AS (DELETE FROM shop.lines RETURNING *) TABLE gone"}, "delete 300 rows")
	shop.refuses("materialize", args{"name": "m", "sql": "SELECT shop.run('DROP TABLE shop.lines')"}, "drop shop.lines")

	before := shop.content()
	shop.clerk.SQL("DECLARE later CURSOR WITH HOLD FOR SELECT shop.raise_all()")
	assert.Equal(t, before, shop.content(), "a held cursor runs at the commit")
}

func TestTheCursorThatFindsLostTablesCannotBeMisled(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	for _, sql := range [][]string{
		{"DROP TABLE shop.lines", "CLOSE ALL"},
		{"DROP TABLE shop.lines", "CLOSE ALL", harness.ReadSource(t, "gosrc/changes/mark.sql")},
	} {
		shop.refuses("execute_transaction", harness.Statements(sql...), "cannot be measured")
	}
	shop.refuses("execute_transaction", harness.Statements("DROP TABLE shop.lines", "MOVE ALL IN mcp_endpoint_before"), "drop shop.lines")
}

func TestAnOldSnapshotHidesNoChange(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	for _, c := range []struct{ meanwhile, then, want string }{
		{"CREATE TABLE shop.recent (n int); GRANT ALL ON shop.recent TO clerk", "INSERT INTO shop.recent SELECT generate_series(1, 21)", "insert 21 rows into shop.recent"},
		{"GRANT SELECT ON shop.lines TO PUBLIC", "TRUNCATE shop.lines", "truncate or rewrite shop.lines"},
	} {
		gate := shop.HoldOpen("SELECT pg_advisory_lock(1)")
		call := shop.clerk.Begin(t.Context(), "execute_transaction",
			harness.Statements("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SELECT pg_advisory_xact_lock(1)", c.then))
		shop.AwaitRunning(1, "pg_advisory_xact_lock")
		shop.Admin(c.meanwhile)
		require.NoError(t, gate.Close(t.Context()))
		assert.Contains(t, (<-call).Text, "the call would "+c.want)
	}
}

func TestMeasuringForTheLogLeavesACallAsItWas(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "log_calls", "writes")
	for _, sql := range []string{
		"VACUUM shop.orders", "CREATE INDEX CONCURRENTLY ON shop.orders (total)", "DISCARD ALL", "TRUNCATE shop.events",
		"DO $$BEGIN SET client_encoding = 'LATIN1'; DELETE FROM shop.lines; COMMIT; INSERT INTO shop.late_events VALUES (1); END$$",
	} {
		assert.Equal(t, harness.Result{Text: `{"rows_affected":0}`}, shop.clerk.Call("execute_sql", args{"sql": sql}), sql)
	}
	assert.Equal(t, "1", shop.raises())
	harness.Eventually(t, "the log counts the rows on both sides of the commit", func() bool { return strings.Contains(shop.Log(), `"rows_changed":401`) })
}

func TestWhatIsWithinTheLimitCommits(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	shop.Set("reuse_connections", "on")
	backends := map[string]bool{}
	for range 20 {
		backends[shop.clerk.SQL("WITH w AS (UPDATE shop.orders SET total = total + 1 WHERE id <= 20) SELECT pg_backend_pid()")] = true
		shop.clerk.OK("dry_run", args{"sql": "TRUNCATE shop.events"})
		shop.clerk.SQLFails("SELECT shop.raise_all()")
	}
	assert.Less(t, len(backends), 20, "connections were reused")
	assert.Equal(t, "400", shop.Value("SELECT sum(total) FROM shop.orders"))

	shop.Admin("VACUUM FULL shop.orders")
	for _, sql := range []string{
		"CREATE INDEX by_total ON shop.orders (total)", "DROP INDEX shop.by_total",
		"CREATE VIEW shop.v AS SELECT 1", "DROP VIEW shop.v",
		"ALTER TABLE shop.orders ADD note text, ADD UNIQUE (id, total)", "ALTER TABLE shop.events RENAME TO happenings",
		"CREATE TEMP TABLE scratch AS TABLE shop.lines",
		"DO $$BEGIN CREATE TABLE shop.brief AS TABLE shop.lines; DROP TABLE shop.brief; END$$",
	} {
		shop.clerk.SQL(sql)
	}
	if shop.Value("SELECT current_setting('server_version_num')::int >= 170000") == "t" {
		shop.AwaitNoBackends()
		shop.Admin(`CREATE FUNCTION on_login() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM shop.raise_all(); END';
			CREATE EVENT TRIGGER on_login ON login EXECUTE FUNCTION on_login()`)
	}
	assert.Equal(t, `{"rows_affected":20}`, shop.clerk.OK("raise_up_to", args{"last": 20}))
}

func TestWithoutDDLTheCatalogsStayAsTheyAre(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "allow_ddl", "off")
	for _, sql := range []string{
		"CREATE TABLE shop.more (n int)", "ALTER TABLE shop.orders DROP total", "TRUNCATE shop.lines", "DROP TABLE shop.lines",
		"GRANT SELECT ON shop.orders TO PUBLIC", "ALTER ROLE clerk PASSWORD 'other'", "ALTER ROLE clerk SET work_mem = '1GB'",
		"SELECT lo_create(0)", "SELECT shop.run('CREATE TEMP TABLE scratch (n int)')",
	} {
		shop.refuses("execute_sql", args{"sql": sql}, "change the system catalogs", ddlSetting+" is off")
		// In a function, only the counters can find it.
		shop.refuses("execute_sql", args{"sql": "SELECT shop.run($$" + sql + "$$)"}, "change the system catalogs", ddlSetting+" is off")
	}
	shop.clerk.SQL("SELECT shop.raise_all()")
	shop.clerk.SQL("ANALYZE shop.orders")
}

func TestMaterializeIsFreeOnlyInTheCallersOwnTables(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "0", "allow_ddl", "off")
	shop.Admin(`ALTER ROLE clerk SET default_transaction_isolation = serializable;
		ALTER DEFAULT PRIVILEGES FOR ROLE clerk GRANT SELECT ON TABLES TO aidb_users;
		CREATE TABLE materialized.others AS SELECT 1 AS n; GRANT ALL ON materialized.others TO clerk`)
	for _, sql := range []string{"TABLE shop.lines", "TABLE shop.lines;", `SELECT total::text COLLATE "C" FROM shop.orders -- other columns`} {
		shop.clerk.OK("materialize", args{"name": "m", "sql": sql})
		shop.clerk.OK("refresh_table", args{"table": "m"})
	}
	for command, fragment := range map[string]string{
		"GRANT SELECT ON shop.orders TO PUBLIC": ddlSetting, "ALTER ROLE clerk SET work_mem = 100": ddlSetting,
		"CREATE TABLE shop.more ()": ddlSetting, "DELETE FROM materialized.others": "delete 1 row of materialized.others",
	} {
		shop.refuses("materialize", args{"name": "m", "sql": "SELECT shop.run('" + command + "')"}, fragment)
	}
	shop.Admin(`CREATE TABLE materialized.late (n int); ALTER TABLE materialized.late OWNER TO clerk;
		CREATE FUNCTION open_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN GRANT SELECT ON shop.orders TO PUBLIC; RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER open_up AFTER INSERT ON materialized.late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION open_up()`)
	shop.refuses("materialize", args{"name": "m", "sql": "SELECT shop.run('INSERT INTO materialized.late VALUES (1)')"}, ddlSetting)
	shop.Admin(`CREATE OR REPLACE FUNCTION open_up() RETURNS trigger LANGUAGE plpgsql AS
		$$BEGIN PERFORM FROM pg_cursors; GRANT SELECT ON shop.orders TO PUBLIC; RETURN NULL; END$$`)
	shop.refuses("materialize", args{"name": "m", "sql": "SELECT shop.run('INSERT INTO materialized.late VALUES (1)')"}, ddlSetting)
	shop.refuses("execute_sql", args{"sql": "DELETE FROM materialized.m"}, rowsSetting)
	assert.Equal(t, `{"dropped":true}`, shop.clerk.OK("drop_materialized", args{"name": "m"}))
}

func TestALimitRefusesWhatItCannotCount(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	shop.Admin("ALTER ROLE clerk SET track_counts = off")
	shop.refuses("execute_sql", args{"sql": "DELETE FROM shop.lines"}, "track_counts is off")
	assert.Contains(t, shop.clerk.OK("dry_run", args{"sql": "DELETE FROM shop.lines"}), `"rows_affected":300,"changes":null,"schema_changed":null`)
}

func TestDryRunReportsChanges(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	before := shop.content()
	assert.JSONEq(t, `{"rolled_back":true,"rows_affected":100,"schema_changed":false,"truncated":false,"changes":[
		{"table":"shop.lines","inserted":0,"updated":0,"deleted":300},{"table":"shop.orders","inserted":0,"updated":0,"deleted":100}]}`,
		shop.clerk.OK("dry_run", args{"sql": "DELETE FROM shop.orders"}))
	assert.JSONEq(t, `{"rolled_back":true,"rows_affected":0,"schema_changed":true,"truncated":false,"changes":[
		{"table":"shop.lines","inserted":0,"updated":0,"deleted":0,"uncounted":"dropped"}],"breaks":[],
		"locks":[{"table":"shop.lines","mode":"AccessExclusiveLock"},{"table":"shop.orders","mode":"AccessExclusiveLock"}]}`,
		shop.clerk.OK("dry_run", args{"sql": "DROP TABLE shop.lines"}))
	assert.Contains(t, shop.clerk.Call("dry_run", args{"sql": "DELETE FROM shop.orders"}).Notices, rowsSetting+" allows 20 in all, not 400")

	many := `DO $$BEGIN FOR n IN 1..200 LOOP EXECUTE format('CREATE TABLE shop.%I AS SELECT 1', 'Täble ' || n); END LOOP; END$$`
	assert.Contains(t, shop.clerk.SQLFails(many), `and change 190 rows in 190 more tables`)
	shop.Set("max_result_bytes", "2kB")
	reply := shop.clerk.OK("dry_run", args{"sql": many})
	listed := harness.Decode[struct {
		Changes []tableChange
		LeftOut int `json:"changes_left_out"`
	}](t, reply)
	assert.LessOrEqual(t, len(reply), 2048)
	assert.Equal(t, 200, len(listed.Changes)+listed.LeftOut)
	assert.Equal(t, `shop."Täble 1"`, listed.Changes[0].Table)
	assert.Equal(t, before, shop.content())
}

func TestBehindPgBouncerAnotherClientsRowsDoNotCount(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.BootPlain(t, sandbox.Options{})
	dsn := db.Pooler("", "default_pool_size = 1\npool_mode = transaction\nignore_startup_parameters = client_connection_check_interval")
	db.Serve(dsn, "--max-rows-changed", "20", "--allow-ddl=false")
	other, err := pgconn.Connect(t.Context(), dsn+" user=writer password=sesame")
	require.NoError(t, err)
	defer other.Close(t.Context())
	for range 5 {
		// A backend hands its counts in at most once a second, so those of the second write stay behind.
		for range 2 {
			require.NoError(t, other.Exec(t.Context(), "INSERT INTO t SELECT generate_series(1, 30); COMMENT ON TABLE t IS 'busy'").Close())
		}
		writer.SQL("INSERT INTO t SELECT generate_series(1, 20)")
	}
	assert.Contains(t, writer.SQLFails("DELETE FROM t"), "--max-rows-changed allows 20")
}

// BenchmarkGuard compares a small write among 10,000 tables with and without a limit.
func BenchmarkGuard(b *testing.B) {
	db := harness.Start(b)
	db.Admin("ALTER SYSTEM SET synchronous_commit = off")
	db.Admin("CREATE TABLE counter (id int PRIMARY KEY, n int); INSERT INTO counter VALUES (1, 0); GRANT ALL ON counter TO PUBLIC")
	db.Admin(`DO $$BEGIN FOR n IN 1..10000 LOOP
		EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY)', n); IF n % 100 = 0 THEN COMMIT; END IF; END LOOP; END$$`)
	db.Admin("VACUUM ANALYZE")
	free, guarded := db.Agent("free"), db.AgentWith("guarded", "max_rows_changed", "20", "allow_ddl", "off")
	for _, reuse := range []string{"off", "on"} {
		db.Set("reuse_connections", reuse)
		b.Run("reuse_"+reuse, func(b *testing.B) {
			// Taking turns and comparing medians keeps other work on the machine out of the difference.
			var times [2][]time.Duration
			for b.Loop() {
				for i, writer := range []*harness.Agent{free.In(b), guarded.In(b)} {
					started := time.Now()
					writer.SQL("UPDATE counter SET n = n + 1 WHERE id = 1")
					times[i] = append(times[i], time.Since(started))
				}
			}
			median := func(times []time.Duration) float64 {
				return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
			}
			b.ReportMetric(median(times[0]), "free-ms")
			b.ReportMetric(median(times[1])-median(times[0]), "added-ms")
		})
	}
}
