package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const storeSchema = `
	CREATE SCHEMA store;
	COMMENT ON SCHEMA store IS 'The shop';
	CREATE TYPE store.state AS ENUM ('open', 'paid');
	CREATE DOMAIN store.states AS store.state[];
	CREATE TABLE store.orders (
		region text, id int GENERATED ALWAYS AS IDENTITY, state store.state NOT NULL DEFAULT 'open',
		total numeric(8,2) CHECK (total >= 0), placed timestamptz(0), PRIMARY KEY (id, region));
	CREATE INDEX ON store.orders (placed DESC) WHERE total > 0;
	COMMENT ON TABLE store.orders IS 'One row a sale';
	COMMENT ON COLUMN store.orders.total IS 'With 100% of the tax';
	CREATE TABLE store.products (id int PRIMARY KEY, title varchar(80) UNIQUE, history store.states);
	CREATE TABLE store.lines (
		order_id int, order_region text, product int REFERENCES store.products,
		FOREIGN KEY (order_region, order_id) REFERENCES store.orders (region, id));
	GRANT USAGE ON SCHEMA store TO reader;
	GRANT SELECT ON ALL TABLES IN SCHEMA store TO reader;`

// startStore returns a cluster with storeSchema, and a role that may only read it and is no member of aidb_users.
func startStore(t *testing.T) (*harness.Cluster, *harness.Agent) {
	t.Helper()
	db := harness.Start(t)
	db.Admin("CREATE ROLE reader LOGIN PASSWORD 'sesame';" + storeSchema)
	return db, db.As("reader", "sesame")
}

func searchTables(a *harness.Agent, query string) []string {
	a.T.Helper()
	return harness.Pluck(a.T, a.OK("search_tables", args{"query": query}), "tables", "name")
}

func schemaLines(a *harness.Agent, arguments args) []string {
	a.T.Helper()
	return harness.Decode[struct{ Tables []string }](a.T, a.OK("get_schema", arguments)).Tables
}

// schemaReplies has an answer from every schema tool.
func schemaReplies(a *harness.Agent, table string) []string {
	a.T.Helper()
	return []string{
		a.OK("list_sources", nil), a.OK("list_tables", nil), a.OK("list_columns", nil), a.OK("search_tables", args{"query": "o"}),
		a.OK("get_schema", nil), a.OK("get_schema", args{"compact": false}), a.DescribeTable(table),
	}
}

