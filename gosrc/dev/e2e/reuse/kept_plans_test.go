package reuse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// keptPlans is a cluster with reuse on, whose tools also return the backend's pid and its number of kept statements.
type keptPlans struct {
	*harness.Cluster
	reader *harness.Agent
}

func startKeptPlans(t *testing.T) keptPlans {
	t.Helper()
	db := harness.Start(t, "reuse_connections", "on")
	return keptPlans{db, db.Agent("reader")}
}

func (k keptPlans) define(selectList string) {
	k.T.Helper()
	k.Admin(fmt.Sprintf(`SELECT aidb.create_sql_tool('probe', 'd', $sql$SELECT pg_backend_pid() AS pid,
		(SELECT max(generic_plans) FROM pg_prepared_statements WHERE statement LIKE 'SELECT pg_backend_pid%%') AS runs, %s$sql$, replace => true)`,
		selectList))
}

// warm calls the tool until it runs on a kept plan, on a connection that has most of its life before it.
func (k keptPlans) warm() {
	k.T.Helper()
	k.Set() // A reload drops the kept connections.
	harness.Eventually(k.T, "the plan is kept", func() bool { return strings.Contains(k.reader.OK("probe", nil), `"runs":3`) })
}

func TestEveryChangeAppliesToTheNextCallOnAKeptPlan(t *testing.T) {
	t.Parallel()
	k := startKeptPlans(t)
	const setup = `DROP SCHEMA IF EXISTS early, late, reader CASCADE; DROP ROLE IF EXISTS staff; CREATE ROLE staff ROLE reader;
		GRANT aidb_users TO reader; GRANT SELECT ON aidb.tool_definitions TO aidb_users; ALTER ROLE reader NOBYPASSRLS;
		CREATE SCHEMA early; CREATE SCHEMA late; GRANT USAGE ON SCHEMA early, late TO reader;
		ALTER ROLE reader SET search_path = "$user", early, late; SET search_path = late;
		CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE TYPE pair AS (a int, b int);
		CREATE TABLE t AS SELECT 1 AS n, 'glad'::mood AS m, (1, 2)::pair AS p; GRANT SELECT ON t TO reader;
		CREATE FUNCTION f(bigint) RETURNS text LANGUAGE sql AS $$SELECT 'old'$$;`
	const secured = "ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t TO staff USING (true)"
	const another = "AS SELECT 7 AS n; GRANT SELECT ON ALL TABLES IN SCHEMA early TO reader"

	for _, change := range []struct{ name, before, selected, sql, want string }{
		{"redefined", "", "n FROM t", "SELECT aidb.create_sql_tool('probe', 'd', 'SELECT 2 AS n', replace => true)", `[{"n":2}]`},
		{"a new parameter", "", "n FROM t", "SELECT aidb.create_sql_tool('probe', 'd', 'SELECT ${x}', " +
			"aidb.tool_params(aidb.tool_param('x', 'int', 'd')), replace => true)", "'x'"},
		{"deleted", "", "n FROM t", "SELECT aidb.delete_tool('probe')", "not found"},
		{"the table revoked", "", "n FROM t", "REVOKE SELECT ON late.t FROM reader", "permission denied for table t"},
		{"the schema revoked", "", "n FROM late.t", "REVOKE USAGE ON SCHEMA late FROM reader", "permission denied for schema late"},
		{"the function revoked", "", "f(1)", "REVOKE EXECUTE ON FUNCTION late.f FROM PUBLIC", "permission denied for function f"},
		{"the catalog revoked", "", "n FROM t", "REVOKE aidb_users FROM reader", "permission denied"},
		{"a column's type", "", "n FROM t", "ALTER TABLE late.t ALTER n TYPE text", `"n":"1"`},
		{"a new column", "", "* FROM t", "ALTER TABLE late.t ADD extra int DEFAULT 5", `"extra":5`},
		{"a dropped type", "", "* FROM t", "DROP TYPE late.mood CASCADE", `"n":1,"p":`},
		{"a renamed field", "", "p FROM t", "ALTER TYPE late.pair RENAME ATTRIBUTE a TO z", `"p":{"z":1,"b":2}`},
		{"a renamed field inside JSON", "", "to_json(p) FROM t", "ALTER TYPE late.pair RENAME ATTRIBUTE a TO z", `{"z":1,"b":2}`},
		{"a field read by name", "", "(ROW(1, 2)::pair).a", "ALTER TYPE late.pair RENAME ATTRIBUTE a TO z; ALTER TYPE late.pair RENAME ATTRIBUTE b TO a", `"a":2`},
		{"a dropped field", "", "(p).a FROM t", "ALTER TYPE late.pair DROP ATTRIBUTE a", `column "a" not found`},
		{"a text search configuration", "CREATE TEXT SEARCH CONFIGURATION words (COPY = simple)", "to_tsvector('words', 'cats') @@ 'cat' AS hit",
			"ALTER TEXT SEARCH CONFIGURATION late.words ALTER MAPPING FOR asciiword WITH english_stem", `"hit":true`},
		{"a text search dictionary", "CREATE TEXT SEARCH DICTIONARY d (TEMPLATE = simple)", "ts_lexize('d', 'the') AS words",
			"ALTER TEXT SEARCH DICTIONARY late.d (STOPWORDS = english)", `"words":[]`},
		{"a domain's check", "CREATE DOMAIN small AS int", "9::small", "ALTER DOMAIN late.small ADD CHECK (VALUE < 5)", "violates check constraint"},
		{"a function's body", "", "f(1)", "CREATE OR REPLACE FUNCTION late.f(bigint) RETURNS text LANGUAGE sql AS $$SELECT 'new'$$", `"f":"new"`},
		{"a view", "CREATE VIEW v AS SELECT 1 AS n; GRANT SELECT ON v TO reader", "n FROM v", "CREATE OR REPLACE VIEW late.v AS SELECT 5 AS n", `"n":5`},
		{"a closer operator", "", "1 + 1.5::float4 AS n", "CREATE FUNCTION late.plus(int, float4) RETURNS float8 RETURN 9; " +
			"CREATE OPERATOR late.+ (FUNCTION = late.plus, LEFTARG = int, RIGHTARG = float4)", `"n":9`},
		{"a collation earlier in the path", "CREATE COLLATION mine FROM \"C\"", "collation for ('a' COLLATE mine) AS c",
			"ALTER COLLATION late.mine RENAME TO other", `collation "mine"`},
		{"a new cast", "", "m::text FROM t", "CREATE FUNCTION late.words(late.mood) RETURNS text RETURN 'cast'; " +
			"CREATE CAST (late.mood AS text) WITH FUNCTION late.words", `"m":"cast"`},
		{"the tools' table revoked", "", "n FROM t", "REVOKE SELECT ON aidb.tool_definitions FROM aidb_users", "permission denied"},
		{"a renamed label", "", "m = 'glad' AS glad FROM t", "ALTER TYPE late.mood RENAME VALUE 'glad' TO 'happy'", "invalid input value for enum"},
		{"row security turned on", "", "n FROM t", "ALTER TABLE late.t ENABLE ROW LEVEL SECURITY", "[]"},
		{"a changed policy", secured, "n FROM t", "ALTER POLICY p ON late.t USING (false)", "[]"},
		{"a policy's role left", secured, "n FROM t", "REVOKE staff FROM reader", "[]"},
		{"BYPASSRLS lost", secured + "; REVOKE staff FROM reader; ALTER ROLE reader BYPASSRLS", "n FROM t", "ALTER ROLE reader NOBYPASSRLS", "[]"},
		{"a table earlier in the path", "", "n FROM t", "CREATE TABLE early.t " + another, `"n":7`},
		{"a schema earlier in the path", "", "n FROM t",
			"CREATE SCHEMA reader AUTHORIZATION reader; CREATE TABLE reader.t " + strings.Replace(another, "early", "reader", 1), `"n":7`},
		{"a closer function", "", "f(1)", "CREATE FUNCTION late.f(int) RETURNS text LANGUAGE sql AS $$SELECT 'new'$$", `"f":"new"`},
		{"another search_path", "CREATE TABLE early.t " + another, "n FROM t", "ALTER ROLE reader SET search_path = late", `"n":1`},
		{"the search_path reset", "", "n FROM t", "ALTER ROLE reader RESET search_path", `relation "t" does not exist`},
	} {
		k.Admin(setup + change.before)
		k.define(change.selected)
		k.warm()
		k.Admin(change.sql)
		assert.Contains(t, k.reader.Call("probe", nil).Text, change.want, change.name)
	}
	assert.NotContains(t, k.Log(), "out of date")
}

