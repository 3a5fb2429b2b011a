//go:build !nohypopg

package schema

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

const webShop = `
	CREATE EXTENSION hypopg;
	CREATE TABLE countries AS SELECT n AS id, 'c' || n AS name FROM generate_series(1, 200) AS n;
	CREATE TABLE customers AS SELECT n AS id, (md5(n::text) || '@example.com')::varchar(80) AS email, n % 200 + 1 AS country, n % 2 = 0 AS active
		FROM generate_series(1, 20000) AS n;
	CREATE TABLE orders AS SELECT n AS id, n * 7 % 20000 + 1 AS customer, 's' || n % 3 AS state, date '2020-01-01' + n / 50 AS day, n % 997 AS total
		FROM generate_series(1, 60000) AS n;
	CREATE TABLE events AS SELECT n AS id, n % 20 AS account, timestamp '2020-01-01' + n * 7919 % 60000 * interval '1 minute' AS at, md5(n::text) AS body
		FROM generate_series(1, 60000) AS n;
	ALTER TABLE countries ADD PRIMARY KEY (id); ALTER TABLE customers ADD PRIMARY KEY (id); ALTER TABLE orders ADD PRIMARY KEY (id);
	CREATE INDEX ON orders (day); ANALYZE;`

// needIndexes gives each statement of the workload that lacks an index, and that index.
var needIndexes = map[string]string{
	"SELECT * FROM customers WHERE email = 'a@example.com'":                                                                       "public.customers (email)",
	"SELECT o.* FROM orders o JOIN customers c ON c.id = o.customer WHERE c.id = 7":                                               "public.orders (customer)",
	"SELECT * FROM events WHERE account = 3 AND body <> '' AND at > '2020-02-01' AND at < '2020-02-02' ORDER BY at DESC LIMIT 20": "public.events (account, at)",
}

var needNone = []string{
	"SELECT * FROM customers WHERE id = 5", "SELECT * FROM countries WHERE name = 'c5'", "SELECT count(*) FROM orders",
	"SELECT * FROM orders WHERE day = '2020-03-01'", "SELECT state, sum(total) FROM orders GROUP BY state", "SELECT avg(total) FROM orders WHERE state = 's1'",
	"SELECT max(email) FROM (SELECT email FROM customers WHERE active OFFSET 0) AS c", "SELECT * FROM orders ORDER BY id DESC LIMIT 10",
	"UPDATE orders SET total = total + 1 WHERE id = 9",
	"SELECT n.name, count(*) FROM customers c JOIN countries n ON n.id = c.country GROUP BY n.name",
}

// pagesRead stands for a statement's time, which a test cannot measure.
func pagesRead(c *harness.Cluster, sql string) (pages int) {
	for _, line := range c.Admin("EXPLAIN (ANALYZE, BUFFERS) " + sql) {
		for _, count := range regexp.MustCompile(`(?:hit|read)=(\d+)`).FindAllStringSubmatch(line[0], -1) {
			more, _ := strconv.Atoi(count[1])
			pages += more
		}
		if pages > 0 {
			break
		}
	}
	return pages
}

