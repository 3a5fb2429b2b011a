package dbt

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const untidyTables = `SET ROLE builder; CREATE SCHEMA "My ""mart"""; SET search_path = "My ""mart""";
	CREATE TABLE "x; DROP TABLE t" (at timestamp, "user" text, region int, amount int);
	INSERT INTO "x; DROP TABLE t" VALUES ('2025-01-10 09:00', 'ANN', 1, 1), ('2025-01-20 23:00', 'ann', 1, 2), ('2025-02-10', 'ann', 2, 4), ('2025-02-11', 'bo', 1, 8);
	CREATE TABLE people (login text, region int, town text);
	INSERT INTO people VALUES ('ann', 1, 'Oslo'), ('ann', 2, 'Lima'), ('bo', 1, '{people.town} | it''s');
	CREATE TABLE plans (login text, since date, until date, plan text);
	INSERT INTO plans VALUES ('ann', '2025-01-01', '2025-01-20', 'free'), ('ann', '2025-01-20', NULL, 'paid');
	RESET ALL; RESET ROLE; GRANT pg_read_all_data TO agent`

const untidyManifest = `{"metadata": {"dbt_schema_version": "v12.json", "adapter_type": "postgres"}, "nodes": {
	"model.people": {"resource_type": "model", "name": "people", "schema": "My \"mart\"", "description": "a: b\n- ${c} '; -- \u0000 \\u0000",
		"columns": {"TOWN": {"description": "Where they live"}}},
	"model.inlined": {"resource_type": "model", "name": "inlined", "schema": "none", "description": "No table", "config": {"materialized": "ephemeral"}}}}`

// The metrics have their own aggregates, as in newer manifests.
const untidySemantics = `{"semantic_models": [
	{"name": "order", "node_relation": {"schema_name": "My \"mart\"", "alias": "x; DROP TABLE t"}, "primary_entity": "sale", "defaults": {"agg_time_dimension": "at"},
	 "entities": [{"name": "person", "type": "foreign", "expr": "lower(\"user\") -- as typed"}, {"name": "account", "type": "foreign", "expr": "lower(\"user\")"}],
	 "dimensions": [{"name": "at", "type": "time", "type_params": {"time_granularity": "day"}}, {"name": "user", "type": "categorical"}, {"name": "who", "type": "categorical", "expr": "USER"},
		{"name": "month", "expr": "at", "type": "time", "type_params": {"time_granularity": "month"}},
		{"name": "amount", "type": "categorical"}, {"name": "region", "type": "categorical", "is_partition": true}]},
	{"name": "people", "node_relation": {"schema_name": "My \"mart\"", "alias": "people"},
	 "entities": [{"name": "person", "type": "primary", "expr": "CASE WHEN login IS NOT NULL THEN cast(login AS text) END"}],
	 "dimensions": [{"name": "town", "type": "categorical"}, {"name": "region", "type": "categorical", "is_partition": true}]},
	{"name": "plans", "node_relation": {"schema_name": "My \"mart\"", "alias": "plans"},
	 "entities": [{"name": "account", "type": "natural", "expr": "login"}],
	 "dimensions": [{"name": "plan", "type": "categorical"},
		{"name": "since", "type": "time", "type_params": {"time_granularity": "day", "validity_params": {"is_start": true}}},
		{"name": "until", "type": "time", "type_params": {"time_granularity": "day", "validity_params": {"is_end": true}}}]}],
 "metrics": [
	{"name": "amount", "type": "simple", "type_params": {"is_private": true, "metric_aggregation_params": {"semantic_model": "order", "agg": "sum"}}},
	{"name": "middle", "type": "simple", "type_params": {"expr": "amount",
		"metric_aggregation_params": {"semantic_model": "order", "agg": "percentile", "agg_params": {"percentile": 0.5, "use_discrete_percentile": true}}}},
	{"name": "odd", "type": "derived", "type_params": {"expr": "MAX + abs(max) -- twice", "metrics": [{"name": "amount", "alias": "max"}]},
	 "filter": {"where_filters": [{"where_sql_template": "{{ Dimension(\"person__town\") }} = '{people.town} | it''s' OR false"},
		{"where_sql_template": "{{ TimeDimension('metric_time', 'month') }} = '2025-02-01'"}]}},
	{"name": "early", "type": "derived", "type_params": {"expr": "amount", "metrics": [{"name": "amount",
		"filter": {"where_filters": [{"where_sql_template": "{{ Dimension('sale__at') }} < '2025-01-20 12:00'"}]}}]}},
	{"name": "opening", "type": "cumulative", "type_params": {"cumulative_type_params": {"metric": {"name": "amount"}, "grain_to_date": "month"}}},
	{"name": "closing", "type": "cumulative", "type_params": {"cumulative_type_params": {"metric": {"name": "amount"},
		"window": {"count": 1, "granularity": "month"}, "period_agg": "last"}}},
	{"name": "mean", "type": "cumulative", "type_params": {"window": {"count": 2, "granularity": "day"},
		"cumulative_type_params": {"metric": {"name": "amount"}, "period_agg": "average"}}}]}`

