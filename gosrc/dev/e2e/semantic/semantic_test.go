package semantic

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/sqltext"
)

//go:embed testdata/semantic_shop.sql
var semanticShopSQL string

// semanticShop returns a cluster with models, and a role that can read their tables and is no member of aidb_users.
func semanticShop(t testing.TB) (*harness.Cluster, *harness.Agent) {
	c := harness.Start(t)
	c.Admin("CREATE ROLE analyst LOGIN PASSWORD 'sesame';" + semanticShopSQL)
	return c, c.As("analyst", "sesame")
}

func modelSQL(spec string) string {
	return "SELECT aidb.create_semantic_model(" + sqltext.QuoteLiteral(spec) + ");"
}

func metricSQL(spec string) string {
	return "SELECT aidb.create_metric(" + sqltext.QuoteLiteral(spec) + ");"
}

// amendModel replaces some top-level keys of a model.
func amendModel(c *harness.Cluster, name, keys string) {
	c.T.Helper()
	c.Admin(fmt.Sprintf("SELECT aidb.create_semantic_model(spec || %s) FROM aidb.semantic_models WHERE name = '%s'", sqltext.QuoteLiteral(keys), name))
}

// ask returns the rows that answer a request, given without its braces.
func ask(a *harness.Agent, request string) string {
	a.T.Helper()
	return string(harness.Decode[struct{ Rows json.RawMessage }](a.T, a.OK("semantic_query", "{"+request+"}")).Rows)
}

func askFails(a *harness.Agent, request string) string {
	a.T.Helper()
	return a.Fails("semantic_query", "{"+request+"}")
}

func where(member, op string, values ...string) string {
	text, _ := json.Marshal(questionFilter{Member: member, Op: op, Values: values})
	return `,"filters":[` + string(text) + `]`
}

func by(dimension string) string { return `,"dimensions":["` + dimension + `"]` }

const (
	revenue  = `"measures":["orders.revenue"]`
	inBerlin = `,"time_zone":"Europe/Berlin"`
)