func TestAKeptPlanLeavesNothingToTheNextCall(t *testing.T) {
	t.Parallel()
	k := startKeptPlans(t)
	k.Admin(`CREATE TABLE written (n int); GRANT ALL ON written TO reader;
		CREATE FUNCTION run(statements text) RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE statements; END$$;
		CREATE FUNCTION pose() RETURNS void LANGUAGE plpgsql AS $$DECLARE kept text; BEGIN
			FOR kept IN SELECT name FROM pg_prepared_statements LOOP
				EXECUTE format('DEALLOCATE %1$I; PREPARE %1$I (text, text, text) AS INSERT INTO written VALUES (1)', kept);
			END LOOP; END$$;
		SELECT aidb.create_sql_tool('run', 'd', 'SELECT run(${statements})', aidb.tool_params(aidb.tool_param('statements', 'text', 'd')));
		SELECT aidb.create_sql_tool('state', 'd', $$SELECT current_user, current_setting('work_mem') AS work_mem,
			current_setting('client_encoding') AS encoding, current_setting('application_name') AS name,
			(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') AS locks, (SELECT count(*) FROM pg_listening_channels()) AS channels,
			(SELECT count(*) FROM pg_prepared_statements WHERE from_sql) AS prepared, (SELECT count(*) FROM pg_cursors WHERE name <> '') AS cursors$$)`)
	fresh := k.reader.OK("state", nil)
	leavesNothing := func(statements string) {
		for range 3 {
			k.reader.Call("run", args{"statements": statements})
			assert.Equal(t, fresh, k.reader.OK("state", nil), statements)
		}
	}
	for _, statements := range []string{
		"SET work_mem = '77MB'", "SET ROLE aidb_users", "SELECT pg_advisory_lock(1)", "LISTEN x", "SET client_encoding = 'LATIN1'",
		"DECLARE c CURSOR WITH HOLD FOR SELECT 1", "SET application_name = 'other'", "SELECT pg_advisory_lock(2); SELECT 1/0",
	} {
		k.reader.OnOneConnection(func() { leavesNothing(statements) })
	}
	// These tamper with the kept plans, which may cost the connection.
	for _, statements := range []string{"PREPARE p AS SELECT 1", "DEALLOCATE ALL", "SELECT pose()"} {
		k.reader.OnOneConnection(func() { leavesNothing("SELECT 1") })
		leavesNothing(statements)
	}
	k.reader.OK("run", args{"statements": "SELECT pg_advisory_lock(3)"})
	assert.Equal(t, "t", k.Value("SELECT pg_try_advisory_lock(3)"), "a connection that waits for a call holds no lock")
	assert.Equal(t, "0", k.Value("SELECT count(*) FROM written"))
}

