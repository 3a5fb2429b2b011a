package e2e

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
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

// BenchmarkSemanticAgainstSQL runs each request and the SQL that an analyst would write for it in turns,
// so that both meet the same load, and reports their medians.
func BenchmarkSemanticAgainstSQL(b *testing.B) {
	c, analyst := semanticShop(b)
	c.admin(millionOrders)
	c.admin("VACUUM ANALYZE")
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
			analyst := analyst.in(b)
			var semantic, direct []float64
			timed := func(times *[]float64, tool string, arguments any) string {
				started := time.Now()
				text := analyst.ok(tool, arguments)
				*times = append(*times, time.Since(started).Seconds()*1000)
				return string(decode[struct{ Rows json.RawMessage }](b, text).Rows)
			}
			for b.Loop() {
				require.Equal(b, timed(&direct, "query", args{"sql": test.sql}), timed(&semantic, "semantic_query", "{"+test.request+"}"))
			}
			slices.Sort(semantic)
			slices.Sort(direct)
			middle := len(direct) / 2
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(semantic[middle], "semantic-ms")
			b.ReportMetric(direct[middle], "sql-ms")
			b.ReportMetric(semantic[middle]/direct[middle], "ratio")
		})
	}
}
