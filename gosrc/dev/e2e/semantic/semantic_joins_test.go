package semantic

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestSemanticReferences(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "items", `{"dimensions": [{"name": "kind", "expr": "kind"}, {"name": "sold", "expr": "{ orders.ship_on }"}],
		"measures": [{"name": "count", "agg": "count"}, {"name": "last", "agg": "max", "expr": "{orders.ship_on}"},
			{"name": "eastern", "agg": "count", "filters": ["{customers.region} = 'east' AND kind <> '{a}'"]},
			{"name": "states", "agg": {"custom": {"sql": "string_agg(kind || {orders.status}, ',' ORDER BY id)"}}, "expr": "kind", "filters": ["id > 1"]}]}`)
	assert.Equal(t, `[["a",3,"apaid,avoid"],["b",0,null]]`, ask(analyst, measures(`"items.eastern","items.states"`)+by("items.kind")))
	sql := harness.Decode[struct{ SQL string }](t, analyst.OK("semantic_query", "{"+measures(`"items.eastern"`)+by("orders.status")+`,"explain":true}`)).SQL
	plan := fmt.Sprint(c.Admin("EXPLAIN " + sql))
	assert.NotContains(t, plan, "SubPlan")
	assert.NotContains(t, plan, "orders_1", "the dimension and the reference share one join")

	c.Admin(derivedSQL("last", "{items.last}"))
	c.Admin(`SELECT aidb.create_semantic_model(jsonb_set(spec, '{dimensions, 2}', '{"name": "ship_on", "expr": "placed"}')) FROM aidb.semantic_models WHERE name = 'orders'`)
	assert.Equal(t, "timestamp with time zone", c.Value("SELECT sql_type FROM aidb.metrics WHERE name = 'last'"))
	assert.Equal(t, `[["2025-03-01",3],["2025-04-01",1]]`, ask(analyst, measures(`"items.count"`)+by("items.sold.month")+inBerlin))

	amendModel(c, "items", `{"safety": {"required_predicates": ["{orders.status} = ${param:status}"]}}`)
	assert.Equal(t, `[[1]]`, ask(analyst, measures(`"items.count"`)+`,"params":{"status":"void"}`))
}

func TestSemanticPredicatesHideWhatBelongsToTheirRows(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin("UPDATE shop.orders SET tenant_id = 'other' WHERE id = 1; INSERT INTO shop.items VALUES (5, NULL, 'a')")
	amendModel(c, "orders", `{"safety": {"required_predicates": ["tenant_id = ${param:tenant}"]}}`)
	const other = `,"params":{"tenant":"other"}`
	assert.Equal(t, `[[1,3]]`, ask(analyst, measures(`"orders.count","items.count"`)+other), "its two items, and the one of no order")
	assert.Equal(t, `[["paid",2],[null,1]]`, ask(analyst, measures(`"items.count"`)+by("orders.status")+other))
	assert.Equal(t, `[[5]]`, ask(analyst, measures(`"items.count"`)))

	amendModel(c, "orders", `{"safety": null}`)
	amendModel(c, "customers", `{"safety": {"required_predicates": ["region = 'east'"]}}`)
	assert.Equal(t, `[[1,4]]`, ask(analyst, measures(`"customers.count","items.count"`)), "a null region does not pass")
	c.Admin("REVOKE SELECT ON shop.orders FROM analyst")
	assert.Contains(t, askFails(analyst, measures(`"customers.count","items.count"`)), "permission denied for semantic model 'orders'")
}

// A predicate cannot test a row that row security hides, so it must not take that row for a missing one.
func TestSemanticPredicatesBesideRowSecurity(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`UPDATE shop.orders SET tenant_id = 'other' WHERE id = 1; INSERT INTO shop.items VALUES (5, NULL, 'a');
		ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON shop.orders USING (tenant_id = 'acme')`)
	amendModel(c, "orders", `{"safety": {"required_predicates": ["tenant_id = ${param:tenant}"]}}`)
	both := measures(`"orders.count","items.count"`)
	assert.Equal(t, `[[3,3]]`, ask(analyst, both+`,"params":{"tenant":"acme"}`), "its two items, and the one of no order")
	assert.Equal(t, `[["void",1],[null,2]]`, ask(analyst, measures(`"items.count"`)+by("orders.status")+`,"params":{"tenant":"acme"}`))
	assert.Equal(t, `[[0,1]]`, ask(analyst, both+`,"params":{"tenant":"other"}`))

	amendModel(c, "orders", `{"safety": null}`)
	amendModel(c, "customers", `{"safety": {"required_predicates": ["region IS NULL"]}}`)
	both = measures(`"customers.count","items.count"`)
	assert.Equal(t, `[[1,2]]`, ask(analyst, both), "row security on the way to the predicate")
	c.Admin(`ALTER TABLE shop.orders DISABLE ROW LEVEL SECURITY;
		ALTER TABLE shop.customers ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON shop.customers USING (id > 1)`)
	assert.Equal(t, `[[1,2]]`, ask(analyst, both), "and at its end")
}

