package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// startRecording returns a cluster with pg_stat_statements, and a role that may see all that it records.
func startRecording(t testing.TB) (*cluster, *agent) {
	t.Helper()
	db := startWith(t, sandbox.Options{Settings: map[string]string{"shared_preload_libraries": "mcp_endpoint, pg_stat_statements"}})
	tuner := db.agent("tuner")
	db.admin("CREATE EXTENSION pg_stat_statements; GRANT pg_read_all_stats TO tuner; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO tuner")
	return db, tuner
}

func TestExplainTakesWhatTopQueriesPrints(t *testing.T) {
	t.Parallel()
	db, tuner := startRecording(t)
	db.admin(`CREATE DOMAIN code AS text NOT NULL; CREATE TABLE t (n int PRIMARY KEY, state text, at timestamptz, c code);
		CREATE TABLE parted (day int) PARTITION BY LIST (day); CREATE TABLE p1 PARTITION OF parted FOR VALUES IN (1); CREATE TABLE p2 PARTITION OF parted DEFAULT;
		SELECT pg_stat_statements_reset()`)
	statements := []string{
		"SELECT state FROM t WHERE n = 1 LIMIT 5",
		"SELECT n FROM t WHERE at > now() - interval '1 day' AND at < timestamp with time zone '2020-01-01' AND at::date <> DATE '2020-01-01'",
		"SELECT extract(year FROM at), count(1), concat(state, '$9') FROM t GROUP BY 1, 3",
		"SELECT sum(CASE WHEN state = 'é' THEN 1 ELSE 0 END), 1 + 2 FROM t",
		"SELECT FROM generate_series(1, 3) AS g JOIN t ON n = g WHERE state IN ('a', 'b', 'c')",
		"INSERT INTO t VALUES (1, 'a', now(), 'x')",
		"/* into */ UPDATE t SET state = 'b' WHERE n = 1 RETURNING n AS into, state AS \"put into\"",
		"SELECT * FROM parted WHERE day = 1",
		"PREPARE lookup (int) AS SELECT c FROM t WHERE n = $1; EXECUTE lookup (1)",
	}
	for _, sql := range statements {
		db.admin(sql)
	}
	printed := pluck(t, tuner.ok("top_queries", args{"limit": 100}), "queries", "query")
	require.Len(t, printed, len(statements)+1, "with the reset")
	for _, sql := range printed {
		if !strings.Contains(sql, "_reset") {
			assert.Contains(t, tuner.ok("explain_query", args{"sql": sql}), `"generic":true`, sql)
		}
	}

	assert.Contains(t, tuner.ok("explain_query", args{"sql": "SELECT FROM t WHERE n = $1"}), "Index Cond: (n = $1)")
	assert.Regexp(t, "on p1 .*on p2 ", tuner.ok("explain_query", args{"sql": "SELECT FROM parted WHERE day = $2"}))
	assert.NotContains(t, tuner.ok("explain_query", args{"sql": "SELECT '$1', $$ $2 $$, 1 AS a$3 -- $4"}), "generic")
	assert.Contains(t, tuner.fails("explain_query", args{"sql": "SELECT $1", "analyze": true}), "typical values")
	for sql, problem := range map[string]string{
		"SELECT $1; DELETE FROM t": "multiple commands", "CALL p($1)": "does not exist", "SELECT $99999999999999999999": "at most",
		"SELECT $1 FORM t": "FORM <HERE>t", "SELECT nothing($1)": "function nothing(unknown) does not exist",
		"SELECT left(state, $1) FROM t GROUP BY left(state, $2)": "the same parameter",
	} {
		assert.Contains(t, tuner.fails("explain_query", args{"sql": sql}), problem, sql)
	}
}

func TestTopQueriesShowsNoneOfTheEndpointsOwn(t *testing.T) {
	t.Parallel()
	db, tuner := startRecording(t)
	db.admin(`CREATE TYPE mood AS ENUM ('fine'); CREATE TABLE t (id int PRIMARY KEY, m mood);
		GRANT CREATE ON SCHEMA materialized TO tuner; SELECT aidb.create_semantic_model(aidb.draft_semantic_model('t')); SELECT pg_stat_statements_reset()`)
	tuner.list()
	tuner.schemaReplies("t")
	tuner.health(nil)
	tuner.ok("list_semantic_models", nil)
	tuner.ok("explain_query", args{"sql": "SELECT FROM t WHERE id = $1"})
	tuner.ok("dry_run", args{"sql": "DELETE FROM t"})
	tuner.ok("materialize", args{"name": "copy", "sql": "TABLE t"})
	tuner.fails("query", args{"sql": "SELECT nothing FROM t"})
	tuner.fails("no_such_tool", nil)
	tuner.ok("query", args{"sql": "SELECT m FROM t"})
	tuner.ok("top_queries", nil)
	assert.ElementsMatch(t, []string{"SELECT pg_stat_statements_reset()", "DELETE FROM t", "SELECT m FROM t"},
		pluck(t, tuner.ok("top_queries", args{"limit": 100}), "queries", "query"))
}

func TestHealthFindsUnindexedForeignKeys(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	db.admin(`CREATE TABLE parent (id int PRIMARY KEY, region int, UNIQUE (id, region)); INSERT INTO parent VALUES (1, 1);
		CREATE TABLE big AS SELECT 1 AS "Bare", 1 AS indexed, 1 AS second, 1 AS optional, 1 AS partial, 1 AS a, 1 AS b FROM generate_series(1, 10000);
		ALTER TABLE big ADD FOREIGN KEY ("Bare") REFERENCES parent, ADD FOREIGN KEY (indexed) REFERENCES parent, ADD FOREIGN KEY (second) REFERENCES parent,
			ADD FOREIGN KEY (optional) REFERENCES parent, ADD FOREIGN KEY (partial) REFERENCES parent, ADD FOREIGN KEY (a, b) REFERENCES parent (id, region);
		CREATE INDEX ON big (indexed, second); CREATE INDEX ON big (optional) WHERE optional IS NOT NULL; CREATE INDEX ON big (partial) WHERE a > 1;
		CREATE INDEX ON big (b, a, second); CREATE TABLE small (id int REFERENCES parent);
		CREATE TABLE hidden AS SELECT a FROM big; ALTER TABLE hidden ADD FOREIGN KEY (a) REFERENCES parent;
		CREATE TABLE hidden_parent (id int PRIMARY KEY); INSERT INTO hidden_parent VALUES (1); ALTER TABLE big ADD FOREIGN KEY (a) REFERENCES hidden_parent;
		CREATE TABLE purged AS SELECT a AS hidden_column FROM big; ALTER TABLE purged ADD FOREIGN KEY (hidden_column) REFERENCES parent;
		ANALYZE; GRANT SELECT ON parent, big, small TO reader; GRANT DELETE ON purged TO reader`)
	reply := reader.ok("database_health", nil)
	remedies := pluck(t, reply, "findings", "remedy")
	assert.Contains(t, pluck(t, reply, "findings", "check"), "unindexed_foreign_key")
	require.ElementsMatch(t, []string{
		`CREATE INDEX CONCURRENTLY ON public.big ("Bare")`, "CREATE INDEX CONCURRENTLY ON public.big (second)", "CREATE INDEX CONCURRENTLY ON public.big (partial)",
	}, remedies)
	for _, remedy := range remedies {
		db.admin(remedy)
	}
	assert.NotContains(t, reader.ok("database_health", nil), "unindexed_foreign_key")
}

func TestSuggestIndexesSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	assert.Contains(t, start(t).agent("tuner").fails("suggest_indexes", nil), "CREATE EXTENSION hypopg")
}
