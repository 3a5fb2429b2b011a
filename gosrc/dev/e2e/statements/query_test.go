package statements

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

type queryReply struct {
	Rows      [][]any
	RowCount  int `json:"row_count"`
	Truncated bool
	Hint      string
}

func TestQueryResults(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	_, writer := harness.StartWithTable(t, "max_rows", "2000", "max_result_bytes", "64kB")
	assert.Equal(t, `{"columns":["n","n"],"types":["int4","text"],"rows":[[1,"a"]],"row_count":1,"truncated":false}`,
		writer.OK("query", args{"sql": "SELECT n, 'a' AS n FROM t; -- end", "max_rows": nil, "query_id": ""}))
	assert.Contains(t, writer.OK("query", args{"sql": "SELECT n FROM t WHERE false"}), `"rows":[],"row_count":0,"truncated":false`)
	assert.Contains(t, writer.Fails("query", args{"sql": "TABLE t", "max_rows": 0}), "at least 1")
	assert.Contains(t, writer.Fails("query", args{"sql": "DELETE FROM t"}), "HINT: query only reads. To write, use execute_sql.")
	assert.Contains(t, writer.Fails("query", args{"sql": "SELECT n FROM t WHERE n = $1"}), "typical values")
	assert.Contains(t, writer.SQLFails("SELECT n FROM t WHERE n = $1"), "typical values")

	for _, c := range []struct {
		sql       string
		maxRows   any
		rows      int
		truncated bool
	}{
		{"SELECT generate_series(1, 1000)", nil, 1000, false},
		{"SELECT generate_series(1, 1001)", nil, 1000, true},
		{"SELECT generate_series(1, 9)", "3", 3, true},
		{"SELECT generate_series(1, 9000)", 5000, 2000, true},
		{"SELECT repeat('x', 30000) FROM generate_series(1, 9)", nil, 2, true},
	} {
		reply := harness.Decode[queryReply](t, writer.OK("query", args{"sql": c.sql, "max_rows": c.maxRows}))
		assert.Len(t, reply.Rows, c.rows, c.sql)
		assert.Equal(t, c.rows, reply.RowCount, c.sql)
		assert.Equal(t, c.truncated, reply.Truncated, c.sql)
		assert.Equal(t, c.truncated, reply.Hint != "", c.sql)
	}
}

func TestQueryStopsItsStatementAtTheCap(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	// The statement cannot reach its end, so an answer shows that nothing waited for it.
	reply := harness.Decode[queryReply](t, db.Agent("reader").OK("query", args{"sql": `SELECT n, CASE WHEN n = 100000 THEN pg_sleep(600) END
		FROM (SELECT generate_series(1, 10000000) AS n) AS ten_million`}))
	assert.Equal(t, 1000, reply.RowCount)
	assert.True(t, reply.Truncated)
	assert.Equal(t, "0", db.Value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'reader' AND state = 'active'"))
}

func TestQueryAndExplainCommitNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	writer.SQL(`CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING n'`)
	writer.SQL(`CREATE FUNCTION unlock_and_wipe() RETURNS int LANGUAGE plpgsql
		AS 'BEGIN RESET transaction_read_only; DELETE FROM t; RETURN 1; END'`)
	writer.SQL(`CREATE PROCEDURE wipe_and_commit() LANGUAGE plpgsql
		AS 'BEGIN COMMIT; SET TRANSACTION READ WRITE; DELETE FROM t; COMMIT; END'`)
	const state = "SELECT (SELECT array_agg(n) FROM t), (SELECT count(*) FROM pg_class)"
	before := db.Admin(state)

	for sql, refusal := range map[string]string{
		"DELETE FROM t": "read-only transaction",
		"WITH gone AS (DELETE FROM t RETURNING n) SELECT count(*) FROM gone": "read-only transaction",
		"SELECT wipe()":                    "read-only transaction",
		"DROP TABLE t":                     "read-only transaction",
		"DO $$BEGIN DELETE FROM t; END$$":  "read-only transaction",
		"CALL wipe_and_commit()":           "invalid transaction termination",
		"SELECT 1; DELETE FROM t":          "42601",
		"/* note */ COMMIT; DELETE FROM t": "42601",
		"COMMIT":                           "transactions cannot span calls",
		// Postgres lets these write, on some versions or all, and only the rollback undoes them.
		"SELECT unlock_and_wipe()":                                               "",
		"SELECT set_config('transaction_read_only', NULL, true), wipe()":         "",
		"DO $$BEGIN RESET transaction_read_only; DELETE FROM t; COMMIT; END$$":   "",
		"DO $$BEGIN RESET transaction_read_only; DROP TABLE t; END$$":            "",
		"EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1":                          "",
		"CREATE TABLE made AS SELECT 1":                                          "",
		"SELECT 1 INTO made":                                                     "",
		"SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE":                  "",
		"CREATE MATERIALIZED VIEW made AS SELECT unlock_and_wipe() AS unlocking": "",
	} {
		queried, explained := writer.Call("query", args{"sql": sql}), writer.Call("explain_query", args{"sql": sql, "analyze": true})
		if refusal != "" {
			assert.True(t, queried.IsError && explained.IsError, sql)
			assert.Contains(t, queried.Text, refusal, sql)
		}
		require.Equal(t, before, db.Admin(state), sql)
	}
}

func TestCancelQuery(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	owner, other := db.Agent("owner"), db.Agent("other")
	nap := args{"query_id": "nap"}
	assert.Equal(t, `{"cancelled":false}`, owner.OK("cancel_query", nap))

	running := owner.With("Mcp-Session-Id", "first").Begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(600)", "query_id": "nap"})
	db.AwaitRunning(1, "pg_sleep(600)")
	assert.Equal(t, `{"cancelled":false}`, other.OK("cancel_query", nap))
	assert.Equal(t, `{"cancelled":false}`, owner.OK("cancel_query", args{"query_id": "another"}))
	assert.Contains(t, db.As("owner", "wrong").Fails("cancel_query", nap), "password authentication failed")
	db.AwaitRunning(1, "pg_sleep(600)")
	assert.Empty(t, running)

	assert.Equal(t, `{"cancelled":true}`, owner.With("Mcp-Session-Id", "second").OK("cancel_query", nap))
	assert.Equal(t, harness.Result{Text: "the call was cancelled", IsError: true}, <-running)
	db.AwaitRunning(0, "pg_sleep(600)")
	assert.Equal(t, `{"cancelled":false}`, owner.OK("cancel_query", nap))
}

func TestCancelQueryNeedsNoFreeSlot(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t, "max_connections", "1")
	owner := db.Agent("owner")
	running := owner.Begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(600)", "query_id": "nap"})
	db.AwaitRunning(1, "pg_sleep(600)")
	assert.Equal(t, `{"cancelled":true}`, owner.OK("cancel_query", args{"query_id": "nap"}))
	assert.True(t, (<-running).IsError)
}

func BenchmarkQueryFirstRowsOfTenMillion(b *testing.B) {
	db := harness.Start(b)
	reader := db.Agent("reader")
	db.Admin("CREATE UNLOGGED TABLE big AS SELECT generate_series(1, 10000000) AS n; GRANT SELECT ON big TO reader")
	for b.Loop() {
		reader.OK("query", args{"sql": "TABLE big"})
	}
}