func TestSuggestIndexesFindsTheMissingOnes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, tuner := startRecording(t)
	db.Admin(webShop + "CREATE TABLE hidden AS TABLE events; REVOKE ALL ON hidden FROM tuner; SELECT pg_stat_statements_reset()")
	var wanted []string
	before := map[string]int{}
	for sql, index := range needIndexes {
		db.Admin(sql)
		wanted, before[sql] = append(wanted, "CREATE INDEX CONCURRENTLY ON "+index), pagesRead(db, sql)
	}
	for _, sql := range append(needNone, "SELECT * FROM hidden WHERE id = 1") {
		db.Admin(sql)
	}
	const indexCount = "SELECT count(*) FROM pg_index"
	indexes := db.Value(indexCount)

	reply := tuner.OK("suggest_indexes", nil)
	require.ElementsMatch(t, wanted, harness.Pluck(t, reply, "indexes", "sql"), reply)
	assert.Regexp(t, `\(email\)","estimated_bytes":\d{6,},"cost_before":\d{3}[\d.]*,"cost_after":\d\.\d+,"statements":\["SELECT \* FROM customers WHERE email = \$1"\]`, reply)
	assert.Contains(t, harness.Pluck(t, reply, "skipped", "reason"), "permission denied for table hidden")
	assert.Equal(t, indexes, db.Value(indexCount))
	assert.Contains(t, tuner.OK("explain_query", args{"sql": "SELECT FROM customers WHERE email = $1"}), "Seq Scan")
	assert.Contains(t, tuner.OK("explain_query", args{"sql": "SELECT FROM customers WHERE email = $1", "hypothetical_indexes": wanted}), `"used":true`)

	for _, sql := range wanted {
		db.Admin(sql)
	}
	for sql, pages := range before {
		assert.Less(t, 10*pagesRead(db, sql), pages, sql)
	}
	assert.Contains(t, tuner.OK("suggest_indexes", nil), `{"indexes":[],`)
}

func TestSuggestIndexesForGivenStatements(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(lookAlikes + webShop + `CREATE TABLE "Log" (day int, "Who" int, doc jsonb, raw json) PARTITION BY LIST (day);
		CREATE TABLE log0 PARTITION OF "Log" FOR VALUES IN (0); CREATE TABLE log1 PARTITION OF "Log" DEFAULT;
		INSERT INTO "Log" SELECT n % 2, n, jsonb_build_object('k', n), '1' FROM generate_series(1, 30000) AS n; ANALYZE "Log";
		CREATE TABLE docs AS SELECT doc, repeat('x', 200) FROM "Log"; ANALYZE docs;
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
		CREATE TABLE hidden AS TABLE events; ANALYZE hidden; CREATE VIEW shown AS TABLE hidden; GRANT SELECT ON shown TO reader`)
	for _, c := range []struct{ statements, indexes []string }{
		{[]string{"SELECT * FROM customers WHERE lower(email) = $1"}, []string{"CONCURRENTLY ON public.customers ((lower((email)::pg_catalog.text)))"}},
		{[]string{"SELECT max(at) FROM events"}, []string{"CONCURRENTLY ON public.events (at)"}},
		{[]string{"SELECT * FROM events ORDER BY account, at DESC LIMIT 5"}, []string{"CONCURRENTLY ON public.events (account, at DESC)"}},
		{[]string{`SELECT * FROM "Log" WHERE "Who" = $1 AND day = $2 AND raw IS NOT NULL`}, []string{`ON public."Log" ("Who")`}},
		{[]string{`SELECT * FROM docs WHERE doc ->> 'k' = '5'`}, []string{`CONCURRENTLY ON public.docs (((doc ->> 'k'::pg_catalog.text)))`}},
		{[]string{"SELECT * FROM events WHERE id = 1 OR body = 'x'"}, []string{"CONCURRENTLY ON public.events (id)", "CONCURRENTLY ON public.events (body)"}},
		{[]string{"SELECT total FROM orders o JOIN customers c ON c.id = o.customer WHERE email = $1"},
			[]string{"CONCURRENTLY ON public.orders (customer)", "CONCURRENTLY ON public.customers (email)"}},
		{[]string{"SELECT * FROM events WHERE id = 1", "SELECT * FROM events WHERE id = 1 AND account = 1"}, []string{"CONCURRENTLY ON public.events (id)"}},
		{[]string{"SELECT * FROM shown WHERE id = 1", "SELECT * FROM pg_proc WHERE prosrc = 'x'"}, nil},
	} {
		var wanted []string
		for _, index := range c.indexes {
			wanted = append(wanted, "CREATE INDEX "+index)
		}
		reply := reader.OK("suggest_indexes", args{"sql": c.statements})
		assert.ElementsMatch(t, wanted, harness.Pluck(t, reply, "indexes", "sql"), fmt.Sprint(c.statements))
		assert.NotContains(t, reply, "hidden")
	}
	assert.Regexp(t, `(?s)nearest names are public.events.*sql\[1\]`, reader.Fails("suggest_indexes", args{"sql": []string{"SELECT 1", "TABLE event"}}))
	assert.Contains(t, reader.Fails("suggest_indexes", args{"sql": []string{"VACUUM"}}), "has no plan")
	assert.Contains(t, reader.Fails("suggest_indexes", nil), "Or pass the statements in sql")
}