func TestSemanticRoutes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "items", `{"relationships": [
		{"name": "order", "kind": "many_to_one", "target": "orders", "on": "this.order_id = orders.id"},
		{"name": "refund", "kind": "one_to_one", "target": "refunds", "on": "this.id = refunds.id"}]}`)
	const diamond = `"measures":["items.count"],"dimensions":["customers.region"]`
	assert.Contains(t, askFails(analyst, diamond),
		`HINT: Pass "via": ["orders"] for items -> orders -> customers (by orders.customer), or "via": ["refunds"] for items -> refunds -> customers`)
	assert.Equal(t, `[["east",3],[null,1]]`, ask(analyst, diamond+`,"via":["items.order"]`))
	assert.Contains(t, analyst.OK("semantic_query", "{"+diamond+`,"via":["refunds"]}`),
		`"routes":[{"taken":"items -> refunds -> customers (by refunds.customer)",`+
			`"others":[{"route":"items -> orders -> customers (by orders.customer)","via":["orders"]}]}],"rows":[["east",2],["west",1],[null,1]]`)
	assert.Contains(t, analyst.OK("semantic_query", "{"+revenue+by("customers.region")+"}"), `"via":["items"]`)
	assert.NotContains(t, analyst.OK("semantic_query", "{"+revenue+"}"), "routes")

	// The entry settles the way to the region, and leaves the way to the order's status alone.
	assert.Equal(t, `[["east","paid",2],["west",null,1],[null,"void",1]]`,
		ask(analyst, measures(`"items.count"`)+`,"dimensions":["customers.region","orders.status"],"via":["refunds"]`))
	assert.Contains(t, askFails(analyst, diamond+`,"via":["order"]`), "via: unknown semantic model 'order'; nearest: orders")
	assert.Contains(t, askFails(analyst, diamond+`,"via":["items.ordre"]`), "via: unknown relationship 'items.ordre'; nearest: items.order")
	assert.Contains(t, askFails(analyst, revenue+`,"via":["items"]`), "no route of this request passes through 'items'")
}

func TestSemanticManyToMany(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(modelSQL(`{"name": "larger", "source": "shop.orders", "dimensions": [{"name": "status", "expr": "status"}],
		"measures": [{"name": "total", "agg": "sum", "expr": "amount"}],
		"relationships": [{"name": "than", "kind": "many_to_many", "target": "orders", "on": "this.amount > orders.amount"}]}`))
	assert.Equal(t, `[["paid",37],["void",37],[null,207]]`, ask(analyst, revenue+by("larger.status")), "no row counts twice")
	assert.Equal(t, `[["paid",230],[null,207]]`, ask(analyst, measures(`"larger.total"`)+by("orders.status")), "from either end")
	assert.Equal(t, `[[200]]`, ask(analyst, revenue+`,"filters":[{"member":"larger.status","op":"is_not_null","related":"none"}]`))
	assert.Empty(t, c.Admin("SELECT * FROM aidb.check_semantic_models()"))
	for _, expression := range []string{"{orders.revenue | {larger.status} = 'paid'}", "{larger.total | {orders.status} = 'paid'}"} {
		_, err := c.Exec("postgres", derivedSQL("m", expression))
		assert.ErrorContains(t, err, "no to-one relationships lead from")
	}
}

