package semantic

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// askRollup returns the rows that answer a request, after the name of the rollup that they came from, or "table".
func askRollup(a *harness.Agent, request string) string {
	a.T.Helper()
	reply := harness.Decode[struct {
		Rows   json.RawMessage
		Rollup *struct {
			Name string
			AsOf string `json:"as_of"`
		}
	}](a.T, a.OK("semantic_query", "{"+request+"}"))
	if reply.Rollup == nil {
		return "table " + string(reply.Rows)
	}
	assert.Regexp(a.T, `^20\d\d-.*Z$`, reply.Rollup.AsOf)
	return reply.Rollup.Name + " " + string(reply.Rows)
}

const (
	salesRollups = `{"pre_aggregations": [
		{"name": "daily", "dimensions": ["day.day", "status"], "measures": ["total", "mean", "buyers"], "refresh": "1h"},
		{"name": "weekly", "dimensions": ["day.week"], "measures": ["total"]},
		{"name": "monthly", "dimensions": ["day.month"], "measures": ["total"], "refresh": "never"}]}`
	salesTotal     = `"measures":["sales.total"]`
	refreshRollups = "SELECT name, rows FROM aidb.refresh_rollups()"
)

func rolledUpShop(t *testing.T) (*harness.Cluster, *harness.Agent) {
	c, analyst := semanticShop(t)
	c.Admin(salesSQL + "INSERT INTO shop.sales VALUES ('2025-04-10', 'a', 'paid', 0), ('2025-04-17', 'a', 'paid', 0)")
	amendModel(c, "sales", salesRollups)
	require.Equal(t, [][]string{{"daily", "6"}, {"monthly", "3"}, {"weekly", "6"}}, c.Admin(refreshRollups))
	return c, analyst
}

func TestRollupsGiveWhatTheTableGave(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := rolledUpShop(t)
	c.Admin(kindSQL("running", "cumulative", `"measure": "sales.total"`) +
		metricSQL(`{"name": "paid", "filter": "status = 'paid'", "kind": {"derived": {"expr": "{sales.total}"}}}`))
	byMonth, split := by("sales.day.month"), where("sales.day", "in_range", "2025-01-15", "2025-03-31")
	for _, test := range []struct{ name, request, answer string }{
		{"the smallest serves", salesTotal + by("sales.day.quarter"), `monthly [["2025-01-01",75],["2025-04-01",80]]`},
		{"a range that splits a month", salesTotal + byMonth + split, `daily [["2025-01-01",5],["2025-03-01",60]]`},
		{"an average", measures(`"sales.mean"`) + where("sales.day", "equals", "2025-03"), `daily [["30.0000000000000000"]]`},
		{"of days with several rows", measures(`"sales.mean"`) + where("sales.day", "equals", "2025-04"), `daily [["26.6666666666666667"]]`},
		{"a window", measures(`"running"`) + byMonth + split, `monthly [["2025-01-01",15],["2025-02-01",15],["2025-03-01",75]]`},
		{"a distinct count", measures(`"sales.buyers","sales.total"`), `table [[3,155]]`},
		{"a metric's filter", measures(`"paid"`), `table [[115]]`},
		{"another zone", salesTotal + inBerlin, `table [[155]]`},
		{"fresh", salesTotal + `,"fresh":true`, `table [[155]]`},
	} {
		t.Run(test.name, func(t *testing.T) { assert.Equal(t, test.answer, askRollup(analyst.In(t), test.request)) })
	}

	c.Admin("DELETE FROM aidb.rollup_builds WHERE name = 'daily'")
	assert.Equal(t, `table [["2025-01-01",5],["2025-03-01",60]]`, askRollup(analyst, salesTotal+byMonth+split))
	c.Admin("DELETE FROM aidb.rollup_builds WHERE name = 'monthly'")
	assert.Equal(t, `table [["2025-01-01",15],["2025-03-01",60],["2025-04-01",80]]`, askRollup(analyst, salesTotal+byMonth), "weeks do not make months")
}

