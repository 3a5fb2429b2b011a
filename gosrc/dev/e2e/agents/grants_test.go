package agents

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// ownerPrefix makes a script run as whoever administers the database in this pass.
func ownerPrefix() string { return when(harness.Serving(), "SET ROLE keeper;") }

func asOwner(c *harness.Cluster, sql string) [][]string {
	c.T.Helper()
	return c.Admin(ownerPrefix() + sql)
}

// warningsOf returns what psql prints of a script of the owner's.
func warningsOf(c *harness.Cluster, sql string) string {
	c.T.Helper()
	code, output := harness.Finish(c.T, c.Command("psql", "-Xqc", ownerPrefix()+sql, "postgres"))
	require.Zero(c.T, code, output)
	return output
}

const tenants = `CREATE SCHEMA shop;
	CREATE TABLE shop.orders (tenant name, year int) PARTITION BY LIST (year);
	CREATE TABLE shop.orders_25 PARTITION OF shop.orders FOR VALUES IN (2025);
	ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON shop.orders USING (tenant = session_user);
	CREATE VIEW shop.all_orders AS TABLE shop.orders; CREATE VIEW shop.my_orders WITH (security_invoker) AS TABLE shop.orders;
	INSERT INTO shop.orders VALUES ('clerk', 2025), ('rival', 2025);`

func TestNoPartitionOrViewLeadsRoundRowSecurity(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin("CREATE EXTENSION tablefunc")
	asOwner(db, tenants+`CREATE MATERIALIZED VIEW shop.pivoted AS SELECT * FROM crosstab('SELECT tenant, 1, year FROM shop.orders') AS (tenant name, year int);
		CREATE FUNCTION shop.everyone() RETURNS SETOF name LANGUAGE sql STABLE AS 'SELECT tenant FROM shop.orders';
		CREATE MATERIALIZED VIEW shop.kept AS SELECT shop.everyone(); CREATE VIEW shop.live AS SELECT shop.everyone();
		CREATE FUNCTION shop.tracked() RETURNS SETOF name STABLE BEGIN ATOMIC SELECT tenant FROM shop.orders; END;
		CREATE MATERIALIZED VIEW shop.kept_too AS SELECT shop.tracked()`)
	clerk := createAgent(db, "'clerk', write => '{shop}'")
	asOwner(db, "CREATE TABLE shop.orders_26 PARTITION OF shop.orders FOR VALUES IN (2026); CREATE TABLE shop.later (n int)")

	for _, closed := range []string{"orders_25", "orders_26", "all_orders", "later"} {
		assert.Contains(t, clerk.SQLFails("TABLE shop."+closed), "permission denied")
		assert.Contains(t, clerk.SQLFails("DELETE FROM shop."+closed), "permission denied")
	}
	for _, kept := range []string{"kept", "kept_too", "pivoted"} {
		assert.Contains(t, clerk.SQLFails("TABLE shop."+kept), "permission denied")
	}
	clerk.SQL("INSERT INTO shop.orders VALUES ('clerk', 2026)")
	for _, open := range []string{"orders", "my_orders", "live"} {
		assert.Equal(t, `[{"count":2}]`, clerk.SQL("SELECT count(*) FROM shop."+open))
	}

	warnings := warningsOf(db, "SELECT aidb.grant_agent('clerk', write => '{shop}')")
	assert.Equal(t, 1, strings.Count(warnings, "WARNING"), warnings)
	assert.Contains(t, warnings, "shop.orders_25, shop.orders_26 (a partition")
	assert.Contains(t, warnings, "shop.all_orders, shop.kept_too (it would get round row security)")
	assert.Contains(t, warnings, "shop.kept, shop.pivoted (it shows what a function reads")
	clerk.SQL("DELETE FROM shop.later")

	assert.Contains(t, adminFails(db, "SELECT aidb.create_agent('eager', read => '{shop}', later_tables => true)"), "which has row security")
	assert.Empty(t, db.Admin("TABLE pg_default_acl"))
}