func TestSemanticFilterLogic(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	const (
		customers = `"measures":["customers.count"]`
		kindA     = `{"member":"items.kind","op":"equals","values":["a"]`
		paid      = `{"member":"orders.status","op":"equals","values":["paid"]`
	)
	assert.Equal(t, `[["north",1],["west",1],[null,1]]`, ask(analyst, customers+by("customers.region")+`,"filters":[`+kindA+`,"related":"none"}]`))
	assert.Equal(t, `[[1]]`, ask(analyst, customers+`,"filters":[{"member":"orders.status","op":"is_null","related":"some"}]`))
	reply := analyst.Call("semantic_query", "{"+customers+where("orders.status", "is_null")+"}")
	assert.Contains(t, reply.Text, `[[3]]`)
	assert.Contains(t, reply.Notices, "also keeps rows of 'customers' that have no row in 'orders'")
	assert.Empty(t, analyst.Call("semantic_query", "{"+revenue+where("customers.region", "is_null")+"}").Notices)

	either := `"filters":[` + kindA + `,"or_group":0},` + paid + `,"or_group":1}]`
	amendModel(c, "orders", `{"segments": [{"name": "either", `+either+`}]}`)
	assert.Equal(t, `[[207]]`, ask(analyst, revenue+","+either))
	assert.Equal(t, `[[107]]`, ask(analyst, revenue+`,"segments":["orders.either"],"filters":[`+paid+`,"or_group":1}]`))

	amendModel(c, "orders", `{"safety": {"require_filters_on": ["status"]}}`)
	for request, message := range map[string]string{
		revenue + "," + either:                                                                           "requires a filter on 'orders.status'",
		revenue + `,"filters":[` + paid + `,"related":"none"}]`:                                          "related needs a to-many join",
		revenue + `,"filters":[{"member":"orders.count","op":"is_null","related":"none"}]`:               "related is for a filter on a dimension",
		revenue + `,"filters":[` + paid + `,"or_group":1},{"member":"net","op":"is_null","or_group":2}]`: "or_group cannot mix",
	} {
		assert.Contains(t, askFails(analyst, request), message, request)
	}
}

func TestSemanticDescribesOnlyReadableMembers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "items", `{"dimensions": [{"name": "state", "expr": "{orders.status}"}, {"name": "day", "expr": "{orders.ship_on}"}]}`)
	amendModel(c, "orders", `{"default_time": "placed"}`)
	c.Admin("REVOKE SELECT ON shop.orders FROM analyst; GRANT SELECT (id, amount, ship_on) ON shop.orders TO analyst")
	described := analyst.OK("describe_semantic_model", args{"name": "orders"}) + analyst.OK("describe_semantic_model", args{"name": "items"}) +
		analyst.OK("list_semantic_models", nil) + askFails(analyst, measures(`"orders.paid_coun"`))
	for _, name := range []string{"orders.revenue", "orders.ship_on", "orders.large", "items.day", "net_per_order"} {
		assert.Contains(t, described, name)
	}
	for _, name := range []string{"status", "placed", "paid_count", "latest", "items.state", "paid_share", `"orders.paid"`} {
		assert.NotContains(t, described, name)
	}
	assert.NotContains(t, askFails(analyst, revenue+`,"segments":["orders.pad"]`), "orders.paid")
}

func TestSemanticModelsOfTheFirstReleaseAnswer(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c := harness.Boot(t, sandbox.Options{})
	c.Admin(harness.CreateRelease + "; CREATE ROLE analyst LOGIN PASSWORD 'sesame';" + semanticShopSQL)
	require.NoError(t, c.WaitServing())
	amendModel(c, "customers", `{"safety": {"required_predicates": ["region = 'east'"]}}`)
	c.Admin("ALTER EXTENSION mcp_endpoint UPDATE")
	assert.Equal(t, `[["a",190]]`, ask(c.As("analyst", "sesame"), measures(`"net"`)+by("items.kind")+where("items.kind", "is_not_null")))
}

func TestApplyTakesIncludesAndKeysOfOtherLayers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.StartAuthoring(t)
	db.Save("products.model", "- {name: products, source: shop.products, dimensions: [{name: price, expr: price, grains: []}]}")
	output := db.Runs("author", 0, "apply", db.Save("shop.yaml", `
semantic:
  include: ["*.model"]
  time_spine: {source: shop.days, column: day}
  models:
    - name: orders
      source: shop.orders
      measures: [{name: dearest, agg: max, expr: "{products.price}"}]
      relationships: [{name: product, kind: many_to_one, target: products, on: this.product_id = products.id}]
      safety: {max_pages: 3}`))
	assert.Equal(t, "NOTICE: shop.yaml:4: time_spine has no effect here\nNOTICE: safety.max_pages: has no effect here\napplied: models 2, metrics 0\n", output)
	assert.Equal(t, `[["64.00"]]`, ask(db.As("author", "sesame"), measures(`"orders.dearest"`)))
}
