package semantic

import (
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
	assert.Equal(t, `[[44,193]]`, ask(standby.As("analyst", "sesame"), refunded))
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