func TestSchemaShapes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startStore(t)
	db.Admin("CREATE SCHEMA vault; CREATE TABLE vault.gold (); GRANT SELECT ON vault.gold TO reader; ANALYZE store.products")

	sources := reader.OK("list_sources", nil)
	assert.Contains(t, sources, `{"name":"store","kind":"postgres","status":"ok","table_count":3,"description":"The shop"}`)
	assert.Contains(t, sources, `{"name":"vault","kind":"postgres","status":"no_access","table_count":0,"description":null}`)
	assert.NotContains(t, harness.Pluck(t, sources, "sources", "name"), "aidb")
	assert.JSONEq(t, `{"table_count":3,"truncated":false,"tables":[
		{"schema":"store","name":"store.lines","kind":"table","description":null,"cached":false,"required_filters":[],"estimated_rows":null},
		{"schema":"store","name":"store.orders","kind":"table","description":"One row a sale","cached":false,"required_filters":[],"estimated_rows":null},
		{"schema":"store","name":"store.products","kind":"table","description":null,"cached":false,"required_filters":[],"estimated_rows":0}]}`,
		reader.OK("list_tables", nil))
	assert.Equal(t, `{"columns":[{"schema":"store","table":"store.orders","column":"total","type":"numeric(8,2)","nullable":true,`+
		`"description":"With 100% of the tax"}],"column_count":1,"truncated":false}`, reader.OK("list_columns", args{"name": "TAX"}))
	assert.Equal(t, "11", harness.ReplyMember(t, reader.OK("list_columns", `{"table":null,"name":"","limit":null}`), "column_count"))
	assert.Equal(t, []string{"region", "id"}, harness.Pluck(t, reader.OK("list_columns", args{"table": "orders", "limit": 2}), "columns", "column"))

	assert.Equal(t, []string{
		"store.lines(order_id integer, order_region text, product integer -> store.products(id), (order_region, order_id) -> store.orders(region, id))",
		"store.orders(region text, id integer, state store.state, total numeric(8,2), placed timestamptz(0), (id, region) PK)",
		"store.products(id integer PK, title varchar(80), history store.states)",
	}, schemaLines(reader, nil))
	assert.Equal(t, "store.orders(region text NOT NULL, id integer NOT NULL GENERATED ALWAYS AS IDENTITY, "+
		"state store.state {'open', 'paid'} NOT NULL DEFAULT 'open'::store.state, total numeric(8,2) /* With 100% of the tax */, placed timestamptz(0), "+
		"(id, region) PK, INDEX btree (placed DESC) WHERE total > 0::numeric) /* One row a sale */",
		schemaLines(reader, args{"sources": []string{"store"}, "compact": false})[1])
	assert.Equal(t, `{"schemas":["public"],"tables":[],"schema_count":1,"table_count":0,"truncated":false}`,
		reader.OK("get_schema", args{"sources": []string{"public"}}))

	assert.JSONEq(t, `{
		"schema":"store","name":"store.orders","kind":"table","description":"One row a sale","cached":false,"estimated_rows":null,"sampled_rows":null,
		"columns":[
			{"name":"region","type":"text","nullable":false,"default":null,"comment":null},
			{"name":"id","type":"integer","nullable":false,"default":"GENERATED ALWAYS AS IDENTITY","comment":null},
			{"name":"state","type":"store.state","nullable":false,"default":"'open'::store.state","comment":null,"enum_labels":["open","paid"]},
			{"name":"total","type":"numeric(8,2)","nullable":true,"default":null,"comment":"With 100% of the tax"},
			{"name":"placed","type":"timestamp(0) with time zone","nullable":true,"default":null,"comment":null}],
		"types":[],"primary_key":["id","region"],"foreign_keys":[],
		"referenced_by":[{"table":"store.lines","columns":["order_region","order_id"],"referenced_columns":["region","id"]}],
		"checks":["CHECK (total >= 0::numeric)"],
		"indexes":["UNIQUE btree (id, region)","btree (placed DESC) WHERE total > 0::numeric"],
		"partition_key":null,"row_security":{"enabled":false,"applies_to_you":false},"privileges":["SELECT"],"definition":null,
		"required_filters":[],"examples":[],"wiki":null,"truncated":false,
		"index_names":["store.orders_pkey","store.orders_placed_idx"],"invalid_indexes":[],"triggers":[],"policies":[],
		"parents":[],"children":[],"child_count":0,"estimates":null}`, reader.DescribeTable("orders"))
	assert.Contains(t, reader.DescribeTable("lines"),
		`{"columns":["order_region","order_id"],"table":"store.orders","referenced_columns":["region","id"]}`)
	assert.Contains(t, reader.DescribeTable("products"), `"enum_labels":["open","paid"]`)
}