func TestAnUntidyProject(t *testing.T) {
	t.Parallel()
	db := start(t)
	agent := db.Agent("agent")
	db.Admin(untidyTables)
	importProject(db, untidyManifest, untidySemantics)

	for name, test := range map[string]struct{ request, rows string }{
		"keys that are expressions, in partitions": {`{"measures": ["amount"], "dimensions": ["people.town"]}`, `[["Lima",4],["Oslo",3],["{people.town} | it's",8]]`},
		"rows that are valid for a period":         {`{"measures": ["amount"], "dimensions": ["plans.plan"]}`, `[["free",1],["paid",6],[null,8]]`},
		"a column named by a keyword":              {`{"measures": ["amount"], "dimensions": ["order.user"]}`, `[["ANN",1],["ann",6],["bo",8]]`},
		"a keyword as the expression":              {`{"measures": ["amount"], "dimensions": ["order.who"]}`, `[["ANN",1],["ann",6],["bo",8]]`},
		"a time of months":                         {`{"measures": ["amount"], "dimensions": ["order.month"]}`, `[["2025-01-01",3],["2025-02-01",12]]`},
		"filters and percentiles":                  {`{"measures": ["odd", "early", "middle"]}`, `[[16,3,2]]`},
		"empty windows are passed over": {
			`{"measures": ["opening", "mean"], "dimensions": ["metric_time.month"]}`, `[["2025-01-01",1,"1.5000000000000000"],["2025-02-01",4,"8.0000000000000000"]]`,
		},
		"a month's window is dbt's": { // On March 10 it has only February 11, and after that nothing.
			`{"measures": ["closing"], "dimensions": ["metric_time.month"], "filters": [{"member": "metric_time", "op": "lte", "values": ["2025-04"]}]}`,
			`[["2025-01-01",3],["2025-02-01",12],["2025-03-01",8],["2025-04-01",null]]`,
		},
		"in each series": {
			`{"measures": ["opening"], "dimensions": ["metric_time.month", "order.region"]}`,
			`[["2025-01-01",1,1],["2025-01-01",2,null],["2025-02-01",1,8],["2025-02-01",2,4]]`,
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.rows, rowsOf(agent.In(t), test.request)) })
	}
	db.Admin(`SELECT aidb.create_metric('{"name": "peak", "kind": {"cumulative": {"measure": "amount", "agg": "max", "skip_empty": true}}}')`)
	assert.Contains(t, agent.Fails("semantic_query", `{"measures": ["peak"], "dimensions": ["metric_time.month"]}`), "skip_empty")
	assert.NotContains(t, agent.OK("list_semantic_models", nil), `"name":"amount"`)
	assert.Equal(t, "a: b\n- ${c} '; -- \ufffd \\u0000", db.Value("SELECT wiki FROM aidb.table_notes"))
	assert.Contains(t, agent.OK("describe_semantic_model", args{"name": "people"}), "Where they live")
}