func TestNoBuiltInThatRunsAQueryLeadsRoundRowSecurity(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	asOwner(db, tenants+`CREATE VIEW shop.words AS SELECT word FROM ts_stat('SELECT to_tsvector(tenant) FROM shop.orders');
		CREATE MATERIALIZED VIEW shop.kept_words AS TABLE shop.words;
		CREATE MATERIALIZED VIEW shop.feed AS SELECT query_to_xml('TABLE shop.orders', true, true, '');
		CREATE FUNCTION shop.tracked() RETURNS xml RETURN query_to_xml('TABLE shop.orders', true, true, '');
		CREATE MATERIALIZED VIEW shop.feed_too AS SELECT shop.tracked()`)
	clerk := createAgent(db, "'clerk', read => '{shop}', tools => 'execute_sql'")
	assert.Equal(t, `[{"word":"clerk"}]`, clerk.SQL("TABLE shop.words"))
	for _, closed := range []string{"kept_words", "feed", "feed_too"} {
		assert.Contains(t, clerk.SQLFails("TABLE shop."+closed), "permission denied")
	}
}

func TestNoRuleOrCascadeLeadsRoundRowSecurity(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	asOwner(db, tenants+`CREATE TABLE shop.regions (id int PRIMARY KEY); INSERT INTO shop.regions VALUES (1);
		CREATE TABLE shop.tenants (name name PRIMARY KEY, region int DEFAULT 1 REFERENCES shop.regions ON DELETE CASCADE);
		INSERT INTO shop.tenants VALUES ('clerk'), ('rival'); CREATE VIEW shop.names AS SELECT name FROM shop.tenants;
		CREATE VIEW shop.counted AS SELECT count(*) FROM shop.tenants;
		CREATE TABLE shop.years (year int PRIMARY KEY); INSERT INTO shop.years VALUES (2025), (2026);
		ALTER TABLE shop.orders ADD FOREIGN KEY (tenant) REFERENCES shop.tenants ON DELETE CASCADE, ADD FOREIGN KEY (year) REFERENCES shop.years, ADD UNIQUE (tenant, year);
		CREATE TABLE shop.lines (tenant name, year int, FOREIGN KEY (tenant, year) REFERENCES shop.orders (tenant, year) ON DELETE CASCADE);
		ALTER TABLE shop.lines ENABLE ROW LEVEL SECURITY;
		CREATE RULE by_year AS ON DELETE TO shop.my_orders DO INSTEAD DELETE FROM shop.orders WHERE year = OLD.year`)
	clerk := createAgent(db, "'clerk', write => '{shop}'")

	for _, closed := range []string{"regions", "tenants", "names", "my_orders"} {
		clerk.SQL("TABLE shop." + closed)
		assert.Contains(t, clerk.SQLFails("DELETE FROM shop."+closed), "permission denied")
	}
	for _, open := range []string{
		"INSERT INTO shop.tenants VALUES ('new')", "UPDATE shop.tenants SET region = NULL", "UPDATE shop.my_orders SET year = year",
		"DELETE FROM shop.years WHERE year = 2026", "DELETE FROM shop.orders",
	} {
		clerk.SQL(open)
	}
	assert.Equal(t, "rival", db.Value("SELECT tenant FROM shop.orders"))
	assert.Contains(t, warningsOf(db, "SELECT aidb.grant_agent('clerk', write => '{shop}')"),
		"shop.my_orders, shop.names, shop.regions, shop.tenants (only DELETE, which a rule or foreign key would take round row security)")
	assert.NotContains(t, warningsOf(db, "SELECT aidb.create_agent('reader', read => '{shop}')"), "DELETE")

	assert.Empty(t, db.Admin("SELECT aidb.check_agents()"))
	db.Admin("GRANT DELETE ON shop.regions TO clerk")
	assert.Contains(t, db.Value("SELECT problem FROM aidb.check_agents()"), "DELETE on shop.regions")

	asOwner(db, `ALTER TABLE shop.orders ADD FOREIGN KEY (tenant) REFERENCES shop.tenants ON UPDATE CASCADE, ADD FOREIGN KEY (year) REFERENCES shop.years ON UPDATE CASCADE;
		SELECT aidb.grant_agent('clerk', write => '{shop}')`)
	assert.Contains(t, clerk.SQLFails("UPDATE shop.tenants SET name = 'taken' WHERE name = 'rival'"), "permission denied")
	clerk.SQL("UPDATE shop.years SET year = year")
}

