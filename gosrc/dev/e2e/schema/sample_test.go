package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func describeCompactly(a *harness.Agent, table string) string {
	return a.OK("describe_table", args{"table": table})
}

func TestSmallTablesShowTheirRealValues(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE DOMAIN code AS varchar(9);
		CREATE TABLE "Odd %s" AS SELECT n AS id, ('k' || n % 20)::code AS "kind %I", 'w' || n % 21 AS wide, CASE WHEN n % 2 = 0 THEN 'O''Neil' END AS who,
			'glad'::mood AS mood, repeat('x', 3000) || n % 2 AS essay, ARRAY[n] AS list, '{}'::json AS doc, 1.5::money AS price, interval '1 day' AS span,
			repeat('y', 40) || n % 2 AS cut
		FROM generate_series(1, 100) AS n;
		COMMENT ON COLUMN "Odd %s".who IS 'The buyer';
		CREATE TABLE stale AS SELECT 'old' AS state; ANALYZE stale; UPDATE stale SET state = 'new';
		CREATE TABLE parted (region text) PARTITION BY LIST (region); CREATE TABLE north PARTITION OF parted FOR VALUES IN ('north');
		CREATE TABLE rest PARTITION OF parted DEFAULT; INSERT INTO parted VALUES ('south'), ('north'), ('south'); CREATE TABLE empty (n int);
		CREATE TABLE large WITH (autovacuum_enabled = off) AS SELECT n, CASE WHEN n > 30000 THEN 'late' ELSE 'early' END AS half FROM generate_series(1, 60000) AS n;
		GRANT SELECT ON "Odd %s", stale, parted, empty, large TO reader`)

	odd := describeCompactly(reader, `"Odd %s"`)
	for _, facts := range []string{
		`"range":[1,100],`, `"k19","k0"],"distinct_values":20,"all_values":true,`, `"distinct_values":21,"null_fraction":0}`,
		`"common_values":["O'Neil"],"distinct_values":1,"all_values":true,"null_fraction":0.5}`, `"sampled_rows":100,`,
		`{"name":"essay","type":"text","nullable":true,"range":["xxx`, `{"name":"doc","type":"json","nullable":true,"null_fraction":0}`,
		`y…"],"distinct_values":2,"null_fraction":0}`,
	} {
		assert.Contains(t, odd, facts)
	}
	assert.NotContains(t, odd, "estimates")
	assert.Contains(t, describeCompactly(reader, "stale"), `"common_values":["new"],`)
	assert.Contains(t, describeCompactly(reader, "parted"), `"common_values":["south","north"],"distinct_values":2,"all_values":true,`)
	assert.JSONEq(t, `{"schema":"public","name":"public.empty","kind":"table","columns":[{"name":"n","type":"integer","nullable":true}],"child_count":0,"privileges":["SELECT"]}`,
		describeCompactly(reader, "empty"))
	assert.Contains(t, reader.OK("describe_table", args{"table": "empty", "compact": false}), `"primary_key":[],`)

	for _, source := range []string{"only some of the rows", "the last ANALYZE"} {
		large := describeCompactly(reader, "large")
		assert.Contains(t, large, source)
		assert.Contains(t, large, `"distinct_values":2,"null_fraction":0}`)
		assert.Regexp(t, `half text \{'\w+', '\w+', …\}`, schemaLines(reader, args{"tables": []string{"large"}})[0])
		db.Admin("ANALYZE large")
	}
	for _, arguments := range []args{{"compact": false}, {"tables": []string{`"Odd %s"`}}} {
		assert.Contains(t, strings.Join(schemaLines(reader, arguments), "\n"),
			`'k19', 'k0'}, wide text, who text {'O''Neil'} /* The buyer */, mood public.mood {'glad', 'sad'}, essay text, `)
	}
	assert.NotContains(t, reader.OK("get_schema", nil), "Neil")
}

func TestASampleIsTheCallersOwnAndNeverWaits(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader, unoffered := db.Agent("reader"), db.AgentWith("unoffered", "tools", "schema")
	db.Admin(`CREATE TABLE mail (owner text, word text, hidden text); INSERT INTO mail VALUES ('reader', 'mine', 'secret'), ('other', 'secret', 'secret');
		ANALYZE mail; ALTER TABLE mail ENABLE ROW LEVEL SECURITY; CREATE FUNCTION me() RETURNS text RETURN current_user;
		CREATE FUNCTION is_me(who text) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN who = me(); END'; CREATE POLICY own ON mail USING (is_me(owner));
		GRANT SELECT (owner, word), UPDATE (hidden) ON mail TO reader;
		CREATE TABLE plain AS SELECT 'secret' AS word; CREATE VIEW over AS TABLE plain; GRANT SELECT ON over TO reader; GRANT SELECT ON plain TO unoffered;
		CREATE TABLE slow AS SELECT 'secret' AS word; ALTER TABLE slow ENABLE ROW LEVEL SECURITY; CREATE POLICY nap ON slow USING (pg_sleep(600) IS NOT NULL);
		CREATE TABLE locked AS SELECT 'secret' AS word; GRANT SELECT ON slow, locked TO reader`)
	db.HoldOpen("BEGIN; LOCK locked")

	assert.Contains(t, describeCompactly(reader, "mail"), `"common_values":["mine"],`)
	all := reader.OK("get_schema", args{"compact": false})
	assert.Contains(t, all, "word text {'mine'}")
	for _, table := range []string{"mail", "over", "slow", "locked"} {
		all += describeCompactly(reader, table)
	}
	assert.NotContains(t, all+unoffered.DescribeTable("plain")+unoffered.OK("get_schema", args{"compact": false}), "secret")
}

// PostgreSQL 19 gives pg_stats columns whose names other catalogs have too.
func TestDescribeTableTakesNewColumnsInPgStats(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE MATERIALIZED VIEW kept AS SELECT 'same' AS word FROM generate_series(1, 9); ANALYZE kept; GRANT SELECT ON kept TO reader;
		SET allow_system_table_mods = on; ALTER VIEW pg_stats RENAME TO pg_stats_before;
		CREATE VIEW pg_catalog.pg_stats AS SELECT *, 0::oid AS tableid, 0::smallint AS attnum FROM pg_stats_before; GRANT SELECT ON pg_stats TO PUBLIC`)
	assert.Contains(t, describeCompactly(reader, "kept"), `"common_values":["same"]`)
	assert.Contains(t, reader.OK("get_schema", args{"compact": false}), `{'same', …}`)
}

func BenchmarkDescribeWithoutStatistics(b *testing.B) {
	db := harness.Start(b)
	reader := db.Agent("reader")
	db.Admin(fmt.Sprintf(`CREATE UNLOGGED TABLE huge WITH (autovacuum_enabled = off) AS
		SELECT n, 'state ' || n %% 7 AS state, date '2020-01-01' + n / 9000 AS day FROM (SELECT generate_series(1, %d)) AS numbers (n);
		GRANT SELECT ON huge TO reader`, 10_000_000))
	for b.Loop() {
		require.Contains(b, describeCompactly(reader, "huge"), `"distinct_values":7`)
	}
}
