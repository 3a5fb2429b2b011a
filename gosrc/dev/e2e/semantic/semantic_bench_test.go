package semantic

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

const millionOrders = `
	TRUNCATE shop.customers, shop.orders, shop.items, shop.refunds;
	INSERT INTO shop.customers SELECT n, 'region ' || n % 12 FROM generate_series(1, 10000) AS n;
	INSERT INTO shop.orders
	SELECT n, 1 + n % 9973, 1 + n % 500, (ARRAY['paid', 'paid', 'void', 'open'])[1 + n % 4], timestamptz '2023-01-01Z' + n * interval '90 s'
	FROM generate_series(1, 1000000) AS n;
	INSERT INTO shop.items SELECT n, 1 + n * 7 % 999983, 'kind ' || n % 5 FROM generate_series(1, 1200000) AS n;
	INSERT INTO shop.refunds SELECT n, 1 + n % 9001, n % 50 FROM generate_series(1, 50000) AS n;
	CREATE INDEX ON shop.orders (placed)`

// BenchmarkSemanticAgainstSQL compares each request with the SQL that an analyst would write for it.
func BenchmarkSemanticAgainstSQL(b *testing.B) {
	c, analyst := semanticShop(b)
	c.Admin(millionOrders)
	c.Admin("VACUUM ANALYZE")
	for _, test := range []struct{ name, request, sql string }{
		{"by month", revenue + by("orders.placed.month"),
			`SELECT date_trunc('month', placed AT TIME ZONE 'UTC')::date, sum(amount) FROM shop.orders GROUP BY 1 ORDER BY 1`},
		{"joined and filtered", revenue + by("customers.region") + where("orders.status", "equals", "paid"),
			`SELECT region, sum(amount) FROM shop.orders LEFT JOIN shop.customers AS c ON c.id = customer_id
			WHERE status = 'paid' GROUP BY 1 ORDER BY 1`},
		{"ratio in a quarter", `"measures":["paid_share"]` + by("orders.placed.week") + where("orders.placed", "in_range", "2024-01-01", "2024-03-31"),
			`SELECT date_trunc('week', placed AT TIME ZONE 'UTC')::date, count(*) FILTER (WHERE status = 'paid')::numeric / count(id)
			FROM shop.orders WHERE placed >= '2024-01-01Z' AND placed < '2024-04-01Z' GROUP BY 1 ORDER BY 1`},
		{"two facts", `"measures":["orders.revenue","refunds.total"]` + by("customers.region"),
			`SELECT * FROM (SELECT region, sum(amount) FROM shop.orders LEFT JOIN shop.customers AS c ON c.id = customer_id GROUP BY 1) AS o
			FULL JOIN (SELECT region, sum(amount) FROM shop.refunds LEFT JOIN shop.customers AS c ON c.id = customer_id GROUP BY 1) AS r
			USING (region) ORDER BY 1`},
		{"fan-out", revenue + by("items.kind"),
			`SELECT kind, sum(amount) FROM shop.orders LEFT JOIN (SELECT DISTINCT order_id, kind FROM shop.items) AS i ON order_id = id
			GROUP BY 1 ORDER BY 1`},
		{"one day", revenue + where("orders.placed", "equals", "2024-01-01"),
			`SELECT sum(amount) FROM shop.orders WHERE placed >= '2024-01-01Z' AND placed < '2024-01-02Z'`},
	} {
		b.Run(test.name, func(b *testing.B) {
			analyst := analyst.In(b)
			compareTimes(b, "semantic", func() string { return ask(analyst, test.request) },
				"sql", func() string {
					return string(harness.Decode[struct{ Rows json.RawMessage }](b, analyst.OK("query", args{"sql": test.sql})).Rows)
				})
		})
	}
}