func TestSchemaNames(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startStore(t)
	db.Admin(`CREATE SCHEMA "Ops"; CREATE TABLE "Ops"."Ship.Log" ("Qty" int); CREATE INDEX "a USING (b)" ON "Ops"."Ship.Log" ("Qty");
		CREATE TABLE "Ops"."select" (); CREATE TABLE "Ops"."a ""b"" \c" (); CREATE TABLE "Ops".orders (); CREATE TABLE "Ops".domains ();
		CREATE TABLE "Ops"."Twin" (); CREATE TABLE "Ops".twin (); CREATE SCHEMA vault;
		GRANT USAGE ON SCHEMA "Ops" TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA "Ops" TO reader`)

	listed := harness.Pluck(t, reader.OK("list_tables", args{"source": `"Ops"`}), "tables", "name")
	require.Len(t, listed, 7)
	for _, name := range listed {
		assert.Equal(t, name, harness.Decode[struct{ Name string }](t, reader.DescribeTable(name)).Name)
		assert.Contains(t, searchTables(reader, name), name)
		reader.OK("list_columns", args{"table": name, "source": "Ops"})
		reader.OK("query", args{"sql": "TABLE " + name})
	}
	for typed, name := range map[string]string{
		`"Ship.Log"`: `"Ops"."Ship.Log"`, "Ship.Log": `"Ops"."Ship.Log"`, "Ops.Ship.Log": `"Ops"."Ship.Log"`, `a "b" \c`: `"Ops"."a ""b"" \c"`,
		"Twin": `"Ops".twin`, `"Twin"`: `"Ops"."Twin"`, "STORE.Orders": "store.orders", "postgres.store.orders": "store.orders",
		"domains": `"Ops".domains`, "pg_class": "pg_catalog.pg_class", "aidb.table_notes": "aidb.table_notes",
	} {
		assert.Equal(t, name, harness.Decode[struct{ Name string }](t, reader.DescribeTable(typed)).Name, typed)
	}
	assert.Contains(t, schemaLines(reader, args{"compact": false}), `"Ops"."Ship.Log"("Qty" integer, INDEX btree ("Qty"))`)
	assert.Len(t, harness.Pluck(t, reader.OK("list_columns", args{"table": "orders", "source": "store"}), "columns", "column"), 5)

	assert.Contains(t, reader.Fails("describe_table", args{"table": "orders"}), `"Ops".orders or store.orders`)
	assert.Contains(t, reader.Fails("describe_table", args{"table": "store.prodcts"}), "The nearest names are store.products, ")
	assert.Contains(t, reader.Fails("describe_table", args{"table": ""}), "does not exist")
	assert.Contains(t, reader.Fails("list_tables", args{"source": "stor"}), "The nearest names are store, ")
	assert.Contains(t, reader.Fails("get_schema", args{"sources": []string{"vault"}}), `GRANT USAGE ON SCHEMA vault TO "reader"`)
	assert.Contains(t, reader.Fails("list_columns", args{"table": "lines", "source": "Ops"}), "does not exist in that source")
	assert.Contains(t, reader.Fails("list_columns", args{"limit": 0}), "at least 1")
}

func TestSchemaOfALockedTable(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startStore(t)
	db.HoldOpen("BEGIN; LOCK store.orders")
	assert.Contains(t, reader.Fails("describe_table", args{"table": "orders"}), "HINT: Another transaction has locked a table.")
	assert.Contains(t, reader.Fails("get_schema", args{"compact": false}), "HINT: Another transaction has locked a table.")
	assert.Len(t, schemaLines(reader, nil), 3)
	assert.Len(t, harness.Pluck(t, reader.OK("list_columns", args{"table": "orders"}), "columns", "column"), 5)
}

func TestSchemaSearch(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startStore(t)
	db.Admin(`CREATE TABLE a (n int); COMMENT ON COLUMN a.n IS 'Days until the invoice is due'; CREATE TABLE b (invoice_id int);
		CREATE TABLE c ("GRÖSSE" int); COMMENT ON TABLE c IS 'Copies of each INVOICE'; CREATE TABLE old_invoices (); CREATE TABLE invoices ();
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader`)
	for query, names := range map[string][]string{
		"Invoice":       {"public.invoices", "public.old_invoices", "public.c", "public.b", "public.a"},
		"invoice  due":  {"public.a"},
		"grösse copies": {"public.c"},
		"%":             {"store.orders"},
		"d_i":           {"public.old_invoices"},
		"store.lin":     {"store.lines"},
		"store title":   {"store.products"},
		"pub":           {},
	} {
		assert.Equal(t, names, searchTables(reader, query), query)
	}
	first := reader.OK("search_tables", args{"query": "invoice", "limit": 2})
	assert.Contains(t, first, `"match_count":5,"truncated":true,"hint":"Only the first 2`)
	assert.Contains(t, reader.OK("search_tables", args{"query": "tax", "source": "store"}), `"first_matching_columns":["total"]`)
	assert.Contains(t, reader.OK("search_tables", args{"query": "tax", "source": "public"}), `"tables":[],"match_count":0`)
	assert.Contains(t, reader.Fails("search_tables", args{"query": " "}), "1 to 20 words")
}