func TestHiddenColumnsAndTablesStayHidden(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	asOwner(db, `CREATE SCHEMA shop; CREATE TABLE shop.api_keys (key text);
		CREATE TABLE shop.customers (id serial, "E-mail" text, folded text GENERATED ALWAYS AS (lower("E-mail")) STORED, city text);
		CREATE VIEW shop.cities AS SELECT city FROM shop.customers; CREATE VIEW shop.filtered AS SELECT id FROM shop.customers WHERE folded ~ 'a';
		CREATE VIEW shop.joined AS SELECT id, pair::text FROM (shop.customers CROSS JOIN (SELECT 1 AS one) AS other) AS pair`)
	const rules = `write => '{shop}', hide => ARRAY['shop.customers."E-mail"', 'shop.api_keys']`
	clerk := createAgent(db, "'clerk', "+rules)

	clerk.SQL("INSERT INTO shop.customers (city) VALUES ('Oslo'); ")
	clerk.SQL("UPDATE shop.customers SET city = 'Bern'")
	assert.Equal(t, `[{"city":"Bern"}]`, clerk.SQL("TABLE shop.cities"))
	for _, statement := range []string{
		`SELECT "E-mail" FROM shop.customers`, `UPDATE shop.customers SET "E-mail" = ''`, "SELECT folded FROM shop.customers",
		"TABLE shop.api_keys", "DELETE FROM shop.api_keys", "TABLE shop.filtered", "TABLE shop.joined",
	} {
		assert.Contains(t, clerk.SQLFails(statement), "permission denied", statement)
	}
	assert.NotContains(t, clerk.OK("describe_table", args{"table": "shop.customers"}), "E-mail")

	const rights = "SELECT relname, relacl, array_agg(attacl::text ORDER BY attnum) FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE relnamespace = 'shop'::regnamespace GROUP BY oid, 1, 2 ORDER BY 1"
	before := db.Admin(rights)
	db.Admin("SELECT aidb.grant_agent('clerk', " + rules + ")")
	assert.Equal(t, before, db.Admin(rights))

	db.Admin("SELECT aidb.grant_agent('clerk', read => '{shop}', hide => '{shop.customers.city}')")
	clerk.SQL(`SELECT "E-mail" FROM shop.customers`)
	for _, statement := range []string{"SELECT city FROM shop.customers", "DELETE FROM shop.customers", "SELECT nextval('shop.customers_id_seq')"} {
		assert.Contains(t, clerk.SQLFails(statement), "permission denied", statement)
	}

	asOwner(db, "GRANT SELECT ON shop.api_keys TO PUBLIC")
	assert.Contains(t, adminFails(db, "SELECT aidb.create_agent('other', "+rules+")"), "cannot hide shop.api_keys from")
	for _, unknown := range []string{"shop", "customers.city", "shop.customers.email", "shop.customers.city.x", "shop.customers.ctid", "NULL"} {
		assert.Contains(t, adminFails(db, "SELECT aidb.create_agent('other', hide => '{"+unknown+"}')"), "does not exist", unknown)
	}
}

func TestLaterTablesAndDDLAreGivenOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	asOwner(db, "CREATE SCHEMA shop")
	clerk := createAgent(db, "'clerk', write => '{shop}', later_tables => true")
	developer := createAgent(db, "'developer', read => '{public}', write => '{shop}', ddl => true")
	asOwner(db, "CREATE TABLE shop.first (id serial)")

	clerk.SQL("INSERT INTO shop.first DEFAULT VALUES")
	assert.Contains(t, developer.SQLFails("TABLE shop.first"), "permission denied")
	developer.SQL("CREATE TABLE shop.own (n int)")
	assert.Contains(t, developer.SQLFails("CREATE TABLE public.own (n int)"), "permission denied")
	clerk.SQLFails("CREATE TABLE shop.more (n int)")

	db.Admin("SELECT aidb.grant_agent(name, read => '{shop}') FROM unnest('{clerk, developer}'::text[]) AS name")
	assert.Empty(t, db.Admin("TABLE pg_default_acl"))
	developer.SQL("INSERT INTO shop.own SELECT id FROM shop.first")

	asOwner(db, "CREATE TABLE shop.visits (email text, day date) PARTITION BY RANGE (day)")
	assert.Contains(t, adminFails(db, "SELECT aidb.grant_agent('clerk', '{shop}', hide => '{shop.visits.email}', later_tables => true)"), "a later partition would show")
	db.Admin("SELECT aidb.grant_agent('clerk', '{shop}', hide => '{shop.first}', later_tables => true)")
}

