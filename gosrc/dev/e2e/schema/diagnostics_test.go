package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestExplainQuery(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	assert.Regexp(t, `^\{"plan":"Delete on t  \(cost=.*\\n  ->  Seq Scan on t .*","line_count":2,"truncated":false\}$`,
		writer.OK("explain_query", args{"sql": "/* why */ DELETE FROM t; -- slow"}))
	assert.Contains(t, writer.OK("explain_query", args{"sql": "(SELECT n FROM t)", "analyze": true}), "Execution Time")
	requireCut(t, writer.OK("explain_query", args{"sql": strings.Repeat("TABLE t UNION ALL ", 1200) + "TABLE t"}))
	longLine := writer.OK("explain_query", args{"sql": "TABLE t UNION ALL SELECT n FROM t WHERE n::text = repeat('é', 40000)", "analyze": true})
	assert.Regexp(t, `éé…\\n.*Execution Time.*"truncated":true`, longLine)

	db.Admin("CREATE TABLE closed ()")
	for sql, problem := range map[string]string{
		"ANALYZE DELETE FROM t":          "syntax error",
		"(ANALYZE) DELETE FROM t":        "syntax error",
		"ANALYZE t":                      "has no plan",
		"EXPLAIN ANALYZE TABLE t":        "without EXPLAIN",
		"":                               "has no plan",
		"SELECT missing FROM t":          "POSITION: 8\n",
		"TABLE closed":                   "permission denied for table closed",
		"SELECT n FROM t; DELETE FROM t": "multiple commands",
	} {
		assert.Contains(t, writer.Fails("explain_query", args{"sql": sql}), problem, sql)
	}
	assert.Contains(t, writer.Fails("explain_query", args{"sql": "DELETE FROM t", "analyze": true}), "use dry_run")

	imagined := args{"sql": "TABLE t", "hypothetical_indexes": []string{"CREATE INDEX ON t (n)"}}
	assert.Contains(t, writer.Fails("explain_query", imagined), "CREATE EXTENSION hypopg")
	imagined["analyze"] = true
	assert.Contains(t, writer.Fails("explain_query", imagined), "Leave out")
}

func TestDryRun(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	db.Admin("ALTER TABLE t ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED")
	for sql, reply := range map[string]string{
		"DELETE FROM t":                      `{"rolled_back":true,"rows_affected":1,"truncated":false}`,
		"UPDATE t SET n = n + 1 RETURNING n": `{"rolled_back":true,"rows":[{"n":2}],"rows_affected":1,"truncated":false}`,
		"DROP TABLE t":                       `{"rolled_back":true,"rows_affected":0,"locks":[{"table":"public.t","mode":"AccessExclusiveLock"}],"breaks":[],"truncated":false}`,
	} {
		assert.Equal(t, reply, harness.WithoutChanges(writer.OK("dry_run", args{"sql": sql})))
	}
	many := writer.OK("dry_run", args{"sql": "INSERT INTO t SELECT generate_series(2, 30001) RETURNING n"})
	assert.Len(t, harness.Pluck(t, many, "rows", "n"), 20)
	assert.Contains(t, harness.WithoutChanges(many), `"rows_affected":30000,"truncated":true`)
	requireCut(t, writer.OK("dry_run", args{"sql": "INSERT INTO t SELECT generate_series(2, 11) RETURNING repeat('x', 10000)"}))

	for sql, problem := range map[string]string{
		"INSERT INTO t VALUES (1)":                                    "duplicate key",
		"INSERT INTO t SELECT generate_series(99, 1, -1) RETURNING n": "duplicate key",
		"DO $$BEGIN DELETE FROM t; COMMIT; END$$":                     "invalid transaction termination",
		"DELETE FROM t WHERE n = $1":                                  "typical values",
		"DELETE FROM t; COMMIT":                                       "multiple commands",
		"COMMIT":                                                      "transactions cannot span calls",
	} {
		assert.Contains(t, writer.Fails("dry_run", args{"sql": sql}), problem, sql)
	}
	assert.Equal(t, "{1}", db.Value("SELECT array_agg(n) FROM t"))
}

func TestTopQueries(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{
		"shared_preload_libraries": "mcp_endpoint, pg_stat_statements", "max_prepared_transactions": "1",
	}})
	reader := db.Agent("reader")
	db.Admin(lookAlikes + "ALTER ROLE reader SET standard_conforming_strings = off")
	assert.Contains(t, reader.Fails("top_queries", nil), "CREATE EXTENSION pg_stat_statements")

	db.Admin(`CREATE SCHEMA "Stats"; CREATE EXTENSION pg_stat_statements SCHEMA "Stats"; GRANT USAGE ON SCHEMA "Stats" TO reader`)
	for _, sql := range []string{
		"ALTER ROLE postgres PASSWORD 'hunter2'",
		"/* select */ CREATE ROLE a PASSWORD 'hunter2'",
		"/* /* */ select */ CREATE ROLE b PASSWORD 'hunter2'",
		"-- x\rCREATE ROLE c --\nPASSWORD 'hunter2'",
		"SELECT 'hunter2' AS word INTO kept",
		"INSERT INTO kept VALUES ('hunter2')",
		"/* report */ (SELECT pg_sleep(0.2))",
		"SELECT generate_series(1, 5000)",
		"PREPARE lookup (int) AS SELECT md5('hunter2'), $1; EXECUTE lookup (1)",
		"BEGIN; PREPARE TRANSACTION 'hunter2'",
		"ROLLBACK PREPARED 'hunter2'",
	} {
		db.Admin(sql)
	}
	reader.DescribeTable("pg_catalog.pg_class")
	health(reader, nil)
	own := reader.OK("top_queries", args{"limit": 1000})
	assert.NotContains(t, harness.Pluck(t, own, "queries", "role"), "postgres")
	assert.NotContains(t, own, "MATERIALIZED")
	assert.NotContains(t, own, "set_config")
	assert.Contains(t, own, "GRANT pg_read_all_stats TO")

	db.Admin("GRANT pg_read_all_stats TO reader")
	all := reader.OK("top_queries", args{"limit": 1000})
	assert.NotContains(t, all, "hunter2")
	assert.Contains(t, all, "(SELECT pg_sleep($1))")
	assert.Contains(t, all, "INSERT INTO kept VALUES ($1)")
	assert.Contains(t, all, "SELECT md5($2), $1")
	byRows := reader.OK("top_queries", args{"order_by": "rows", "limit": 1})
	assert.Equal(t, []string{"SELECT generate_series($1, $2)"}, harness.Pluck(t, byRows, "queries", "query"))
	assert.Equal(t, "true", harness.ReplyMember(t, byRows, "truncated"))
	assert.Contains(t, reader.Fails("top_queries", args{"order_by": "cost"}), "must be one of total_time")
}

func TestTopQueriesNeedsThePreload(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin("CREATE EXTENSION pg_stat_statements")
	require.Contains(t, db.Agent("reader").Fails("top_queries", nil), "HINT: A superuser can add pg_stat_statements to shared_preload_libraries")
}
