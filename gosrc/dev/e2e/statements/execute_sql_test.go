package statements

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestExecuteSQLResults(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	_, writer := harness.StartWithTable(t)
	for _, c := range [][2]string{
		{"SELECT 41 + 1 AS answer", `[{"answer":42}]`},
		{`SELECT 1 AS z, 2 AS a, 3 AS "q""uote"`, `[{"z":1,"a":2,"q\"uote":3}]`},
		{"SELECT 1 WHERE false", `[]`},
		{"SELECT FROM t", `[{}]`},
		{"UPDATE t SET n = 2 WHERE false", `{"rows_affected":0}`},
		{"INSERT INTO t VALUES (2), (3)", `{"rows_affected":2}`},
		{"DELETE FROM t WHERE n = 3 RETURNING n", `[{"n":3}]`},
		{"SELECT sum(n)::int AS total FROM t", `[{"total":3}]`},
		{"CREATE INDEX CONCURRENTLY ON t (n)", `{"rows_affected":0}`},
		{"VACUUM t", `{"rows_affected":0}`},
		{"SHOW client_encoding", `[{"client_encoding":"UTF8"}]`},
		{"SELECT $q$a;b$q$ AS s /* x; /* y; */ */; -- end;", `[{"s":"a;b"}]`},
		{"SELECT 9223372036854775805::int8 AS i, 12345678901234567890.123456789 AS n",
			`[{"i":"9223372036854775805","n":"12345678901234567890.123456789"}]`},
		{"SELECT '00000000-0000-4000-8000-0000000000ff'::uuid AS u, 'NaN'::float8 AS n, '-Infinity'::float8 AS f",
			`[{"u":"00000000-0000-4000-8000-0000000000ff","n":"NaN","f":"-Infinity"}]`},
		{"SELECT repeat('é', 100000) AS s", `[{"s":"` + strings.Repeat("é", 100000) + `"}]`},
	} {
		assert.Equal(t, c[1], writer.SQL(c[0]), c[0])
	}
}

func TestExecuteSQLRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	db.Admin(`CREATE SEQUENCE ran; GRANT ALL ON ran TO writer;
		CREATE TABLE late (n int UNIQUE DEFERRABLE INITIALLY DEFERRED); GRANT ALL ON late TO writer`)
	for statement, want := range map[string]string{
		"SELECT * FROM (SELECT 'cat' AS label) p, (SELECT 'dog' AS label) q":       `two columns named "label"`,
		"INSERT INTO t VALUES (nextval('ran')) RETURNING n, n":                     `two columns named "n"`,
		"INSERT INTO t VALUES (nextval('ran')) RETURNING n::money AS price":        `column "price"`,
		"SELECT 1::money WHERE false":                                              "cast",
		"INSERT INTO t SELECT generate_series(1, 10001) RETURNING n":               "10000 rows",
		"INSERT INTO t SELECT generate_series(1, 11) RETURNING lpad('', 1e6::int)": "10 MiB",
		"INSERT INTO t VALUES (2) RETURNING ROW(n::money)":                         "money",
		"INSERT INTO late VALUES (1), (1) RETURNING n":                             "SQLSTATE: 23505",
		"/* note */ COMMIT; DELETE FROM t":                                         "SQLSTATE: 42601",
		"DELETE FROM t; SELECT 1":                                                  "multiple commands",
		"COPY t FROM STDIN":                                                        "COPY to or from the client",
		"COPY (DELETE FROM t RETURNING n) TO STDOUT":                               "COPY to or from the client",
		"":                              "empty",
		" ; -- nothing":                 "empty",
		"DELETE FROM t\x00 WHERE false": "NUL",
		"BEGIN":                         "transactions cannot span calls",
		"; /* x */ start transaction":   "transactions cannot span calls",
		"COMMIT":                        "transactions cannot span calls",
		"END":                           "transactions cannot span calls",
		"ROLLBACK":                      "transactions cannot span calls",
		"SAVEPOINT a":                   "transactions cannot span calls",
		"PREPARE TRANSACTION 'x'":       "transactions cannot span calls",
	} {
		assert.Contains(t, writer.SQLFails(statement), want, statement)
	}
	assert.Equal(t, [][]string{{"{1}", "0", "f"}}, db.Admin("SELECT array_agg(n), (SELECT count(*) FROM late), (SELECT is_called FROM ran) FROM t"))
}

