package schema

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestFunctionsMetricsAndNotesAreFound(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader, partial, unoffered := db.Agent("reader"), db.Agent("partial"), db.AgentWith("unoffered", "tools", "schema")
	db.Admin(`CREATE FUNCTION net_price(gross numeric, rate numeric DEFAULT 0.2) RETURNS numeric RETURN gross / (1 + rate);
		COMMENT ON FUNCTION net_price IS 'Price before tax';
		CREATE FUNCTION revoked_net_price() RETURNS int RETURN 1; REVOKE EXECUTE ON FUNCTION revoked_net_price FROM PUBLIC;
		CREATE SCHEMA vault; CREATE FUNCTION vault.net_price() RETURNS int RETURN 1; CREATE EXTENSION pg_trgm;
		CREATE FUNCTION net_price_changed() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE TABLE sales (id int PRIMARY KEY, amount int); COMMENT ON COLUMN sales.id IS 'Counts up.';
		GRANT SELECT ON sales TO reader, unoffered; GRANT SELECT (id) ON sales TO partial`)
	db.Admin(`SELECT aidb.create_semantic_model('{"name": "sales", "source": "public.sales", "primary_key": ["id"],
			"measures": [{"name": "total", "agg": "sum", "expr": "amount"}]}');
		SELECT aidb.create_metric('{"name": "doubled", "description": "Twice the takings", "kind": {"derived": {"expr": "{sales.total} * 2"}}}');
		SELECT aidb.define_note('{"relation": "public.sales", "wiki": "From the tills", "examples": ["SELECT 1 AS weekly"],
			"columns": {"id": "Printed on receipts", "amount": "In cents"}}')`)
	search := func(caller *harness.Agent, query string) string {
		return caller.OK("search_tables", args{"query": query})
	}

	const signature = "public.net_price(gross numeric, rate numeric DEFAULT 0.2) RETURNS numeric"
	for _, query := range []string{"net price", "Taxes", "prices for shoppers"} {
		assert.JSONEq(t, `[{"signature":"`+signature+`","comment":"Price before tax"}]`, harness.ReplyMember(t, search(reader, query), "functions"), query)
	}
	assert.Equal(t, `["`+signature+`"]`, harness.ReplyMember(t, reader.OK("get_schema", nil), "functions"))
	assert.JSONEq(t, `[{"name":"doubled","description":"Twice the takings"}]`, harness.ReplyMember(t, search(reader, "takings"), "metrics"))
	for _, query := range []string{"till", "weekly", "cents"} {
		assert.Equal(t, []string{"public.sales"}, searchTables(reader, query), query)
	}
	assert.Equal(t, []string{"Counts up. Printed on receipts", "In cents"}, harness.Pluck(t, reader.DescribeTable("sales"), "columns", "comment"))
	assert.Contains(t, reader.OK("get_schema", args{"compact": false}), "amount integer /* In cents */")
	assert.Equal(t, []string{"Counts up. Printed on receipts"}, harness.Pluck(t, reader.OK("list_columns", args{"name": "RECEIPT"}), "columns", "description"))
	assert.Contains(t, search(reader, "cents"), `"first_matching_columns":["amount"]`)
	assert.NotContains(t, partial.OK("list_columns", nil)+partial.OK("list_columns", args{"name": "cents"}), "amount")

	for _, nothing := range []string{search(reader, "similarity"), search(unoffered, "price takings"), search(partial, "cents takings")} {
		assert.Contains(t, nothing, "No word matches")
	}
	assert.NotContains(t, unoffered.OK("get_schema", nil), "net_price")
	assert.NotContains(t, partial.SQL("TABLE aidb.table_notes"), "cents")

	db.Admin(`SELECT aidb.define_note('{"relation": "public.sales", "columns": {"amount": "Gross"}}')`)
	assert.Contains(t, reader.DescribeTable("sales"), `"comment":"Gross"`)
	db.Admin(`SELECT aidb.define_note('{"relation": "public.sales"}')`)
	assert.Equal(t, "0", db.Value("SELECT count(*) FROM aidb.note_definitions"))
}