func TestAnOwnerSkipsWhatIsNotItsToGrant(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	db.Admin(`CREATE EXTENSION pg_stat_statements; CREATE TABLE providers (n int); CREATE SCHEMA closed CREATE TABLE t (n int);
		SET ROLE keeper; CREATE TABLE mine (n int)`)
	warnings := warningsOf(db, "SET ROLE keeper; SELECT aidb.create_agent('analyst', read => '{public, closed}', later_tables => true)")
	assert.Equal(t, 1, strings.Count(warnings, "WARNING"), warnings)
	for _, skipped := range []string{"public.pg_stat_statements_info (an extension owns it)", "public.providers (you may not grant it)", "closed.t ("} {
		assert.Contains(t, warnings, skipped)
	}
	assert.Equal(t, "t", db.Value("SELECT has_table_privilege('analyst', 'mine', 'SELECT')"))
}

func TestCheckAgentsNamesEachOtherWay(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	asOwner(db, tenants)
	createAgent(db, "'clerk', write => '{shop}'")
	for _, way := range [][3]string{
		{"GRANT DELETE ON shop.orders_25 TO clerk", "shop.orders_25, which gets round row security", "REVOKE ALL ON shop.orders_25 FROM clerk"},
		{"GRANT SELECT (year) ON shop.all_orders TO PUBLIC", "shop.all_orders, which gets round", "ALTER VIEW shop.all_orders SET (security_invoker)"},
		{"GRANT TRUNCATE ON shop.orders TO aidb_users", "may truncate shop.orders", "REVOKE TRUNCATE ON shop.orders FROM aidb_users"},
		{"CREATE POLICY lax ON shop.orders USING (tenant = current_setting('app.tenant'))", "policy lax on shop.orders trusts current_setting", "DROP POLICY lax ON shop.orders"},
		{
			"CREATE FUNCTION uid() RETURNS name LANGUAGE sql AS $$SELECT current_setting('app.tenant')$$; CREATE POLICY lax ON shop.orders USING (tenant = uid())",
			"trusts current_setting", "ALTER POLICY lax ON shop.orders TO pg_monitor",
		},
		{"CREATE FUNCTION f() RETURNS int SECURITY DEFINER RETURN 1", "public.f(), which is SECURITY DEFINER", "REVOKE EXECUTE ON FUNCTION f FROM PUBLIC"},
		{"CREATE EXTENSION dblink", "dblink", "DROP EXTENSION dblink"},
		{"GRANT pg_signal_backend TO clerk", "become role pg_signal_backend", "REVOKE pg_signal_backend FROM clerk"},
		{"ALTER ROLE clerk BYPASSRLS", "BYPASSRLS", "ALTER ROLE clerk NOBYPASSRLS"},
		{"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO clerk", "later partitions", "ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM clerk"},
	} {
		db.Admin(way[0])
		found := db.Admin("SELECT role, problem, remedy FROM aidb.check_agents()")
		require.Len(t, found, 1, way[0])
		assert.Equal(t, "clerk", found[0][0])
		assert.Contains(t, found[0][1], way[1])
		assert.NotEmpty(t, found[0][2])
		db.Admin(way[2])
	}
	assert.Empty(t, db.Admin("SELECT aidb.check_agents()"))
}

func TestAReaderIsOfferedOnlyTheCatalogsToolsThatRead(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	createTools(db, "find_order", "close_shop")
	reader := createAgent(db, "'reader'")
	reader.OK("close_shop", nil)
	db.Admin("SELECT aidb.create_sql_tool('close_shop', '', 'SELECT 1', read_only => false, replace => true)")

	assert.Contains(t, reader.ToolNames(), "find_order")
	assert.NotContains(t, reader.ToolNames(), "close_shop")
	reader.OK("find_order", nil)
	assert.Contains(t, reader.Fails("close_shop", nil), "not available to role")
	createAgent(db, "'writer', write => '{public}'").OK("close_shop", nil)
}