func TestResultsExactlyAtTheCapsPass(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	assert.Len(t, harness.Decode[[]any](t, writer.SQL("SELECT generate_series(1, 10000)")), 10000)
	assert.Len(t, writer.SQL(`SELECT repeat('x', 10 * 1024 * 1024 - 10) AS s`), 10<<20)
	assert.Contains(t, writer.SQLFails(`SELECT repeat('x', 10 * 1024 * 1024 - 9) AS s`), "max_result_bytes")

	db.Set("max_rows", "2", "max_result_bytes", "1kB")
	assert.Len(t, writer.SQL(`SELECT repeat('x', 502) AS s UNION ALL SELECT repeat('x', 503)`), 1024)
	assert.Contains(t, writer.SQLFails(`SELECT repeat('x', 503) AS s UNION ALL SELECT repeat('x', 503)`), "1024 bytes")
	assert.Contains(t, writer.SQLFails("VALUES (1), (2), (3)"), "more than 2 rows")
}

func TestErrorsAndNoticesComeFromPostgres(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	_, writer := harness.StartWithTable(t)
	assert.Equal(t, "column \"nn\" does not exist\nHINT: Perhaps you meant to reference the column \"t.n\".\nPOSITION: 8\nNEAR: SELECT <HERE>nn FROM t\nSQLSTATE: 42703",
		writer.SQLFails("SELECT nn FROM t"))
	assert.Equal(t, harness.Result{Text: "no\nDETAIL: why\nSQLSTATE: P0001", Notices: "WARNING: first", IsError: true},
		writer.Call("execute_sql", args{"sql": "DO $$ BEGIN RAISE WARNING 'first'; RAISE 'no' USING DETAIL = 'why'; END $$"}))

	flood := writer.Call("execute_sql", args{"sql": "DO $$ BEGIN FOR i IN 1..50 LOOP RAISE NOTICE '%', repeat('é', 1000000); END LOOP; END $$"})
	assert.Equal(t, `{"rows_affected":0}`, flood.Text)
	assert.Less(t, len(flood.Notices), 5000)
	assert.Contains(t, flood.Notices, "49 more left out")

	huge := writer.SQLFails("DO $$ BEGIN RAISE '%', repeat('x', 50000000); END $$")
	assert.Less(t, len(huge), 9000)
	assert.Contains(t, huge, "SQLSTATE: P0001")
}

func TestConnectionStateEndsWithTheCall(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	_, writer := harness.StartWithTable(t)
	for _, statement := range []string{"SET work_mem = '77MB'", "CREATE TEMP TABLE scratch ()", "PREPARE transaction AS SELECT 1", "LISTEN x"} {
		answer := writer.Call("execute_sql", args{"sql": statement})
		require.False(t, answer.IsError, answer.Text)
		assert.Contains(t, answer.Notices, "ends with the call", statement)
	}
	assert.Equal(t, `[{"work_mem":"4MB"}]`, writer.SQL("SHOW work_mem"))
}

func TestLargeAggregateUsesParallelWorkers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	db.Admin(`INSERT INTO t SELECT generate_series(1, 300000); ANALYZE t;
		ALTER ROLE writer SET min_parallel_table_scan_size = 0; ALTER ROLE writer SET parallel_leader_participation = off;
		ALTER ROLE writer SET parallel_setup_cost = 0; ALTER ROLE writer SET parallel_tuple_cost = 0;
		CREATE FUNCTION scanning_pid(int) RETURNS int PARALLEL SAFE LANGUAGE plpgsql AS 'BEGIN RETURN pg_backend_pid(); END'`)
	assert.Equal(t, `[{"by_worker":true}]`, writer.SQL("SELECT max(scanning_pid(n)) <> scanning_pid(0) AS by_worker FROM t"))
}

func TestHostTimeZoneMovesNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartWith(t, sandbox.Options{Env: []string{"TZ=Asia/Tokyo"}, Settings: map[string]string{"timezone": "Asia/Tokyo", "datestyle": "German"}})
	assert.Equal(t, `[{"a":"2025-07-04T01:02:03.000456","d":"2025-07-04","z":"2025-07-03T23:00:00Z"}]`, db.Agent("reader").SQL(
		"SELECT timestamp '2025-07-04 01:02:03.000456' AS a, date '2025-07-04' AS d, timestamptz '2025-07-04 01:00+02' AS z"))
}

func TestConnectionLostWhileCommittingIsAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	db.Admin(`CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger()`)
	const committing = "FROM pg_stat_activity WHERE usename = 'writer' AND wait_event = 'PgSleep'"

	call := writer.Begin(t.Context(), "execute_sql", args{"sql": "INSERT INTO t VALUES (2)"})
	db.Await("EXISTS (SELECT " + committing + ")")
	db.Admin("SELECT pg_terminate_backend(pid) " + committing)
	assert.Contains(t, (<-call).Text, "outcome is unknown")

	// A cancel during the commit has a known outcome: Postgres answers it.
	db.Set("call_timeout", "500ms")
	assert.Contains(t, writer.SQLFails("INSERT INTO t VALUES (3)"), "SQLSTATE: 57014")
	assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
}
