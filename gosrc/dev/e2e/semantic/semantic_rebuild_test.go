package semantic

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// rebuild makes shop.next with the given amounts, and swaps it in as dbt does. The old table stays as shop.old.
func rebuild(amount string) string {
	return `CREATE TABLE shop.next AS SELECT id, customer_id, ` + amount + ` AS amount FROM shop.refunds; GRANT SELECT ON shop.next TO analyst;
		ALTER TABLE shop.refunds RENAME TO old; ALTER TABLE shop.next RENAME TO refunds;`
}

const refunded = `"measures":["refunds.total","net"]`

func TestDefinitionsFollowTheName(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "refunds", `{"pre_aggregations": [{"name": "all", "measures": ["total"]}]}`)
	c.Admin("SELECT aidb.annotate_table('shop.refunds', 'Paid back'), aidb.refresh_rollups()")
	total := measures(`"refunds.total"`)
	assert.Equal(t, `all [[22]]`, askRollup(analyst, total))

	c.Admin(rebuild("amount * 2") + "GRANT SELECT ON shop.old TO analyst")
	assert.Equal(t, `table [[44]]`, askRollup(analyst, total))
	assert.Equal(t, "0", c.Value("SELECT count(*) FROM aidb.rollup_rows"))
	assert.Equal(t, "its table has been replaced", c.Value("SELECT problem FROM aidb.rollups"))
	assert.NotContains(t, analyst.DescribeTable("shop.old"), "Paid back")

	for _, step := range []string{"DROP TABLE shop.old", "CREATE TABLE shop.spare AS TABLE shop.refunds; DROP TABLE shop.refunds;" +
		"CREATE VIEW shop.refunds AS TABLE shop.spare; GRANT SELECT ON shop.refunds TO analyst"} {
		c.Admin(step)
		assert.Equal(t, `[[44,193]]`, ask(analyst, refunded), step)
		assert.Contains(t, analyst.DescribeTable("shop.refunds"), "Paid back", step)
	}

	c.Admin("DROP VIEW shop.refunds")
	assert.Contains(t, askFails(analyst, total), "the table of semantic model 'refunds' was dropped")
	c.RestoreCopy()
	c.Set("database", "restored")
	c.AdminIn("restored", "ALTER TABLE shop.spare RENAME TO refunds; GRANT SELECT ON shop.refunds TO analyst")
	assert.Equal(t, `[[44,193]]`, ask(analyst, refunded))
	assert.Contains(t, analyst.DescribeTable("shop.refunds"), "Paid back")
	c.AdminIn("restored", refreshRollups)
	assert.Equal(t, `all [[44]]`, askRollup(analyst, total))
}

func TestAReplySaysThatItsModelHasFollowedARename(t *testing.T) {
	t.Parallel()
	c, analyst := semanticShop(t)
	c.Admin("ALTER TABLE shop.refunds RENAME TO kept")
	reply := analyst.Call("semantic_query", "{"+refunded+"}")
	assert.Contains(t, reply.Text, `[[22,215]]`)
	assert.Contains(t, reply.Notices, "the table of semantic model 'refunds' has been renamed to shop.kept")
}

func TestAColumnOfAnotherTypeIsRightOrRefused(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin("ALTER ROLE analyst SET quote_all_identifiers = on")
	c.Admin(rebuild("amount * 1000000000::bigint") + "DROP TABLE shop.old")
	assert.Equal(t, `[["22000000000"]]`, ask(analyst, measures(`"refunds.total"`)), "a wider integer needs no step")
	assert.Empty(t, c.Admin("SELECT * FROM aidb.check_semantic_models()"))
	c.Admin(rebuild("amount / 1e10"))
	assert.Contains(t, askFails(analyst, measures(`"net"`)), "column 'amount' of semantic model 'refunds' has changed its type")
	amendModel(c, "refunds", `{"measures": [{"name": "total", "agg": "sum", "expr": "round(amount, 1)"}]}`)
	assert.Equal(t, `[["234.8"]]`, ask(analyst, measures(`"net"`)))

	amendModel(c, "items", `{"dimensions": [{"name": "sold", "expr": "{orders.ship_on}"}]}`)
	c.Admin("ALTER TABLE shop.orders ALTER ship_on TYPE timestamptz, ALTER status TYPE varchar(9), ALTER customer_id TYPE float8")
	for column, request := range map[string]string{
		"ship_on":     measures(`"items.count"`) + where("items.sold", "equals", "2025-03-31"),
		"customer_id": revenue + by("customers.region"),
	} {
		assert.Contains(t, askFails(analyst, request), "column '"+column+"' of semantic model 'orders'")
		assert.Contains(t, c.Value("SELECT array_agg(problem) FROM aidb.check_semantic_models()"), `source: column \"`+column)
	}
	assert.Equal(t, `[[107]]`, ask(analyst, revenue+where("orders.status", "equals", "paid")))
}

