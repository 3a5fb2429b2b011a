package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// startRecording returns a cluster with pg_stat_statements, and a role that may see all that it records.
func startRecording(t testing.TB) (*harness.Cluster, *harness.Agent) {
	t.Helper()
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"shared_preload_libraries": "mcp_endpoint, pg_stat_statements"}})
	tuner := db.Agent("tuner")
	db.Admin("CREATE EXTENSION pg_stat_statements; GRANT pg_read_all_stats TO tuner; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO tuner")
	return db, tuner
}

func TestExplainTakesWhatTopQueriesPrints(t *testing.T) {
	t.Parallel()
	db, tuner := startRecording(t)
	db.Admin(`CREATE DOMAIN code AS text NOT NULL; CREATE TABLE t (n int PRIMARY KEY, state text, at timestamptz, c code);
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
		db.Admin(sql)
	}
	printed := harness.Pluck(t, tuner.OK("top_queries", args{"limit": 100}), "queries", "query")
	require.Len(t, printed, len(statements)+1, "with the reset")
	for _, sql := range printed {
		if !strings.Contains(sql, "_reset") {
			assert.Contains(t, tuner.OK("explain_query", args{"sql": sql}), `"generic":true`, sql)
		}
	}

	assert.Contains(t, tuner.OK("explain_query", args{"sql": "SELECT FROM t WHERE n = $1"}), "Index Cond: (n = $1)")
	assert.Regexp(t, "on p1 .*on p2 ", tuner.OK("explain_query", args{"sql": "SELECT FROM parted WHERE day = $2"}))
	assert.NotContains(t, tuner.OK("explain_query", args{"sql": "SELECT '$1', $$ $2 $$, 1 AS a$3 -- $4"}), "generic")
	assert.Contains(t, tuner.Fails("explain_query", args{"sql": "SELECT $1", "analyze": true}), "typical values")
	for sql, problem := range map[string]string{
		"SELECT $1; DELETE FROM t": "multiple commands", "CALL p($1)": "does not exist", "SELECT $99999999999999999999": "at most",
		"SELECT $1 FORM t": "FORM <HERE>t", "SELECT nothing($1)": "function nothing(unknown) does not exist",
		"SELECT left(state, $1) FROM t GROUP BY left(state, $2)": "the same parameter",
	} {
		assert.Contains(t, tuner.Fails("explain_query", args{"sql": sql}), problem, sql)
	}
}

func TestTopQueriesShowsNoneOfTheEndpointsOwn(t *testing.T) {
	t.Parallel()
	db, tuner := startRecording(t)
	db.Admin(`CREATE TYPE mood AS ENUM ('fine'); CREATE TABLE t (id int PRIMARY KEY, m mood);
		GRANT CREATE ON SCHEMA materialized TO tuner; SELECT aidb.create_semantic_model(aidb.draft_semantic_model('t')); SELECT pg_stat_statements_reset()`)
	tuner.List()
	schemaReplies(tuner, "t")
	health(tuner, nil)
	tuner.OK("list_semantic_models", nil)
	tuner.OK("explain_query", args{"sql": "SELECT FROM t WHERE id = $1"})
	tuner.OK("dry_run", args{"sql": "DELETE FROM t"})
	tuner.OK("materialize", args{"name": "copy", "sql": "TABLE t"})
	tuner.Fails("query", args{"sql": "SELECT nothing FROM t"})
	tuner.Fails("no_such_tool", nil)
	tuner.OK("query", args{"sql": "SELECT m FROM t"})
	tuner.OK("top_queries", nil)
	assert.ElementsMatch(t, []string{"SELECT pg_stat_statements_reset()", "DELETE FROM t", "SELECT m FROM t"},
		harness.Pluck(t, tuner.OK("top_queries", args{"limit": 100}), "queries", "query"))
}

func TestHealthFindsUnindexedForeignKeys(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE parent (id int PRIMARY KEY, region int, UNIQUE (id, region)); INSERT INTO parent VALUES (1, 1);
		CREATE TABLE big AS SELECT 1 AS "Bare", 1 AS indexed, 1 AS second, 1 AS optional, 1 AS partial, 1 AS a, 1 AS b FROM generate_series(1, 10000);
		ALTER TABLE big ADD FOREIGN KEY ("Bare") REFERENCES parent, ADD FOREIGN KEY (indexed) REFERENCES parent, ADD FOREIGN KEY (second) REFERENCES parent,
			ADD FOREIGN KEY (optional) REFERENCES parent, ADD FOREIGN KEY (partial) REFERENCES parent, ADD FOREIGN KEY (a, b) REFERENCES parent (id, region);
		CREATE INDEX ON big (indexed, second); CREATE INDEX ON big (optional) WHERE optional IS NOT NULL; CREATE INDEX ON big (partial) WHERE a > 1;
		CREATE INDEX ON big (b, a, second); CREATE TABLE small (id int REFERENCES parent);
		CREATE TABLE hidden AS SELECT a FROM big; ALTER TABLE hidden ADD FOREIGN KEY (a) REFERENCES parent;
		CREATE TABLE hidden_parent (id int PRIMARY KEY); INSERT INTO hidden_parent VALUES (1); ALTER TABLE big ADD FOREIGN KEY (a) REFERENCES hidden_parent;
		CREATE TABLE purged AS SELECT a AS hidden_column FROM big; ALTER TABLE purged ADD FOREIGN KEY (hidden_column) REFERENCES parent;
		ANALYZE; GRANT SELECT ON parent, big, small TO reader; GRANT DELETE ON purged TO reader`)
	reply := reader.OK("database_health", nil)
	remedies := harness.Pluck(t, reply, "findings", "remedy")
	assert.Contains(t, harness.Pluck(t, reply, "findings", "check"), "unindexed_foreign_key")
	require.ElementsMatch(t, []string{
		`CREATE INDEX CONCURRENTLY ON public.big ("Bare")`, "CREATE INDEX CONCURRENTLY ON public.big (second)", "CREATE INDEX CONCURRENTLY ON public.big (partial)",
	}, remedies)
	for _, remedy := range remedies {
		db.Admin(remedy)
	}
	assert.NotContains(t, reader.OK("database_health", nil), "unindexed_foreign_key")
}

func TestSuggestIndexesSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	assert.Contains(t, harness.Start(t).Agent("tuner").Fails("suggest_indexes", nil), "CREATE EXTENSION hypopg")
}
