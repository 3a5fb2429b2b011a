package semantic

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestSemanticQueriesTestUnprovenKeys(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	const repeats, right = "the key of relationship 'orders.customer' repeats", `[["east",200],[null,37]]`
	byRegion := revenue + by("customers.region")
	explained := "{" + byRegion + `,"explain":true}`
	assert.NotContains(t, analyst.OK("semantic_query", explained), "repeats", "an index proves the key")

	c.Admin("ALTER TABLE shop.customers DROP CONSTRAINT customers_pkey, ALTER id DROP NOT NULL")
	assert.Contains(t, analyst.OK("semantic_query", explained), "repeats")
	assert.Equal(t, right, ask(analyst, byRegion))
	c.Admin("INSERT INTO shop.customers VALUES (3, 'west'), (NULL, 'a'), (NULL, 'a')")
	assert.Equal(t, right, ask(analyst, byRegion), "no order has these keys")

	c.Admin("INSERT INTO shop.customers VALUES (1, 'south')")
	assert.Contains(t, askFails(analyst, byRegion), repeats)
	assert.Contains(t, askFails(analyst, byRegion+where("orders.revenue", "gt", "1000")), repeats, "also if no row is left")
	assert.Contains(t, askFails(analyst, revenue+where("customers.region", "in", "east", "south")), repeats)
	assert.Equal(t, `[[200]]`, ask(analyst, revenue+where("customers.region", "equals", "east")))
	assert.Equal(t, `[[null,37]]`, ask(analyst, byRegion+where("orders.large", "equals", "false")))

	for _, index := range []string{"(id) WHERE region = 'east'", "(id, number)"} {
		c.Admin("ALTER TABLE shop.customers ADD number serial; CREATE UNIQUE INDEX partly ON shop.customers " + index)
		assert.Contains(t, askFails(analyst, byRegion), repeats, index)
		c.Admin("DROP INDEX shop.partly; ALTER TABLE shop.customers DROP number")
	}

	c.Admin("ALTER TABLE shop.customers ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON shop.customers USING (region IS DISTINCT FROM 'south')")
	assert.Equal(t, right, ask(analyst, byRegion), "a hidden row repeats nothing")

	t.Run("a join on a range", func(t *testing.T) {
		c.Admin(draftedSQL("rates", "since date, until date, name text", "('2025-03-01', '2025-04-01', 'old'), ('2025-04-01', '2026-01-01', 'new')"))
		amendModel(c, "rates", `{"relationships": [{"name": "orders", "kind": "one_to_many", "target": "orders",
			"on": "orders.ship_on >= this.since AND orders.ship_on < this.until"}]}`)
		assert.Equal(t, `[["new",7],["old",230]]`, ask(analyst.In(t), revenue+by("rates.name")))
		c.Admin("UPDATE rates SET since = '2025-03-31' WHERE name = 'new'")
		assert.Contains(t, askFails(analyst.In(t), revenue+by("rates.name")), "the key of relationship 'rates.orders' repeats")
	})

	t.Run("keys of other types", func(t *testing.T) {
		c.Admin(draftedSQL("states", "name text, day date, size numeric, code bit(2)", "('paid', '2025-03-01', 100, '01'), ('void', '2025-04-01', 30, '10')"))
		join := func(on string) {
			amendModel(c, "states", `{"relationships": [{"name": "orders", "kind": "one_to_many", "target": "orders", "on": "`+on+`"}]}`)
		}
		conditions := map[string]string{
			"this.name = orders.status":                                `[["paid",107],["void",100],[null,30]]`,
			"this.name = orders.status AND orders.ship_on = this.day":  `[["paid",100],[null,137]]`,
			"this.size = orders.amount":                                `[["paid",200],["void",30],[null,7]]`,
			"this.code = orders.id::bit(2)":                            `[["paid",100],["void",100],[null,37]]`,
			"this.name = orders.status OR this.size = orders.id + 100": `[["paid",107],["void",100],[null,30]]`,
		}
		for on, rows := range conditions {
			join(on)
			assert.Equal(t, rows, ask(analyst.In(t), revenue+by("states.name")), on)
		}
		c.Admin("INSERT INTO states VALUES ('paid', '2025-03-01', 100.00, '01')")
		for on := range conditions {
			join(on)
			assert.Contains(t, askFails(analyst.In(t), revenue+by("states.name")), "repeats", on)
		}
	})

	t.Run("a primary key", func(t *testing.T) {
		amendModel(c, "orders", `{"primary_key": ["customer_id"]}`)
		assert.Contains(t, askFails(analyst.In(t), revenue+by("items.kind")), "the primary_key (customer_id) of semantic model 'orders' repeats")
		assert.Equal(t, `[["a",100],[null,7]]`, ask(analyst.In(t), revenue+by("items.kind")+where("orders.status", "equals", "paid")))
	})
}