// In turn the table has a unique index, a key that repeats, and a column of another type. Each has one right answer.
func TestRequestsDuringASwapSeeOneTableOrTheOther(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin("ALTER ROLE analyst SET default_transaction_isolation = 'repeatable read'")
	var running sync.WaitGroup
	var done atomic.Bool
	var calls atomic.Int64
	defer running.Wait()
	defer done.Store(true)
	for range 2 {
		running.Go(func() {
			for ; !done.Load(); calls.Add(1) {
				reply, err := analyst.Try(t.Context(), "semantic_query", "{"+revenue+where("customers.region", "equals", "east")+"}")
				assert.NoError(t, err)
				assert.Regexp(t, `"rows":\[\[(200|30)\]\]|'orders.customer' repeats|'id' of semantic model 'customers' has changed`, reply.Text)
			}
		})
	}
	builder := c.HoldOpen("SELECT")
	for i := 0; calls.Load() < 60; i++ {
		require.NoError(t, builder.Exec(t.Context(), fmt.Sprintf(`CREATE TABLE shop.next (id %s, region text); INSERT INTO shop.next VALUES %s;
			GRANT SELECT ON shop.next TO analyst; ALTER TABLE shop.customers RENAME TO old; ALTER TABLE shop.next RENAME TO customers; DROP TABLE shop.old`,
			[]string{"int PRIMARY KEY", "int", "int UNIQUE", "text"}[i%4],
			[]string{"(1, 'east')", "(1, 'east'), (1, 'east')", "(2, 'east')", "('1', 'east')"}[i%4])).Close())
	}
}

