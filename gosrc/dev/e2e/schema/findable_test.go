package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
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
			"measures": [{"name": "total", "agg": "sum", "sql": "amount"}]}');
		SELECT aidb.create_metric('{"name": "doubled", "description": "Twice the takings", "expr": "{sales.total} * 2"}');
		SELECT aidb.define_note('{"relation": "public.sales", "wiki": "From the tills", "examples": ["SELECT 1 AS weekly"],
			"columns": {"id": "Printed on receipts", "amount": "In cents"}}')`)
	search := func(caller *harness.Agent, query string) string { return caller.OK("search_tables", args{"query": query}) }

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