func TestChildrenInAnExtensionsSchemaAreNotListed(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE EXTENSION tablefunc; CREATE SCHEMA _timescaledb_internal; ALTER EXTENSION tablefunc ADD SCHEMA _timescaledb_internal;
		CREATE TABLE readings (at timestamptz, value float8); GRANT pg_read_all_data TO reader;
		DO $$BEGIN FOR n IN 1..400 LOOP EXECUTE format('CREATE TABLE _timescaledb_internal._hyper_1_%s_chunk () INHERITS (readings)', n); END LOOP; END$$`)
	assert.Equal(t, []string{"public.readings"}, harness.Pluck(t, reader.OK("list_tables", nil), "tables", "name"))
	assert.NotContains(t, reader.OK("get_schema", nil)+reader.OK("list_sources", nil), "timescaledb")
}

func TestAReplyWithoutTablesSaysWhy(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	assert.NotContains(t, reader.OK("get_schema", nil), "hint")
	db.Admin("CREATE SCHEMA closed; CREATE TABLE closed.secret (); GRANT SELECT ON closed.secret TO reader; CREATE TABLE secret (); CREATE SCHEMA bare")
	for tool, arguments := range map[string]args{"get_schema": nil, "list_tables": nil, "list_columns": nil, "search_tables": {"query": "orders"}} {
		reply := reader.OK(tool, arguments)
		assert.Contains(t, reply, "Your role lacks USAGE on schema closed, and has no grant on any table in schema public.", tool)
		assert.NotContains(t, reply, "secret")
	}
}

// Each mistake is mended with nothing but what its error says.
func TestAnErrorHoldsTheCorrectedStatement(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE SCHEMA extensions; CREATE EXTENSION ltree SCHEMA extensions; CREATE EXTENSION pg_trgm SCHEMA extensions;
		CREATE SCHEMA vault; CREATE EXTENSION hstore SCHEMA vault; CREATE FUNCTION vault.net_prices() RETURNS int RETURN 1;
		CREATE FUNCTION net_price(gross numeric) RETURNS numeric RETURN gross;
		CREATE TABLE people (id int PRIMARY KEY, "Name" varchar(9), pay int); CREATE TABLE secret (id int PRIMARY KEY);
		CREATE DOMAIN branch AS extensions.ltree; CREATE TABLE items (path extensions.ltree, twig branch, owner int REFERENCES people, code int REFERENCES secret, tags vault.hstore);
		GRANT USAGE ON SCHEMA extensions TO reader; GRANT SELECT ON items TO reader; GRANT SELECT (id, "Name"), UPDATE (pay) ON people TO reader`)

	for _, c := range []struct{ sql, hint, mended string }{
		{"SELECT netprice(1)", `nearest names are ([\w.]+)\(gross numeric\)`, "SELECT %s(1)"},
		{"SELECT llength('a')", `nearest names are .*\b(length)\b`, "SELECT %s('a')"},
		{"SELECT similarity('a', 'b')", `call ([\w.]+)\(text, text\)`, "SELECT %s('a', 'b')"},
		{"SELECT FROM items WHERE path = 'shop.tools'", `HINT: The .* Write (OPERATOR\(extensions.=\))`, "SELECT FROM items WHERE path %s 'shop.tools'"},
		{"SELECT FROM items WHERE twig = 'shop'", `Write (\S+) for =`, "SELECT FROM items WHERE twig %s 'shop'"},
		{"SELECT FROM items WHERE path IN ('a', 'b')", `Write (\S+) for =.* as = ANY \('\{a,b\}'\)`, "SELECT FROM items WHERE path %s ANY ('{a,b}')"},
		{"SELECT 'a'::ltree", `nearest names are ([\w.]+),`, "SELECT 'a'::%s"},
		{"WITH p AS (SELECT pay FROM people) TABLE p", `these: (id)`, "WITH p AS (SELECT %s FROM people) TABLE p"},
		{`SELECT "a.B", count(*) FROM (SELECT 1 AS "a.B") "T"`, `Add (\S+) to GROUP BY`, `SELECT "a.B", count(*) FROM (SELECT 1 AS "a.B") "T" GROUP BY %s`},
		{`SELECT "Name" % 'Ann' FROM people`, `Write (\S+) for %`, `SELECT "Name" %s 'Ann' FROM people`},
		{"SELECT * FROM people", `these: (id, "Name")\.`, "SELECT %s FROM people"},
		{`SELECT p."Name", count(*) FROM people p`, `Add (\S+) to GROUP BY`, `SELECT p."Name", count(*) FROM people p GROUP BY %s`},
		{`SELECT people."Name" FROM items i`, `FROM: (JOIN public.people ON people.id = i.owner)\.`, `SELECT people."Name" FROM items i %s`},
		{"SELECT items.path FROM people", `FROM: (JOIN .*)\.`, "SELECT items.path FROM people %s"},
		{"SELECT items.path", `Add (\S+) to FROM`, "SELECT items.path FROM %s"},
		{"SELECT it.path FROM items i", `go by (\w+)\.`, "SELECT %s.path FROM items i"},
	} {
		for _, failure := range sqlErrors(reader, c.sql) {
			assert.Regexp(t, c.hint, failure)
			assert.NotContains(t, failure, "vault")
		}
		if found := regexp.MustCompile(c.hint).FindStringSubmatch(reader.SQLFails(c.sql)); found != nil {
			reader.SQL(fmt.Sprintf(c.mended, found[1]))
		}
	}
	assert.Contains(t, reader.SQLFails(`SELECT *, count(*) FROM people GROUP BY "Name", id + 1`), "HINT: In place of *, name the columns")
	assert.NotContains(t, reader.SQLFails("SELECT 'a'::hstore"), "vault")
	db.Admin("GRANT UPDATE, DELETE ON items TO reader")
	for _, write := range []string{"UPDATE items SET code = NULL", "DELETE FROM items i"} {
		found := regexp.MustCompile(`Before WHERE, add (.*)\. In WHERE, also require (.*)\.`).FindStringSubmatch(reader.SQLFails(write + " WHERE people.id = 1"))
		require.NotNil(t, found, write)
		reader.SQL(write + " " + found[1] + " WHERE people.id = 1 AND " + found[2])
	}
	assert.NotContains(t, reader.SQLFails("SELECT secret.id FROM items"), "public.secret")
	for _, sql := range []string{"SELECT tags -> 'a' FROM items", "SELECT FROM people WHERE id = \"Name\""} {
		assert.NotContains(t, reader.SQLFails(sql), "OPERATOR")
	}
	assert.Regexp(t, `(?s)statement 2: .*Split that entry`, reader.Fails("execute_transaction", harness.Statements("SELECT 1", "SELECT 2; SELECT 3")))
}

func TestTopQueriesAsksOnlyForTheStepThatIsMissing(t *testing.T) {
	t.Parallel()
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"shared_preload_libraries": "mcp_endpoint, pg_stat_statements"}})
	assert.Contains(t, db.Agent("reader").Fails("top_queries", nil), "HINT: A superuser can run CREATE EXTENSION pg_stat_statements.")
}