// BenchmarkUnprovenJoin asks the same of tables with their keys and of copies without any index, as dbt builds them.
func BenchmarkUnprovenJoin(b *testing.B) {
	const goal = 1.5
	c, analyst := semanticShop(b)
	c.Admin(millionOrders + "; DROP INDEX shop.orders_placed_idx")
	bare := strings.NewReplacer("orders", "bare_orders", "customers", "bare_customers", "items", "bare_items")
	for _, name := range []string{"customers", "orders", "items"} {
		c.Admin(fmt.Sprintf("CREATE TABLE shop.bare_%s AS TABLE shop.%[1]s; GRANT SELECT ON shop.bare_%[1]s TO analyst;", name) +
			modelSQL(bare.Replace(c.Value(`SELECT spec || '{"primary_key": ["id"]}' FROM aidb.semantic_models WHERE name = '`+name+"'"))))
	}
	c.Admin("VACUUM ANALYZE")
	for _, test := range []struct{ name, request string }{
		{"to 10,000 rows", revenue + by("customers.region")},
		{"to a million rows", measures(`"items.count"`) + by("orders.status")},
		{"filtered", measures(`"items.count"`) + by("orders.status") + where("orders.placed", "equals", "2024-01")},
		{"filtered on the near side", measures(`"items.count"`) + by("orders.status") + where("items.kind", "equals", "kind 1")},
		{"a primary key", revenue + by("items.kind")},
	} {
		b.Run(test.name, func(b *testing.B) {
			analyst := analyst.In(b)
			if ratio := compareTimes(b, "unproven", func() string { return ask(analyst, bare.Replace(test.request)) },
				"proven", func() string { return ask(analyst, test.request) }); ratio > goal {
				b.Logf("MISSED: the goal is a ratio of at most %v", goal)
			}
		})
	}
}

// BenchmarkManyWindows asks for 60 windows over a million orders, and then sees how soon a timeout ends their backend.
func BenchmarkManyWindows(b *testing.B) {
	c, analyst := semanticShop(b)
	c.Admin(millionOrders)
	c.Admin("VACUUM ANALYZE")
	var names []string
	for i := range 60 {
		names = append(names, fmt.Sprintf(`"w%d"`, i))
		c.Admin(kindSQL(fmt.Sprint("w", i), "cumulative", fmt.Sprintf(`"measure": "orders.revenue", "window": {"trailing": {"periods": %d, "grain": "day"}}`, i+1)))
	}
	request := measures(strings.Join(names, ",")) + `,"max_rows":10`
	b.Run("answered", func(b *testing.B) {
		for b.Loop() {
			ask(analyst.In(b), request+by("orders.placed.month"))
		}
	})
	amendModel(c, "orders", `{"safety": {"timeout": "2s"}}`)
	b.Run("cancelled after 2 s", func(b *testing.B) {
		for b.Loop() {
			require.Contains(b, askFails(analyst.In(b), request+`,"dimensions":["orders.placed.hour","customers.region"]`), "timeout of 2s")
			c.AwaitNoBackends()
		}
	})
}

// compareTimes runs two ways to the same answer in turns, so that both meet the same load.
// It reports their medians, and returns the first over the second.
func compareTimes(b *testing.B, firstName string, first func() string, secondName string, second func() string) float64 {
	var times [2][]float64
	timed := func(i int, answer func() string) string {
		defer func(started time.Time) { times[i] = append(times[i], time.Since(started).Seconds()*1000) }(time.Now())
		return answer()
	}
	for b.Loop() {
		require.Equal(b, timed(1, second), timed(0, first))
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0), firstName+"-ms")
	b.ReportMetric(median(1), secondName+"-ms")
	b.ReportMetric(median(0)/median(1), "ratio")
	return median(0) / median(1)
}