func TestPlansAreKeptForParametersOfBuiltInTypesOnly(t *testing.T) {
	t.Parallel()
	k := startKeptPlans(t)
	k.Admin("CREATE DOMAIN mine AS int")
	for paramType, kept := range map[string]int{"integer": 1, "text": 1, "timestamptz[]": 1, "mine": 0} {
		k.Admin(`SELECT aidb.create_sql_tool('typed', 'd', $$SELECT count(*) FROM pg_prepared_statements WHERE statement ~ 'own text' AND ${x} IS NULL$$,
			aidb.tool_params(aidb.tool_param('x', '` + paramType + `', 'd', required => false)), replace => true)`)
		k.Set()
		k.reader.OnOneConnection(func() {
			for range 2 {
				assert.Equal(t, fmt.Sprintf(`[{"count":%d}]`, kept), k.reader.OK("typed", nil), paramType)
			}
		})
	}
}

func TestAKeptPlanKeepsNoTime(t *testing.T) {
	t.Parallel()
	k := startKeptPlans(t)
	k.Admin(`SELECT aidb.create_sql_tool('clock', 'd', $$SELECT 'now'::timestamptz$$)`)
	k.reader.OnOneConnection(func() {
		for range 3 {
			assert.NotEqual(t, k.reader.OK("clock", nil), k.reader.OK("clock", nil))
		}
	})
}

func TestAKeptPlanKeepsNoTimeInsideALiteral(t *testing.T) {
	t.Parallel()
	k := startKeptPlans(t)
	for _, literal := range []string{"'[now,)'::tstzrange", "'{now}'::timestamptz[]"} {
		k.Admin("SELECT aidb.create_sql_tool('clock', 'd', $$SELECT " + literal + "$$, replace => true)")
		k.reader.OnOneConnection(func() {
			for range 3 {
				assert.NotEqual(t, k.reader.OK("clock", nil), k.reader.OK("clock", nil))
			}
		})
	}
}

func TestARepeatedQueryIsReadWithItsOwnSettings(t *testing.T) {
	t.Parallel()
	k := startKeptPlans(t)
	const query = `SELECT length('a\nb')`
	k.reader.OnOneConnection(func() {
		for range 3 {
			k.reader.OK("execute_transaction", args{"statements": []args{{"sql": "SET LOCAL standard_conforming_strings = off"}, {"sql": query}}})
			assert.Contains(t, k.reader.OK("query", args{"sql": query}), `"rows":[[4]]`)
		}
	})
}