func TestRollupsAge(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := rolledUpShop(t)
	const paid = salesTotal + `,"filters":[{"member":"sales.status","op":"equals","values":["paid"]}]`
	problem := func() string { return c.Value("SELECT problem FROM aidb.rollups WHERE name = 'daily'") }
	c.Admin("UPDATE shop.sales SET amount = 11 WHERE amount = 10")
	assert.Empty(t, c.Admin(refreshRollups))
	assert.Equal(t, `daily [[115]]`, askRollup(analyst, paid))

	c.Admin("UPDATE aidb.rollup_builds SET as_of = as_of - interval '61 min'")
	assert.Equal(t, "it is older than its refresh", problem())
	assert.Equal(t, `table [[116]]`, askRollup(analyst, paid))

	builder := c.HoldOpen("BEGIN; SELECT aidb.refresh_rollups(everything => true)")
	assert.Equal(t, `monthly [[155]]`, askRollup(analyst, salesTotal), "a refresh blocks no reader")
	require.NoError(t, builder.Exec(t.Context(), "COMMIT").Close())
	assert.Equal(t, `daily [[116]]`, askRollup(analyst, paid))

	amendModel(c, "sales", `{"description": "Nothing that a rollup holds"}`)
	assert.Equal(t, `daily [[116]]`, askRollup(analyst, paid))
	c.Admin(`SELECT aidb.create_semantic_model(jsonb_set(spec, '{measures, 0, filters}', '["true"]')) FROM aidb.semantic_models WHERE name = 'sales'`)
	assert.Equal(t, "it is older than the model's definition", problem())
	assert.Equal(t, `table [[116]]`, askRollup(analyst, paid))

	c.Admin(refreshRollups)
	c.RestoreCopy()
	unusable := "it has not been built"
	if c.Beside != nil {
		unusable = "it is older than the model's definition" // Only an extension's tables can be left out of a dump.
	}
	assert.Equal(t, [][]string{{unusable}}, c.AdminIn("restored", "SELECT DISTINCT problem FROM aidb.rollups"))
	assert.Len(t, c.AdminIn("restored", refreshRollups), 3)

	c.Admin("ALTER TABLE shop.sales ALTER amount TYPE bigint USING amount * 2")
	assert.Contains(t, askRollup(analyst, paid), "table")
	c.Admin("SELECT aidb.delete_semantic_model('sales')")
	assert.Equal(t, "0", c.Value("SELECT count(*) FROM aidb.rollup_storage"))
}