func TestSuggestIndexesNamesWhatItCannotTry(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE EXTENSION hypopg; CREATE MATERIALIZED VIEW kept AS SELECT 1; ALTER TABLE kept OWNER TO reader;
		CREATE TABLE docs AS SELECT jsonb_build_object('k' || n, n) AS payload, ARRAY[n] AS tags, md5(n::text)::varchar(40) AS title, int4range(n, n + 1) AS span
		FROM generate_series(1, 10000) AS n; ANALYZE docs; GRANT SELECT ON docs TO reader`)
	untried := func(filter string) string {
		reply := reader.OK("suggest_indexes", args{"sql": []string{"SELECT * FROM docs WHERE " + filter}})
		assert.NotContains(t, reply, "No new index")
		return harness.ReplyMember(t, reply, "untried")
	}
	assert.Contains(t, untried("title LIKE '%abc%'"), "CREATE EXTENSION pg_trgm")
	assert.Empty(t, untried("title LIKE 'abc%'"))
	db.Admin("CREATE EXTENSION pg_trgm")
	for filter, index := range map[string]string{
		`payload @> '{"k7": 7}'`: "gin (payload)", "payload ? 'k7'": "gin (payload)", "'{7}' <@ tags": "gin (tags)", "span @> 7": "gist (span)",
		"title LIKE '%abc%'": "gin (title public.gin_trgm_ops)", "title ILIKE 'abc%'": "gin (title public.gin_trgm_ops)",
		"to_tsvector('simple', title) @@ 'abc'": "gin ((to_tsvector('simple'::regconfig, (title)::text)))",
	} {
		statement := "CREATE INDEX CONCURRENTLY ON public.docs USING " + index
		require.Equal(t, []string{statement}, harness.Decode[[]string](t, untried(filter)), filter)
		db.Admin(statement)
		assert.Contains(t, fmt.Sprint(db.Admin("SET enable_seqscan = off; EXPLAIN SELECT * FROM docs WHERE "+filter)), "Index Scan", filter)
		assert.Empty(t, untried(filter), filter)
		db.Admin("DROP INDEX " + db.Value("SELECT indexrelid::regclass FROM pg_index WHERE indrelid = 'docs'::regclass"))
	}
	assert.Contains(t, reader.Fails("suggest_indexes", args{"sql": []string{"REFRESH MATERIALIZED VIEW kept"}}), "this kind of statement has no plan")
}

func BenchmarkSuggestIndexesOnPartitions(b *testing.B) {
	db := harness.Start(b)
	reader := db.Agent("reader")
	db.Admin("CREATE EXTENSION hypopg; CREATE TABLE parted (part int, n int, m int) PARTITION BY LIST (part); GRANT SELECT ON parted TO reader")
	made := 0
	for _, partitions := range []int{200, 2000} {
		db.Admin(fmt.Sprintf(`DO $$BEGIN FOR n IN %d..%d LOOP
			EXECUTE format('CREATE TABLE p%%s PARTITION OF parted FOR VALUES IN (%%1$s)', n); END LOOP; END$$`, made+1, partitions))
		made = partitions
		for _, tool := range []string{"explain_query", "suggest_indexes"} {
			const sql = "SELECT * FROM parted WHERE n = 7"
			arguments := map[string]args{"explain_query": {"sql": sql}, "suggest_indexes": {"sql": []string{sql}}}[tool]
			b.Run(fmt.Sprint(tool, "/", partitions), func(b *testing.B) {
				for b.Loop() {
					reader.In(b).OK(tool, arguments)
				}
			})
		}
	}
}