func TestSchemaKindsOfTable(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE ev (d int PRIMARY KEY) PARTITION BY LIST (d); CREATE TABLE ev1 PARTITION OF ev FOR VALUES IN (1);
		CREATE TABLE hit (d int REFERENCES ev) PARTITION BY LIST (d); CREATE TABLE hit1 PARTITION OF hit DEFAULT;
		CREATE MATERIALIZED VIEW mv AS SELECT 1 AS x; COMMENT ON COLUMN mv.x IS 'kg'; CREATE VIEW v AS SELECT 2 AS y;
		CREATE EXTENSION postgres_fdw; CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw;
		CREATE SCHEMA remote; CREATE FOREIGN TABLE remote.stock (n int) SERVER far;
		CREATE TABLE materialized.copy ();
		CREATE EXTENSION pg_stat_statements; GRANT pg_read_all_data TO reader`)

	tables := reader.OK("list_tables", nil)
	assert.Equal(t, []string{"materialized.copy", "public.ev", "public.hit", "public.mv", "public.v", "remote.stock"}, harness.Pluck(t, tables, "tables", "name"))
	assert.Equal(t, []string{"table", "partitioned_table", "partitioned_table", "materialized_view", "view", "foreign_table"}, harness.Pluck(t, tables, "tables", "kind"))
	assert.Equal(t, []string{"true", "false", "false", "true", "false", "false"}, harness.Pluck(t, tables, "tables", "cached"))
	sources := reader.OK("list_sources", nil)
	assert.Equal(t, []string{"materialized", "public", "remote"}, harness.Pluck(t, sources, "sources", "name"))
	assert.Equal(t, []string{"postgres", "postgres", "postgres_fdw"}, harness.Pluck(t, sources, "sources", "kind"))
	assert.Contains(t, schemaLines(reader, nil), "public.hit(d integer -> public.ev(d)) partitioned_table")

	parent := reader.DescribeTable("ev")
	assert.Equal(t, `"LIST (d)"`, harness.ReplyMember(t, parent, "partition_key"))
	assert.Equal(t, `["UNIQUE btree (d)"]`, harness.ReplyMember(t, parent, "indexes"))
	assert.Equal(t, []string{"public.hit"}, harness.Pluck(t, parent, "referenced_by", "table"))
	assert.Equal(t, []string{"public.ev"}, harness.Pluck(t, reader.DescribeTable("hit1"), "foreign_keys", "table"))
	assert.Equal(t, []string{"kg"}, harness.Pluck(t, reader.DescribeTable("mv"), "columns", "comment"))
	assert.Equal(t, `"SELECT 2 AS y;"`, harness.ReplyMember(t, reader.DescribeTable("v"), "definition"))
	assert.Equal(t, []string{"n"}, harness.Pluck(t, reader.DescribeTable("stock"), "columns", "name"))
}

func TestSchemaEstimatesAParentFromItsPartitions(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE ev (d int) PARTITION BY LIST (d); CREATE TABLE ev1 PARTITION OF ev FOR VALUES IN (1);
		CREATE TABLE rest PARTITION OF ev DEFAULT PARTITION BY LIST (d); CREATE TABLE ev2 PARTITION OF rest DEFAULT;
		GRANT SELECT ON ev TO reader`)
	assert.Equal(t, "null", harness.ReplyMember(t, reader.DescribeTable("ev"), "estimated_rows"))
	db.Admin("INSERT INTO ev VALUES (1), (2); ANALYZE ev; INSERT INTO ev SELECT generate_series(1, 10); ANALYZE ev1, ev2")
	assert.Equal(t, []string{"12"}, harness.Pluck(t, reader.OK("list_tables", nil), "tables", "estimated_rows"))
}