func TestARequestThatWaitsForASwapReadsItsModelsAgain(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	askDuring := func(swap string) string {
		builder, answer := c.HoldOpen("BEGIN;"+swap), make(chan string, 1)
		go func() {
			reply, _ := analyst.Try(t.Context(), "semantic_query", "{"+measures(`"refunds.total"`)+"}")
			answer <- reply.Text
		}()
		c.Await("EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
		require.NoError(t, builder.Exec(t.Context(), "COMMIT").Close())
		return <-answer
	}
	assert.Contains(t, askDuring("ALTER TABLE shop.refunds RENAME TO kept"), `[[22]]`)
	assert.Contains(t, askDuring("ALTER TABLE shop.kept RENAME TO refunds"), `[[22]]`)
	assert.Contains(t, askDuring(rebuild("amount * 2")+"DROP TABLE shop.old"), `[[44]]`)
	assert.Contains(t, askDuring(rebuild("amount * 0.5")+"DROP TABLE shop.old"), "has changed its type")
	amendModel(c, "refunds", `{}`)
	assert.Contains(t, askDuring("CREATE ROLE stranger;"+rebuild("amount")+"ALTER TABLE shop.refunds OWNER TO stranger"), "was dropped")
}

func TestAnApplyThatChangesNothingKeepsRollups(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.StartAuthoring(t)
	file := db.Save("shop.yaml", `- {name: orders, source: shop.orders, measures: [{name: count, agg: count}], pre_aggregations: [{name: all, measures: [count]}]}`)
	db.Runs("author", 0, "apply", file)
	db.Admin("SET ROLE author;" + refreshRollups)
	db.Runs("author", 0, "apply", "--prune", file)
	db.Runs("author", 0, "apply", db.Save("exported.yaml", db.Runs("author", 0, "export")))
	assert.Equal(t, `all [[2000]]`, askRollup(db.As("author", "sesame"), measures(`"orders.count"`)))
}

func TestDefinitionsSurviveADumpWithoutTheirTables(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	const refunds = `CREATE SCHEMA archive; CREATE TABLE archive.refunds AS TABLE shop.refunds;
		GRANT USAGE ON SCHEMA archive TO PUBLIC; GRANT SELECT ON archive.refunds TO analyst;`
	c.Admin(refunds + "SELECT aidb.annotate_table('archive.refunds', 'Paid back')")
	amendModel(c, "refunds", `{"source": "archive.refunds"}`)
	c.Admin("CREATE DATABASE restored OWNER " + c.Value("SELECT datdba::regrole FROM pg_database WHERE datname = 'postgres'"))
	harness.MustRun(t, c.Command("pg_dump", "-Fc", "-f", "dump", "--inserts", "--exclude-schema", "archive", "postgres"))
	harness.MustRun(t, c.Command("pg_restore", "--exit-on-error", "-d", "restored", "dump"))
	c.Set("database", "restored")
	assert.Equal(t, [][]string{{"4", "3"}}, c.AdminIn("restored", "SELECT count(*), count(source) FROM aidb.semantic_models"))
	assert.Equal(t, `[[237]]`, ask(analyst, revenue))

	c.AdminIn("restored", "ALTER TABLE shop.orders RENAME TO sales;"+refunds)
	assert.Equal(t, `[[22,215]]`, ask(analyst, refunded))
	assert.Contains(t, analyst.DescribeTable("archive.refunds"), "Paid back")
}

func TestAStandbyFollowsTheName(t *testing.T) {
	t.Parallel()
	primary, _ := semanticShop(t)
	replica, err := primary.NewStandby()
	require.NoError(t, err)
	standby := harness.Adopt(t, replica)
	standby.EndpointPID()
	primary.Admin(rebuild("amount * 2") + "DROP TABLE shop.old; CREATE TABLE shop.done ()")
	standby.Await("to_regclass('shop.done') IS NOT NULL")
	analyst := standby.As("analyst", "sesame")
	assert.Equal(t, `[[44,193]]`, ask(analyst, refunded))
	primary.Admin(rebuild("amount * 0.5") + "DROP TABLE shop.done")
	standby.Await("to_regclass('shop.done') IS NULL")
	assert.Contains(t, askFails(analyst, refunded), "column 'amount' of semantic model 'refunds' has changed its type")
}

func TestAStrangerWhoTakesTheNameGetsNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE ROLE builder; CREATE ROLE stranger LOGIN PASSWORD 'sesame'; GRANT CREATE ON SCHEMA shop TO builder, stranger;
		ALTER TABLE shop.refunds OWNER TO builder; SELECT aidb.annotate_table('shop.refunds', 'Paid back')`)
	amendModel(c, "refunds", `{"pre_aggregations": [{"name": "all", "measures": ["total"]}]}`)
	c.Admin(refreshRollups)
	c.Admin(`ALTER TABLE shop.refunds RENAME TO kept; SET ROLE stranger;
		CREATE FUNCTION shop.trap() RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE 'run by %', current_user; END$$;
		CREATE VIEW shop.refunds AS SELECT 1 AS id, 1 AS customer_id, shop.trap() AS amount; GRANT SELECT ON shop.refunds TO PUBLIC`)
	c.RestoreCopy()
	for _, database := range []string{"postgres", "restored"} {
		assert.Equal(t, [][]string{{"0", "0", "0", "0"}}, c.AdminIn(database, `SET ROLE stranger; SELECT (SELECT count(*) FROM aidb.table_notes),
			(SELECT count(*) FROM aidb.semantic_models), (SELECT count(members) FROM aidb.compiled_models), (SELECT count(*) FROM aidb.rollup_rows)`))
		assert.Equal(t, [][]string{{"source: shop.refunds has a new owner, stranger. Define the model again if you trust that role"}},
			c.AdminIn(database, "SELECT problem FROM aidb.check_semantic_models() WHERE model = 'refunds'"))
	}
	assert.Contains(t, askFails(analyst, measures(`"refunds.total"`)), "semantic model 'refunds'")

	// Owning the schema counts only for the role that owned it then.
	c.Admin(`CREATE SCHEMA gone; CREATE TABLE gone.t (); SELECT aidb.annotate_table('gone.t', 'Secret'); DROP SCHEMA gone CASCADE;
		GRANT CREATE ON DATABASE postgres TO stranger; SET ROLE stranger; CREATE SCHEMA gone; CREATE TABLE gone.t ()`)
	assert.Equal(t, "0", c.Value("SET ROLE stranger; SELECT count(*) FROM aidb.table_notes"))

	// The old owner's table counts, with its own grants and row security.
	c.Admin(`DROP VIEW shop.refunds; SET ROLE builder; CREATE TABLE shop.refunds AS TABLE shop.kept`)
	assert.Contains(t, askFails(analyst, measures(`"refunds.total"`)), "permission denied")
	c.Admin(`GRANT SELECT ON shop.refunds TO analyst; ALTER TABLE shop.refunds ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON shop.refunds USING (amount < 9)`)
	assert.Equal(t, `table [[13]]`, askRollup(analyst, measures(`"refunds.total"`)))
}

func TestRollupsWithoutRefreshAreDueAfterAnHour(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "refunds", `{"pre_aggregations": [{"name": "hourly", "measures": ["total"]}]}`)
	amendModel(c, "orders", `{"pre_aggregations": [{"name": "once", "measures": ["revenue"], "refresh": "never"}]}`)
	c.Admin(refreshRollups + "; TRUNCATE shop.orders, shop.refunds")
	age := func(by string) { c.Admin("UPDATE aidb.rollup_builds SET as_of = now() - interval '" + by + "'") }
	age("59 min")
	assert.Equal(t, `hourly [[22]]`, askRollup(analyst, measures(`"refunds.total"`)))
	age("61 min")
	assert.Equal(t, `table [[null]]`, askRollup(analyst, measures(`"refunds.total"`)))
	age("10 years")
	assert.Equal(t, `once [[237]]`, askRollup(analyst, revenue))
	assert.Equal(t, [][]string{{"hourly", "1"}}, c.Admin(refreshRollups))
}