func TestRollupReplacedDuringARequest(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := rolledUpShop(t)
	// The request has chosen its build by the time that it waits for this lock.
	builder := c.HoldOpen("BEGIN; LOCK aidb.rollup_storage; SELECT aidb.refresh_rollups(true)")
	running := analyst.Begin(t.Context(), "semantic_query", "{"+salesTotal+"}")
	c.Await("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
	require.NoError(t, builder.Exec(t.Context(), "COMMIT").Close())
	assert.Equal(t, `{"columns":["sales.total"],"types":["int8"],"rows":[[155]],"row_count":1,"truncated":false}`, (<-running).Text)
}

func TestRollupsShowNothingThatTheTableHides(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := rolledUpShop(t)
	c.Admin(`CREATE ROLE modeller LOGIN PASSWORD 'sesame' IN ROLE aidb_admins; CREATE ROLE auditor LOGIN PASSWORD 'sesame' IN ROLE pg_read_all_data`)
	modeller, auditor := c.As("modeller", "sesame"), c.As("auditor", "sesame")
	sees := func(a *harness.Agent) string {
		return string(harness.Decode[struct{ Rows json.RawMessage }](t, a.OK("query",
			args{"sql": "SELECT (SELECT count(*) FROM aidb.rollup_rows), (SELECT count(rows) FROM aidb.rollups)"})).Rows)
	}
	assert.Equal(t, `[[15,3]]`, sees(analyst))
	assert.Equal(t, `[[0,0]]`, sees(modeller))
	for _, statement := range []string{"TABLE aidb.rollup_storage", "SELECT rows FROM aidb.rollup_builds", "UPDATE aidb.rollup_builds SET columns = '{}'"} {
		_, err := c.Exec("postgres", "SET ROLE modeller;"+statement)
		assert.ErrorContains(t, err, "permission denied", statement)
	}
	assert.Len(t, c.Admin("SET ROLE modeller; SELECT * FROM aidb.refresh_rollups() WHERE problem LIKE 'permission denied%'"), 3)
	assert.Equal(t, `[[15,3]]`, sees(analyst), "a refresh without the grants takes nothing away")

	for _, test := range []struct{ change, undo, seen string }{
		{"REVOKE SELECT ON shop.sales FROM analyst", "", `[[0,0]]`},
		{"GRANT SELECT (day, amount) ON shop.sales TO analyst", "GRANT SELECT ON shop.sales TO analyst", `[[9,2]]`},
		// Extensions that mask columns keep their rules there. SECURITY LABEL would need one to be loaded.
		{"INSERT INTO pg_seclabel VALUES ('shop.sales'::regclass, 'pg_class'::regclass, 4, 'masks', 'zero')", "DELETE FROM pg_seclabel", `[[0,0]]`},
		{"REVOKE USAGE ON SCHEMA shop FROM PUBLIC", "GRANT USAGE ON SCHEMA shop TO PUBLIC", `[[0,0]]`},
		{"ALTER TABLE shop.sales ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON shop.sales USING (amount < 20)", "", `[[0,0]]`},
	} {
		c.Admin(test.change)
		assert.Equal(t, test.seen, sees(analyst), test.change)
		c.Admin(test.undo + "; SELECT")
	}
	assert.Equal(t, `table [[15]]`, askRollup(analyst, salesTotal))
	assert.Equal(t, `[[0,0]]`, sees(auditor))
	assert.Contains(t, auditor.OK("query", args{"sql": "TABLE aidb.rollup_intake"}), `"row_count":0`)
	if c.Beside == nil { // Without the extension, only the next refresh takes from this role what it could read at the build.
		assert.Contains(t, auditor.OK("query", args{"sql": "TABLE aidb.rollup_storage"}), `"row_count":0`)
	}
	assert.Empty(t, c.Admin(refreshRollups))
	assert.Equal(t, "0", c.Value("SELECT count(*) FROM aidb.rollup_storage"))

	c.Admin("ALTER TABLE shop.sales DISABLE ROW LEVEL SECURITY; GRANT SELECT ON shop.sales TO modeller")
	assert.Len(t, c.Admin("SET ROLE modeller; SELECT * FROM aidb.refresh_rollups() WHERE problem IS NULL"), 3)
}

func TestRollupsShowNothingToAnOlderSnapshot(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, _ := rolledUpShop(t)
	c.Admin("CREATE ROLE tenant IN ROLE aidb_users")
	earlier := c.HoldOpen("SET ROLE tenant; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
	c.Admin("ALTER TABLE shop.sales ENABLE ROW LEVEL SECURITY; GRANT SELECT ON shop.sales TO tenant")
	for _, relation := range []string{"shop.sales", "aidb.rollup_rows"} {
		result := earlier.ExecParams(t.Context(), "TABLE "+relation, nil, nil, nil, nil).Read()
		require.NoError(t, result.Err)
		assert.Zero(t, len(result.Rows), relation)
	}
}

func TestRollupsShowNothingInTheCountsOfAPlan(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, _ := rolledUpShop(t)
	c.Admin("CREATE ROLE outsider IN ROLE aidb_users")
	c.Admin("ALTER SYSTEM SET autovacuum = off") // New statistics between two plans would make them differ.
	c.Admin("SELECT pg_reload_conf(); ANALYZE")
	for _, settings := range []string{"", "SET enable_hashjoin = off; SET enable_nestloop = off;"} {
		plan := func(status string) string {
			return strings.ReplaceAll(fmt.Sprint(c.Admin("SET ROLE outsider; SET jit = off;"+settings+
				"EXPLAIN (ANALYZE, COSTS OFF, BUFFERS OFF, TIMING OFF, SUMMARY OFF) SELECT FROM aidb.rollup_rows WHERE cells[2] = '"+status+"'")), status, "")
		}
		assert.Equal(t, plan("lost"), plan("paid"), settings)
	}
}

func TestRollupsThatCouldDependOnTheCaller(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE VIEW shop.own AS SELECT * FROM shop.orders WHERE tenant_id = current_user; GRANT SELECT ON shop.own TO analyst;
		CREATE FUNCTION shop.liar() RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN current_user; END'`)
	for _, test := range []struct{ expr, keys, problem string }{
		{"current_user", `{}`, "can depend on the caller"},
		{"current_setting('work_mem')", `{}`, "the function current_setting(text)"},
		{"placed > now()", `{}`, "the function now()"},
		{"shop.liar()", `{}`, "the function shop.liar()"},
		{"(SELECT max(region) FROM shop.customers)", `{}`, "a subquery"},
		{"m::text", `{}`, "a whole row"},
		{"{customers.region}", `{"relationships": [{"name": "c", "kind": "many_to_one", "target": "customers", "on": "this.customer_id = customers.id"}]}`, "needs another model"},
		{"status", `{"source": "shop.own"}`, "a view"},
		{"status", `{"safety": {"required_predicates": ["amount > 7"]}}`, "required predicates"},
		{"nullif(status, 'x')::int", `{}`, "its build failed with SQLSTATE 22P02"},
	} {
		c.Admin(fmt.Sprintf(`SELECT aidb.create_semantic_model($${"name": "m", "source": "shop.orders", "dimensions": [{"name": "d", "expr": %q}],
			"measures": [{"name": "count", "agg": "count"}], "pre_aggregations": [{"name": "r", "dimensions": ["d"], "measures": ["count"]}]}$$::jsonb || $$%s$$);
			SELECT aidb.refresh_rollups()`, test.expr, test.keys))
		assert.Contains(t, c.Value("SELECT problem FROM aidb.rollups"), test.problem, test.expr)
		assert.Contains(t, askRollup(analyst, measures(`"m.count"`)), "table", test.expr)
	}
}

func TestRollupsKeepTypesAndValues(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE EXTENSION citext; CREATE TYPE shop.size AS ENUM ('small', 'large'); CREATE DOMAIN shop.parcel_size AS shop.size;
		CREATE TABLE shop.parcels (size shop.parcel_size, code char(3), town text COLLATE "C", mail citext, host inet, sent timestamptz,
			kg real, price numeric(6, 2), took interval, rate numeric DEFAULT 1);
		GRANT SELECT ON shop.parcels TO analyst; ALTER ROLE analyst SET extra_float_digits = -3;
		INSERT INTO shop.parcels VALUES ('large', 'a', 'b', 'A@x', '10.0.0.1', '2025-03-30 01:30Z', 16777216, 1.10, '1 mon -1 day'),
			('large', 'ab', 'B', 'b@x', NULL, '2025-03-30 22:30Z', 1.25, 2, '-1 hour'), ('small', NULL, '', NULL, '::1', 'infinity', NULL, 0.01, NULL);
		-- These rows equal an earlier one in every dimension, but not as text.
		INSERT INTO shop.parcels (size, code, town, mail, sent, kg, rate) VALUES
			('large', 'ab', 'B', 'B@x', '2025-03-30 22:30Z', 2, 1), ('large', 'ab', 'B', 'b@x', '2025-03-30 22:30Z', 4, 1.00);
		SELECT aidb.create_semantic_model(jsonb_build_object('name', 'p', 'source', 'shop.parcels',
			'dimensions', (SELECT jsonb_agg(jsonb_build_object('name', d, 'expr', d)) FROM unnest(dimensions) AS d) || '{"name": "local", "expr": "sent::date"}',
			'measures', measures, 'pre_aggregations', jsonb_build_array(jsonb_build_object('name', 'r', 'time_zone', 'Europe/Berlin',
				'dimensions', array_replace(dimensions, 'sent', 'sent.hour') || '{local}', 'measures', jsonb_path_query_array(measures, '$[*].name')))))
		FROM (SELECT '{size, code, town, mail, host, sent, rate}'::text[], jsonb_agg(jsonb_build_object('name', agg || '_' || x, 'agg', agg, 'expr', x))
		      FROM unnest('{sum, avg, max}'::text[]) AS agg, unnest('{kg, price, took}'::text[]) AS x) AS lists (dimensions, measures);
		SELECT aidb.refresh_rollups()`)
	all := measures(`"p.sum_kg","p.avg_kg","p.max_kg","p.sum_price","p.avg_price","p.max_price","p.sum_took","p.avg_took","p.max_took"`) + inBerlin
	for _, rest := range []string{
		"", by("p.size"), by("p.code"), by("p.town"), by("p.host"), by("p.sent.hour"), by("p.sent.week"), by("p.local"),
		where("p.mail", "starts_with", "B"), where("p.rate", "ends_with", ".00"), by("p.mail") + where("p.mail", "equals", "a@X"), where("p.size", "gt", "small"), where("p.sent.hour", "equals", "2025-03-30T03:10"),
	} {
		type table struct{ Types, Rows json.RawMessage }
		stored := analyst.OK("semantic_query", "{"+all+rest+"}")
		assert.Contains(t, stored, `"rollup"`, rest)
		assert.Equal(t, fmt.Sprintf("%s", harness.Decode[table](t, analyst.OK("semantic_query", "{"+all+rest+`,"fresh":true}`))), fmt.Sprintf("%s", harness.Decode[table](t, stored)), rest)
	}
	c.Admin("ALTER TYPE shop.size RENAME VALUE 'small' TO 'tiny'")
	assert.Equal(t, `table [["tiny","0.01"],["large","3.10"]]`, askRollup(analyst, measures(`"p.sum_price"`)+inBerlin+by("p.size")))
}

func TestRollupsAndTablesSpellValuesAlike(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE TABLE shop.marks AS SELECT 0.1::float8 + 0.2 AS f, 'a'::bytea AS b; GRANT SELECT ON shop.marks TO analyst;
		ALTER ROLE analyst SET extra_float_digits = 0; ALTER ROLE analyst SET bytea_output = escape; SET bytea_output = escape;
		SELECT aidb.create_semantic_model('{"name": "m", "source": "shop.marks", "dimensions": [{"name": "d", "expr": "concat(f, b)"}],
			"measures": [{"name": "count", "agg": "count"}], "pre_aggregations": [{"name": "r", "dimensions": ["d"], "measures": ["count"]}]}');
		SELECT aidb.refresh_rollups()`)
	request, rows := measures(`"m.count"`)+by("m.d"), `[["0.30000000000000004\\x61",1]]`
	assert.Equal(t, "r "+rows, askRollup(analyst, request))
	assert.Equal(t, "table "+rows, askRollup(analyst, request+`,"fresh":true`))
}

func TestRollupHoursAtAClockChangeOfHalfAnHour(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin("TRUNCATE shop.orders; INSERT INTO shop.orders (id, amount, placed) VALUES (1, 1, '2025-10-04 15:10Z'), (2, 2, '2025-10-04 15:40Z')")
	amendModel(c, "orders", `{"pre_aggregations": [{"name": "hourly", "dimensions": ["placed.hour"], "measures": ["revenue"], "time_zone": "Australia/Lord_Howe"}]}`)
	c.Admin(refreshRollups)
	for _, rest := range []string{by("orders.placed.hour"), where("orders.placed.hour", "equals", "2025-10-04T15:45Z")} {
		request := revenue + rest + `,"time_zone":"Australia/Lord_Howe"`
		assert.Equal(t, "hourly "+ask(analyst, request+`,"fresh":true`), askRollup(analyst, request))
	}
}