// BenchmarkRollupAgainstTable asks for revenue by month over ten million orders.
func BenchmarkRollupAgainstTable(b *testing.B) {
	const goal = 100
	c, analyst := semanticShop(b)
	c.Admin(`TRUNCATE shop.orders; ALTER TABLE shop.orders DROP CONSTRAINT orders_pkey, SET UNLOGGED;
		INSERT INTO shop.orders SELECT n, 1 + n % 9973, 1 + n % 500, (ARRAY['paid', 'paid', 'void', 'open'])[1 + n % 4], timestamptz '2023-01-01Z' + n * interval '9 s'
		FROM (SELECT generate_series(1, 10000000)) AS numbers (n)`)
	amendModel(c, "orders", `{"pre_aggregations": [{"name": "daily", "dimensions": ["placed.day", "status"], "measures": ["revenue", "count"]}]}`)
	c.Admin("VACUUM ANALYZE")
	c.Admin("SELECT aidb.refresh_rollups()")
	request := revenue + by("orders.placed.month")
	require.Contains(b, askRollup(analyst, request), "daily ")
	if ratio := compareTimes(b, "table", func() string { return ask(analyst, request+`,"fresh":true`) },
		"rollup", func() string { return ask(analyst, request) }); ratio < goal {
		b.Logf("MISSED: the goal is a ratio of at least %d", goal)
	}
}

// manyModelsSQL makes a star of models with 200 members and four metrics each. All but two are copies, which saves checking them.
const manyModelsSQL = `
	CREATE TABLE hub (id int PRIMARY KEY, name text); CREATE TABLE t1 (id int PRIMARY KEY, hub_id int REFERENCES hub, n int);
	INSERT INTO hub VALUES (1, 'a'); INSERT INTO t1 VALUES (1, 1, 6);
	SELECT aidb.create_semantic_model(aidb.draft_semantic_model(source) || (
		SELECT jsonb_build_object(
			'dimensions', jsonb_agg(jsonb_build_object('name', 'd' || i, 'expr', 'id + ' || i, 'description', md5(i::text))),
			'measures', jsonb_agg(jsonb_build_object('name', 'm' || i, 'agg', 'sum', 'expr', 'id * ' || i, 'description', md5(i::text))))
		FROM generate_series(1, 100) AS i))
	FROM unnest('{hub, t1}'::regclass[]) AS source;
	DO $$ BEGIN FOR i IN 2 .. COUNT - 1 LOOP
		EXECUTE format('CREATE TABLE t%s (LIKE t1)', i);
		INSERT INTO aidb.model_definitions SELECT 't' || i, ('t' || i)::regclass, spec, outline || jsonb_build_object('alias', 't' || i), members
		FROM aidb.model_definitions WHERE name = 't1';
	END LOOP; END $$;
	SELECT aidb.create_metric(format('{"name": "r%s_%s", "kind": {"ratio": {"numerator": "t%1$s.m%2$s", "denominator": "t%1$s.m9"}}}', i, j)::jsonb)
	FROM generate_series(1, COUNT - 1) AS i, generate_series(1, 4) AS j;
	GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC`

// BenchmarkManyModels compares a database of 500 models with one of 5.
func BenchmarkManyModels(b *testing.B) {
	c := harness.Start(b, "database", "postgres, many, few")
	analyst := c.Agent("analyst")
	for database, count := range map[string]string{"many": "500", "few": "5"} {
		c.Admin("CREATE DATABASE " + database)
		c.AdminIn(database, "CREATE EXTENSION mcp_endpoint;"+strings.ReplaceAll(manyModelsSQL, "COUNT", count))
	}
	compare := func(name string, run func(b *testing.B, database string) string) {
		b.Run(name, func(b *testing.B) {
			compareTimes(b, "500", func() string { return run(b, "many") }, "5", func() string { return run(b, "few") })
		})
	}
	for _, dimension := range []string{"t1.d1", "hub.d1"} {
		compare("a metric by "+dimension, func(b *testing.B, database string) string {
			return ask(analyst.In(b).At(c.URL()+"/"+database), measures(`"r1_1"`)+by(dimension))
		})
	}
	compare("defining a metric", func(_ *testing.B, database string) string {
		return c.AdminIn(database, derivedSQL("twice", "2 * {r1_1}"))[0][0]
	})
}