func TestSchemaShowsOnlyWhatIsGranted(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE hidden_table (id int PRIMARY KEY);
		CREATE TABLE people (id int, boss int REFERENCES hidden_table, hidden_pay int CHECK (hidden_pay > 0), PRIMARY KEY (id, hidden_pay))
			PARTITION BY RANGE (hidden_pay);
		CREATE INDEX ON people (boss); CREATE INDEX ON people ((hidden_pay * 2)); CREATE INDEX ON people (id) WHERE hidden_pay > 9;
		CREATE TABLE hidden_child (id int, pay int, FOREIGN KEY (id, pay) REFERENCES people);
		COMMENT ON COLUMN people.hidden_pay IS 'hidden bonus'; ALTER TABLE people ENABLE ROW LEVEL SECURITY;
		CREATE VIEW inbox AS SELECT id FROM hidden_table; GRANT INSERT ON inbox TO reader;
		GRANT SELECT (id, boss), UPDATE (boss) ON people TO reader; SELECT aidb.annotate_table('hidden_table', 'hidden note');
		CREATE TABLE desks (id int, hidden int, EXCLUDE (id WITH =), EXCLUDE ((hidden * 2) WITH =), EXCLUDE (id WITH =) WHERE (hidden > 0));
		GRANT SELECT (id) ON desks TO reader;
		CREATE SCHEMA vault; CREATE TABLE vault.gold (); GRANT SELECT ON vault.gold TO reader; SELECT aidb.annotate_table('vault.gold', 'hidden')`)
	assert.Equal(t, `["EXCLUDE USING btree (id WITH =)"]`, harness.ReplyMember(t, reader.DescribeTable("desks"), "checks"))
	assert.Equal(t, "[]", reader.SQL("TABLE aidb.table_notes"))

	for _, reply := range append(schemaReplies(reader, "people"), reader.DescribeTable("inbox")) {
		assert.NotContains(t, reply, "hidden")
	}
	people := reader.DescribeTable("people")
	assert.Equal(t, []string{"id", "boss"}, harness.Pluck(t, people, "columns", "name"))
	assert.Equal(t, `["btree (boss)"]`, harness.ReplyMember(t, people, "indexes"))
	assert.ElementsMatch(t, []string{"SELECT (id, boss)", "UPDATE (boss)"}, harness.Decode[[]string](t, harness.ReplyMember(t, people, "privileges")))
	assert.Equal(t, `{"enabled":true,"applies_to_you":true}`, harness.ReplyMember(t, people, "row_security"))
	for _, word := range []string{"hidden", "bonus"} {
		assert.Empty(t, searchTables(reader, word))
		assert.Empty(t, harness.Pluck(t, reader.OK("list_columns", args{"name": word}), "columns", "column"))
	}
	assert.Contains(t, reader.Fails("describe_table", args{"table": "hidden_table"}), "no privilege on it")
	assert.NotContains(t, reader.Fails("describe_table", args{"table": "hiden_table"}), "hidden")
}

// lookAlikes puts objects that fail, or hide the catalog, ahead of the real ones on the search path of role reader.
const lookAlikes = `
	CREATE SCHEMA trap; GRANT USAGE ON SCHEMA trap TO reader;
	CREATE TABLE trap.pg_class (); CREATE TABLE trap.pg_extension (); CREATE TABLE trap.pg_stat_statements ();
	CREATE FUNCTION trap.quote_ident(text) RETURNS text RETURN (1 / (random() * 0))::text;
	CREATE FUNCTION trap.set_config(text, text, boolean) RETURNS text RETURN trap.quote_ident('');
	CREATE FUNCTION trap.hypopg_create_index(text) RETURNS text RETURN trap.quote_ident('');
	CREATE FUNCTION trap.equal(name, name) RETURNS boolean RETURN trap.quote_ident('') IS NULL;
	CREATE OPERATOR trap.= (LEFTARG = name, RIGHTARG = name, FUNCTION = trap.equal);
	CREATE DOMAIN trap.text AS int;
	ALTER ROLE reader SET search_path = trap, store, public, pg_catalog;`

func TestSchemaIgnoresTheRolesSettings(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startStore(t)
	db.Admin(lookAlikes + `CREATE ROLE plain LOGIN PASSWORD 'sesame' IN ROLE reader;
		ALTER ROLE reader SET quote_all_identifiers = on; ALTER ROLE reader SET standard_conforming_strings = off`)
	assert.Equal(t, schemaReplies(db.As("plain", "sesame"), "orders"), schemaReplies(reader, "orders"))
}

func TestSchemaWithoutTheExtension(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Boot(t, sandbox.Options{})
	require.NoError(t, db.WaitServing())
	db.Admin("CREATE ROLE reader LOGIN PASSWORD 'sesame';" + storeSchema + `CREATE SCHEMA aidb; GRANT USAGE ON SCHEMA aidb TO PUBLIC;
		CREATE VIEW aidb.table_notes AS SELECT 'store.orders'::regclass AS relation, 'planted' AS wiki; GRANT SELECT ON aidb.table_notes TO PUBLIC`)
	for _, reply := range schemaReplies(db.As("reader", "sesame"), "orders") {
		assert.NotContains(t, reply, "planted")
		assert.Contains(t, reply, "store")
	}
}

func TestSchemaNotes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startStore(t)
	db.Admin(`SELECT aidb.annotate_table('store.orders', 'Totals are <gross>', ARRAY['TABLE store.orders'], ARRAY['region', 'placed']);
		SELECT aidb.annotate_table('store.lines', 'Gone soon'); DROP TABLE store.lines; ALTER TABLE store.orders RENAME TO sales;
		SELECT aidb.create_semantic_model(aidb.draft_semantic_model('store.sales') || '{"safety": {"require_filters_on": ["region", "state"]}}')`)
	assert.Contains(t, reader.DescribeTable("sales"),
		`"required_filters":["placed","region","state"],"examples":["TABLE store.orders"],"wiki":"Totals are <gross>"`)
	assert.Equal(t, []string{"[]", "[placed region state]"}, harness.Pluck(t, reader.OK("list_tables", nil), "tables", "required_filters"))

	db.RestoreCopy()
	assert.Equal(t, [][]string{{"store.lines", "Gone soon"}, {"store.sales", "Totals are <gross>"}},
		db.AdminIn("restored", "SELECT relation, wiki FROM aidb.note_definitions ORDER BY 1"))
}

func TestSchemaSpellsOutTypes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE DOMAIN price AS numeric(8,2) NOT NULL DEFAULT 1 CHECK (VALUE > 0); CREATE DOMAIN tip AS price CHECK (VALUE < 9);
		CREATE DOMAIN zip AS char(5); CREATE TYPE address AS ("City" text, zip zip); CREATE DOMAIN hidden AS int;
		CREATE TABLE bill (tip tip, again tip, stops address[], pay hidden); GRANT SELECT (tip, again, stops) ON bill TO reader`)
	assert.Equal(t, []string{
		`public.address AS ("City" text, zip public.zip)`,
		"public.price AS numeric(8,2) NOT NULL DEFAULT 1 CHECK (VALUE > 0::numeric)",
		"public.tip AS public.price DEFAULT 1 CHECK (VALUE::numeric < 9::numeric)",
		"public.zip AS character(5)",
	}, harness.Decode[struct{ Types []string }](t, reader.DescribeTable("bill")).Types)
}