func TestSemanticAnswers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	// None of the role's own settings may change an answer.
	c.Admin(`CREATE SCHEMA decoy; GRANT USAGE ON SCHEMA decoy TO PUBLIC;
		CREATE AGGREGATE decoy.sum(int) (sfunc = int4larger, stype = int);
		ALTER ROLE analyst SET search_path = decoy, pg_catalog; ALTER ROLE analyst SET TimeZone = 'Asia/Tokyo';
		ALTER ROLE analyst SET DateStyle = 'SQL, DMY'; ALTER ROLE analyst SET standard_conforming_strings = off`)

	for _, test := range []struct{ name, request, rows string }{
		{"a to-many join repeats nothing", revenue + by("items.kind"), `[["a",200],["b",30],[null,7]]`},
		{"nulls match across facts", `"measures":["orders.revenue","refunds.total"]` + by("customers.region"), `[["east",200,10],["west",null,9],[null,37,3]]`},
		{"in either order", `"measures":["refunds.total","orders.revenue"]` + by("customers.region"), `[["east",10,200],["west",9,null],[null,3,37]]`},
		{"a missing group counts 0", `"measures":["orders.count","customers.count"]` + by("customers.region"), `[["east",2,1],["north",0,1],["west",0,1],[null,2,1]]`},
		{"days in a zone", revenue + by("orders.placed.day") + inBerlin, `[["2025-03-30",100],["2025-03-31",100],["2025-04-01",37]]`},
		{"weeks start on Monday", revenue + by("orders.placed.week"), `[["2025-03-24",200],["2025-03-31",37]]`},
		{"hours are instants", revenue + by("orders.placed.hour") + `,"time_zone":"Asia/Kolkata","limit":1`, `[["2025-03-29T23:30:00Z",100]]`},
		{"a date is not shifted", revenue + by("orders.ship_on.month") + `,"time_zone":"America/Lima"`, `[["2025-03-01",230],["2025-04-01",7]]`},
		{"nor is a timestamp", revenue + by("orders.wall_clock.day") + inBerlin + where("orders.wall_clock", "lte", "2025-03-29"), `[["2025-03-29",100]]`},
		{"the last day is whole", revenue + where("orders.placed", "in_range", "2025-03-01", "2025-03-31"), `[[230]]`},
		{"in its zone", revenue + where("orders.placed", "in_range", "2025-03-01", "2025-03-31") + inBerlin, `[[200]]`},
		{"a month", revenue + where("orders.placed", "equals", "2025-04"), `[[7]]`},
		{"a day stands for its grain", revenue + where("orders.placed.week", "equals", "2025-04-02"), `[[37]]`},
		{"a time stands for its hour", revenue + where("orders.wall_clock.hour", "equals", "2025-03-31 23:10"), `[[30]]`},
		{"a local time", revenue + where("orders.placed", "lte", "2025-03-30T00:30") + inBerlin, `[[100]]`},
		{"a time with an offset", revenue + where("orders.placed", "gt", "2025-04-01T08:59:59.9995+09:00") + inBerlin, `[[7]]`},
		{"a time measure", revenue + by("orders.status") + where("orders.latest", "equals", "2025-03-30"), `[["void",100]]`},
		{"a boolean", revenue + `,"filters":[{"member":"orders.large","op":"equals","values":[false]}]`, `[[37]]`},
		{"a ratio of integers", `"measures":["paid_share"]`, `[["0.50000000000000000000"]]`},
		{"a zero divisor", `"measures":["per_paid"]` + by("orders.status"), `[["paid","1.00000000000000000000"],["void",null],[null,null]]`},
		{"derived metrics", `"measures":["net","net_per_order"]`, `[[215,"53.7500000000000000"]]`},
		{"a segment", revenue + `,"segments":["orders.paid"]`, `[[107]]`},
		{"negation keeps nulls", revenue + where("orders.status", "not_equals", "paid"), `[[130]]`},
		{"a value is only a value", `"measures":["orders.count"]` + where("orders.status", "equals", "x' OR '1'='1"), `[[0]]`},
		{"so is a wildcard", `"measures":["orders.count"]` + where("orders.status", "contains", "%", "_", `\`), `[[0]]`},
		{"dimensions alone", `"dimensions":["items.kind"]`, `[["a"],["b"]]`},
		{"nulls sort last", `"measures":["orders.revenue","refunds.total"],"order_by":[{"member":"orders.revenue","direction":"desc"}],"limit":1` +
			by("customers.region"), `[["east",200,10]]`},
	} {
		t.Run(test.name, func(t *testing.T) { assert.Equal(t, test.rows, ask(analyst.In(t), test.request)) })
	}

	for request, message := range map[string]string{
		``:                             "give at least one measure or dimension",
		`"measures":["orders.revenu"]`: "unknown member 'orders.revenu'; nearest: orders.revenue",
		`"measures":["order.revenue"]`: "unknown semantic model 'order'; nearest: orders",
		`"measures":["count"]`:         "unknown member 'count'; nearest: items.count, orders.count, customers.count",
		`"measures":["paid_shar"]`:     "nearest: paid_share",
		`"measures":["orders.status"]`: "'orders.status' is a dimension",
		`"measures":["net"` + strings.Repeat(`,"net"`, 100) + `]`:         "at most 100 items",
		revenue + by("orders.count"):                                      "put it in measures",
		revenue + by("orders.ship_on.week"):                               "has no grain 'week'; it has: day, month",
		revenue + `,"segments":["paid"]`:                                  "nearest: orders.paid",
		revenue + `,"limit":0`:                                            "at least 1",
		revenue + `,"time_zone":"+02:00"`:                                 "a region such as Europe/Berlin",
		revenue + `,"time_zone":"Mars/Olympus"`:                           "Mars/Olympus",
		revenue + `,"order_by":[{"member":"orders.status"}]`:              "not 'orders.status': orders.revenue",
		revenue + where("orders.status", "in"):                            "values is empty",
		revenue + where("orders.status", "gt", "a", "b"):                  "gt takes one value",
		revenue + where("orders.placed", "gt", "03/04/2025"):              "not a valid time",
		revenue + where("orders.placed", "gt", "2025-02-30"):              "not a valid time",
		revenue + where("orders.revenue", "gt", "many"):                   `invalid input syntax for type numeric: "many"`,
		revenue + where("orders.wall_clock", "gt", "2025-03-01T00:00+02"): "leave the offset out",
	} {
		assert.Contains(t, askFails(analyst, request), message, request)
	}
}

func TestSemanticDerivedDivision(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	for expression, rows := range map[string]string{
		`round({orders.count} * (3/4), 1)`:                                        `[["3.0"]]`,
		`round(({orders.latest}::date - date '2025/03/29') / 2, 1)`:               `[["1.5"]]`,
		`({orders.latest} - '2025-03-31') / {orders.count} -- a/b`:                `[["PT6H"]]`,
		`{orders.revenue}::float8 / {orders.count}`:                               `[[59.25]]`,
		`{orders.revenue} / ({orders.count} - 8 / (2 * {orders.paid_count}) - 2)`: `[[null]]`,
		`{orders.revenue} / {zero}`:                                               `[[null]]`,
		`|/ {zero}`:                                                               `[[0]]`,
	} {
		c.Admin(metricSQL(`{"name": "zero", "kind": {"derived": {"expr": "0 * {orders.count}"}}}`) +
			metricSQL(`{"name": "m", "kind": {"derived": {"expr": "`+expression+`"}}}`))
		assert.Equal(t, rows, ask(analyst, `"measures":["m"]`), expression)
	}
}

func TestSemanticDiscovery(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "items", `{"safety": {"required_predicates": ["kind <> ${param:skip}"], "require_filters_on": ["kind"]}}`)
	c.Admin("REVOKE SELECT ON shop.refunds FROM analyst")

	assert.JSONEq(t, `{"models": [
		{"name": "customers", "description": "", "source": "shop.customers", "dimension_count": 1, "measure_count": 1},
		{"name": "items", "description": "", "source": "shop.items", "dimension_count": 1, "measure_count": 1},
		{"name": "orders", "description": "Sales", "source": "shop.orders", "dimension_count": 5, "measure_count": 4}],
		"metrics": [{"name": "paid_share", "formula": "{orders.paid_count} / {orders.count}"},
			{"name": "per_paid", "formula": "{orders.count} / {orders.paid_count}"}]}`, analyst.OK("list_semantic_models", nil))
	assert.JSONEq(t, `{"name": "items", "source": "shop.items", "dimensions": [{"name": "items.kind", "type": "string"}],
		"measures": [{"name": "items.count", "agg": "count"}], "segments": [],
		"relationships": [{"name": "order", "kind": "many_to_one", "target": "orders"}],
		"required_filters": ["items.kind"], "required_params": ["skip"]}`, analyst.OK("describe_semantic_model", args{"name": "items"}))
	assert.Contains(t, analyst.OK("describe_semantic_model", args{"name": "customers"}), `"relationships":[{"kind":"one_to_many","target":"orders"}]`)
	assert.Contains(t, analyst.Fails("describe_semantic_model", args{"name": "refunds"}), "permission denied")
	assert.NotContains(t, analyst.Fails("describe_semantic_model", args{"name": "refund"}), "refunds")

	c.Admin(`SELECT aidb.create_semantic_model(jsonb_build_object('name', 'm' || n, 'source', 'shop.items', 'description', repeat('x', 500)))
		FROM generate_series(1, 200) AS n`)
	listing := analyst.OK("list_semantic_models", nil)
	assert.Contains(t, listing, `"truncated":true,"model_count":203`)
	assert.Less(t, len(listing), 60_000)
}

func TestSemanticRequestWithEverything(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "orders", `{"segments": [], "dimensions": [{"name": "status", "expr": "status", "type": "string"},
		{"name": "order_date", "expr": "placed", "type": "time", "grains": ["day", "week", "month", "quarter", "year"]}],
		"safety": {"required_predicates": ["tenant_id = ${param:tenant_id}"], "max_rows": 5000, "timeout": "10s"}}`)
	const request = `{"measures": ["orders.revenue"], "dimensions": ["orders.order_date.month", "orders.status"],
		"filters": [{"member": "orders.status", "op": "equals", "values": ["paid"]}],
		"order_by": [{"member": "orders.order_date.month", "direction": "asc"}],
		"limit": 100, "params": {"tenant_id": "acme"}, "max_rows": 1000`
	assert.Equal(t, `{"columns":["orders.order_date.month","orders.status","orders.revenue"],"types":["date","text","int8"],`+
		`"rows":[["2025-03-01","paid",100],["2025-04-01","paid",7]],"row_count":2,"truncated":false}`, analyst.OK("semantic_query", request+"}"))

	explained := harness.Decode[struct {
		SQL    string
		Params []string
	}](t, analyst.OK("semantic_query", request+`, "explain": true}`))
	assert.Equal(t, []string{"paid", "acme"}, explained.Params)
	assert.NotContains(t, explained.SQL, "JOIN")
	assert.Equal(t, [][]string{{"2025-03-01", "paid", "100"}, {"2025-04-01", "paid", "7"}},
		c.Admin("PREPARE explained AS "+explained.SQL+"; EXECUTE explained('paid', 'acme')"))
}

func TestSemanticTimeFiltersUseAnIndex(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	sql := harness.Decode[struct{ SQL string }](t, analyst.OK("semantic_query",
		"{"+revenue+where("orders.placed.month", "equals", "2025-03")+inBerlin+`,"explain":true}`)).SQL
	plan := c.Admin("CREATE INDEX ON shop.orders (placed); SET enable_seqscan = off; PREPARE explained AS " + sql +
		"; EXPLAIN EXECUTE explained('2025-03-01', 'Europe/Berlin', '2025-04-01')")
	assert.Regexp(t, `Index Cond: \(\(placed >= .* AND \(placed < `, fmt.Sprint(plan))
}

func TestSemanticJoinsThatCannotBeRight(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(modelSQL(`{"name": "island", "source": "shop.items", "measures": [{"name": "count", "agg": "count"}]}`))
	assert.Contains(t, askFails(analyst, `"measures":["island.count"]`+by("orders.status")), "no relationships connect semantic models 'island' and 'orders'")
	assert.Contains(t, askFails(analyst, `"measures":["island.count","orders.count"]`), "no relationships connect")

	amendModel(c, "orders", `{"primary_key": []}`)
	assert.Contains(t, askFails(analyst, revenue+by("items.kind")), "the join to 'items' repeats rows of 'orders', which has no primary key")
	assert.Equal(t, `[[200]]`, ask(analyst, revenue+where("items.kind", "equals", "a")))

	amendModel(c, "items", `{"relationships": [
		{"name": "order", "kind": "many_to_one", "target": "orders", "on": "this.order_id = orders.id"},
		{"name": "refund", "kind": "one_to_one", "target": "refunds", "on": "this.id = refunds.id"}]}`)
	const diamond = `"measures":["items.count"],"dimensions":["customers.region"]`
	assert.Contains(t, askFails(analyst, diamond),
		"ambiguous: items -> orders -> customers (by orders.customer), or items -> refunds -> customers (by refunds.customer)")
	// Losing sight of one way must not make the other the answer.
	c.Admin("REVOKE SELECT ON shop.orders FROM analyst")
	assert.Contains(t, askFails(analyst, diamond), "ambiguous")

	amendModel(c, "customers", `{"relationships": [{"name": "same_number", "kind": "one_to_one", "target": "refunds", "on": "this.id = refunds.id"}]}`)
	assert.Contains(t, askFails(analyst, `"measures":["refunds.total"]`+by("customers.region")), "(by customers.same_number), or")
}

func TestSemanticSafety(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	const throughOrders, acme = `"measures":["items.count"],"dimensions":["customers.region"]`, `,"params":{"tenant":"acme"}`
	amendModel(c, "orders", `{"safety": {"required_predicates": ["tenant_id = ${param:tenant} -- whose"], "require_filters_on": ["placed"]}}`)
	since2025 := where("orders.placed", "gte", "2025")

	t.Run("refusals come before any scan", func(t *testing.T) {
		// Even to plan a query of the table would wait for this lock.
		locker := c.HoldOpen("BEGIN; LOCK shop.orders, shop.items, shop.customers")
		defer locker.Close(t.Context())
		for _, request := range []string{revenue, throughOrders} {
			assert.Contains(t, askFails(analyst.In(t), request), "semantic model 'orders' requires param 'tenant' and a filter on 'orders.placed'\n")
			assert.Contains(t, askFails(analyst.In(t), request+acme), "requires a filter on 'orders.placed'\n")
			assert.Contains(t, askFails(analyst.In(t), request+since2025), "requires param 'tenant'\n")
		}
	})
	assert.Equal(t, `[["east",3],[null,1]]`, ask(analyst, throughOrders+acme+since2025))
	assert.Equal(t, `[["east",3],[null,1]]`, ask(analyst, throughOrders+`,"params":[{"name":"tenant","value":"acme"}]`+since2025))
	assert.Equal(t, `[]`, ask(analyst, throughOrders+`,"params":{"tenant":"x' OR '1'='1"}`+since2025))
	assert.Contains(t, analyst.Call("semantic_query", `{"measures":["refunds.total"]`+acme+`}`).Notices, "restrict nothing: tenant")

	amendModel(c, "orders", `{"safety": {"require_at_least_one_filter": true, "max_rows": 1}}`)
	assert.Contains(t, askFails(analyst, revenue), "requires at least one filter")
	assert.Contains(t, analyst.OK("semantic_query", "{"+revenue+by("orders.placed")+`,"segments":["orders.paid"]}`), `"row_count":1,"truncated":true`)

	amendModel(c, "orders", `{"safety": null}`)
	c.Admin("ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON shop.orders USING (amount < 100)")
	assert.Equal(t, `[["b",30],[null,7]]`, ask(analyst, revenue+by("items.kind")))

	c.Admin(`CREATE TABLE ceiling AS SELECT 100 AS amount; GRANT SELECT ON ceiling TO analyst;
		CREATE FUNCTION ceiling() RETURNS int LANGUAGE sql AS 'SELECT amount FROM ceiling';
		ALTER POLICY small ON shop.orders USING (amount < ceiling())`)
	assert.Contains(t, askFails(analyst, revenue), "must have its own SET search_path")
	c.Admin("ALTER FUNCTION ceiling() SET search_path = public")

	c.Admin("REVOKE SELECT ON shop.orders FROM analyst")
	assert.Contains(t, askFails(analyst, throughOrders), "permission denied for semantic model 'orders'")
	c.Admin("GRANT SELECT (amount) ON shop.orders TO analyst")
	assert.Equal(t, `[[37]]`, ask(analyst, revenue))
	assert.Contains(t, askFails(analyst, revenue+by("orders.status")), "permission denied for table orders")
}

func TestSemanticQueriesCanBeStopped(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "refunds", `{"measures": [{"name": "total", "agg": "sum", "expr": "length(pg_sleep(300)::text)"}]}`)
	const slow = `"measures":["refunds.total"]`
	assert.Contains(t, analyst.OK("semantic_query", "{"+slow+`,"explain":true}`), "pg_sleep")

	running := analyst.Begin(t.Context(), "semantic_query", "{"+slow+`,"query_id":"slow"}`)
	c.AwaitRunning(1, "pg_sleep(300)")
	assert.Equal(t, `{"cancelled":true}`, analyst.OK("cancel_query", args{"query_id": "slow"}))
	assert.True(t, (<-running).IsError)

	amendModel(c, "refunds", `{"safety": {"timeout": "100ms"}}`)
	assert.Contains(t, askFails(analyst, slow), "timeout of 100ms that semantic model 'refunds' sets")
	c.AwaitRunning(0, "pg_sleep(300)")

	amendModel(c, "refunds", `{"safety": {"timeout": "1h"}}`)
	c.Admin("CREATE ROLE hasty LOGIN PASSWORD 'sesame' IN ROLE analyst; ALTER ROLE hasty SET statement_timeout = '300ms'")
	assert.Contains(t, askFails(c.As("hasty", "sesame"), slow), "statement timeout")
}

func TestSemanticModelsBreakAlone(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	// The outer table of the semi-join has a column of the dropped one's name.
	c.Admin("ALTER TABLE shop.items DROP kind; ALTER TABLE shop.orders ADD kind text DEFAULT 'a'; ALTER TABLE shop.orders RENAME TO sales")
	for _, request := range []string{revenue + by("items.kind"), revenue + where("items.kind", "equals", "a")} {
		assert.Contains(t, askFails(analyst, request), "column \"kind\" does not exist\nDETAIL: Semantic model 'items' no longer fits")
	}
	assert.Equal(t, `[[237,4]]`, ask(analyst, `"measures":["orders.revenue","items.count"]`))

	c.Admin("DROP TABLE shop.refunds")
	assert.Contains(t, askFails(analyst, `"measures":["refunds.total"]`), "the table of semantic model 'refunds' was dropped")
	assert.NotContains(t, analyst.OK("list_semantic_models", nil), "refunds")
	assert.Equal(t, `[["east",200],[null,37]]`, ask(analyst, revenue+by("customers.region")))
}

func TestSemanticAwkwardNamesAndTypes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	stem := strings.Repeat("Größe", 14)
	c.Admin(`CREATE EXTENSION citext; CREATE TYPE shop.size AS ENUM ('small', 'large');
		CREATE TABLE shop."Ship.Log" ("Order" int PRIMARY KEY, "select" citext, size shop.size, doc json, input int);
		INSERT INTO shop."Ship.Log" VALUES (1, 'Air', 'large', '{"kg": 2}', 10), (2, 'AIR', 'small', '{"kg": 3}', 1);
		GRANT SELECT ON shop."Ship.Log" TO analyst;` +
		modelSQL(strings.ReplaceAll(`{"name": "@1", "source": "shop.\"Ship.Log\"",
			"dimensions": [{"name": "@a", "expr": "\"select\""}, {"name": "@b", "expr": "size"}],
			"measures": [{"name": "kg", "agg": {"custom": {"sql": "sum((doc ->> 'kg')::int * input)"}}}, {"name": "n", "agg": "sum", "expr": "1"}],
			"relationships": [{"name": "r", "kind": "one_to_many", "target": "@2", "on": "THIS . \"Order\" = @2.order_id /* this.x */"}]}`, "@", stem)) +
		modelSQL(`{"name": "`+stem+`2", "source": "shop.items", "dimensions": [{"name": "kind", "expr": "kind"}]}`))

	reply := analyst.Call("semantic_query", strings.ReplaceAll(`{"measures":["@1.kg","@1.n"],"dimensions":["@1.@b","@2.kind"]`+
		where("@1.@a", "in", "air", "sea")+"}", "@", stem))
	assert.Contains(t, reply.Text, strings.ReplaceAll(`"columns":["@1.@b","@2.kind","@1.kg","@1.n"]`, "@", stem))
	assert.Contains(t, reply.Text, `"rows":[["small","a",3,1],["large","a",20,1]]`)
	assert.Empty(t, reply.Notices)
}

func TestSemanticColumnNamedAsItsModel(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(modelSQL(`{"name": "kind", "source": "shop.items", "measures": [{"name": "custom", "agg": {"custom": {"sql": "count(DISTINCT kind)"}}},
		{"name": "plain", "agg": "count_distinct", "expr": "kind"}, {"name": "kind", "agg": "count", "expr": "kind.id"}]}`))
	assert.Equal(t, `[[2,2,4]]`, ask(analyst, `"measures":["kind.custom","kind.plain","kind.kind"]`))

	c.Admin("ALTER TABLE shop.items RENAME kind TO sort")
	assert.Contains(t, askFails(analyst, `"measures":["kind.plain"]`), "Semantic model 'kind' no longer fits")
	assert.Equal(t, `[[4]]`, ask(analyst, `"measures":["kind.kind"]`))
}

func TestSemanticRealsAndDomains(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE TYPE shop.size AS ENUM ('small', 'large'); CREATE DOMAIN shop.parcel_size AS shop.size;
		CREATE TABLE shop.parcels (size shop.parcel_size, kg real); GRANT SELECT ON shop.parcels TO analyst;
		INSERT INTO shop.parcels VALUES ('large', 16777216), ('large', 1), ('small', 4);
		SELECT aidb.create_semantic_model(aidb.draft_semantic_model('shop.parcels'))`)
	assert.Equal(t, `[[16777217]]`, ask(analyst, `"measures":["parcels.sum_kg"]`+where("parcels.size", "gt", "small")))
}

func TestSemanticDraftsAnswerAsSQLDoes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE TABLE shop."user" (id int PRIMARY KEY, boss int REFERENCES shop."user", "Home Town" text, doc json);
		CREATE TABLE shop.visits (id int PRIMARY KEY, guest int REFERENCES shop."user", host int REFERENCES shop."user", fee money, day date);
		INSERT INTO shop."user" VALUES (1, NULL, 'Oslo'), (2, 1, 'Lima');
		INSERT INTO shop.visits VALUES (1, 1, 2, 5, '2024-05-01'), (2, 1, 2, 5, '2024-06-01'), (3, 2, 1, 1, '2025-01-01');
		GRANT SELECT ON ALL TABLES IN SCHEMA shop TO analyst;
		SELECT aidb.create_semantic_model(aidb.draft_semantic_model(t)) FROM unnest('{shop.visits, shop.user}'::regclass[]) AS t`)
	direct := analyst.OK("query", args{"sql": `SELECT "Home Town", date_trunc('year', day)::date, sum(fee::numeric), count(*)
		FROM shop.visits JOIN shop."user" AS u ON u.id = guest GROUP BY 1, 2 ORDER BY 1, 2`})
	assert.Contains(t, direct, ask(analyst, `"measures":["visits.sum_fee","visits.count"],"dimensions":["user.home_town","visits.day.year"],"via":["visits.guest"]`))
}

func TestSemanticModelsSurviveADump(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin("DROP TABLE shop.items")
	c.RestoreCopy()
	c.Set("database", "restored")
	assert.Equal(t, `[["east",190],["west",null],[null,34]]`, ask(analyst, `"measures":["net"]`+by("customers.region")))
	assert.Equal(t, [][]string{{"4"}}, c.AdminIn("restored", "SELECT count(*) FROM aidb.semantic_models"))
}
