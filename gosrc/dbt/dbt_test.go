package dbt

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/specfile"
)

const metadata = `"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": "postgres"}`

// target lacks a file whose text is "missing".
func target(manifest, semantic string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range map[string]string{"manifest.json": manifest, "semantic_manifest.json": semantic} {
		if text != "missing" {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return files
}

func translate(t *testing.T, nodes, semantic string) (definitions, leftOut string) {
	specs, lines, err := Translate(target("{"+metadata+`, "nodes": {`+nodes+"}}", semantic))
	require.NoError(t, err)
	return strings.Join(lists.Map(specs, func(spec specfile.Spec) string { return spec.JSON }), "\n"), strings.Join(lines, "\n")
}

func TestManifestsThatCannotBeRead(t *testing.T) {
	const good, empty = "{" + metadata + "}", `{"semantic_models": []}`
	for _, test := range [][3]string{
		{"missing", empty, "cannot read manifest.json"},
		{good, "missing", "cannot read semantic_manifest.json"},
		{strings.Replace(good, "v12", "v13", 1), empty, "unknown version"},
		{strings.Replace(good, "postgres", "snowflake", 1), empty, `the warehouse "snowflake"`},
		{"{}", empty, "not dbt's"},
		{"[]", empty, "expected a JSON object"},
		{"name: shop", empty, "manifest.json: invalid character"},
		{good, "{}", "not dbt's"},
		{good, `{"semantic_models": [], "project_configuration": {"dsi_package_version": {"major_version": "1"}}}`, "unknown version"},
	} {
		_, _, err := Translate(target(test[0], test[1]))
		assert.ErrorContains(t, err, test[2])
	}
}

func TestAManifestThatIsCutAnywhereIsRefused(t *testing.T) {
	manifest, err := os.ReadFile("testdata/shop/target/manifest.json")
	require.NoError(t, err)
	semantic, err := os.ReadFile("testdata/shop/target/semantic_manifest.json")
	require.NoError(t, err)
	whole := "{" + metadata + `, "nodes": {"a": {}, "b": {}}, "macros": null}`
	for size := range len(whole) {
		_, _, err = Translate(target(whole[:size], string(semantic)))
		assert.ErrorContains(t, err, "manifest.json is cut short", whole[:size])
	}
	for size := 0; size < len(semantic)-2; size += 997 {
		_, _, err = Translate(target(string(manifest), string(semantic[:size])))
		assert.ErrorContains(t, err, "semantic_manifest.json is cut short")
	}
}

// A sale has a town of its own, and another through its buyer.
const salesProject = `{"semantic_models": [
	{"name": "sales", "primary_entity": "sale", "defaults": {"agg_time_dimension": "day"},
	 "entities": [{"name": "buyer", "type": "foreign"}, {"name": "town", "type": "foreign"}],
	 "dimensions": [{"name": "day", "type": "time", "type_params": {"time_granularity": "day"}}, {"name": "hour", "type": "time", "type_params": {"time_granularity": "hour"}}],
	 "measures": [{"name": "total", "agg": "sum"}, {"name": "cents", "agg": "sum", "expr": "cents * 100"}, {"name": "middle", "agg": "median"}, {"name": "hourly", "agg": "sum", "agg_time_dimension": "hour"}]},
	{"name": "buyers", "entities": [{"name": "buyer", "type": "primary"}, {"name": "town", "type": "foreign"}]},
	{"name": "towns", "entities": [{"name": "town", "type": "primary"}], "dimensions": [{"name": "size", "type": "categorical"}]}],
 "metrics": [{"name": "above", "type": "derived", "type_params": {"expr": "tried", "metrics": [{"name": "tried"}]}},
	{"name": "total", "type": "simple", "type_params": {"measure": {"name": "total"}}}, {"name": "tried", %s}],
 "saved_queries": [{"name": "saved", "query_params": {"metrics": ["above"]}}]}`

func filtered(kind, template string) string {
	return fmt.Sprintf(`"type": %q, "type_params": {"measure": {"name": "total"}}, "filter": {"where_filters": [{"where_sql_template": %q}]}`, kind, template)
}

func TestWhatIsLeftOutTakesAllAboveIt(t *testing.T) {
	derived := func(expr, input string) string {
		return fmt.Sprintf(`"type": "derived", "type_params": {"expr": %q, "metrics": [%s]}`, expr, input)
	}
	const lastMonth = `{"name": "total", "offset_window": {"count": 1, "granularity": "month"}}`
	for metric, reason := range map[string]string{
		`"type": "conversion"`: "conversion",
		`"type": "cumulative", "type_params": {"measure": {"name": "total", "join_to_timespine": true},
			"cumulative_type_params": {"window": {"count": 1, "granularity": "month"}, "period_agg": "last"}}`: "March 31",
		filtered("simple", "{{ Dimension('town__size', entity_path=['buyer']) }} > 1"):            "not the only shortest route",
		filtered("simple", "{{ Dimension('town__colour') }} = 'red'"):                             "does not lead to one dimension",
		filtered("simple", "{{ Metric('total', group_by=['buyer']) }} > 1"):                       "Metric()",
		filtered("simple", "{{ TimeDimension('metric_time', 'fiscal_year') }} > '2025-01-01'"):    "fiscal_year",
		filtered("simple", "{{ TimeDimension('metric_time', 'day', date_part_name='dow') }} = 1"): "not supported",
		filtered("simple", "{% if x %} true {% endif %}"):                                         "not one SQL expression",
		filtered("simple", "true) OR (true"):                                                      "not one SQL expression",
		filtered("simple", "true} + {sales.total"):                                                "not one SQL expression",
		filtered("simple", "true; DROP TABLE t"):                                                  "not one SQL expression",
		filtered("simple", "'open"):                                                               "not one SQL expression",
		filtered("simple", "cents > 100"):                                                         "without Dimension()",
		`"type": "cumulative", "type_params": {"measure": {"name": "total", "join_to_timespine": true},
			"cumulative_type_params": {"window": {"count": 1, "granularity": "Months"}, "period_agg": "last"}}`: "March 31",
		filtered("simple", "sale__day > '2025-01-01'"):                                                          "without Dimension()",
		filtered("cumulative", "{{ TimeDimension('metric_time') }} > '2025-01-01'"):                             "after the window",
		derived("total", `{"name": "total", "offset_to_grain": "month"}`):                                       "offset_to_grain",
		derived("total", strings.Replace(lastMonth, "month", "sprint", 1)):                                      "sprint",
		derived("total) + (1", lastMonth):                                                                       "not one SQL expression",
		derived("above", `{"name": "above"}`):                                                                   "left out or missing",
		`"type": "cumulative", "type_params": {"measure": {"name": "middle"}}`:                                  "cannot be put in a window",
		`"type": "cumulative", "type_params": {"measure": {"name": "hourly"}}`:                                  "by the hour",
		`"type": "simple", "type_params": {"measure": {"name": "total", "fill_nulls_with": 5}}`:                 "fill_nulls_with",
		`"type": "simple", "type_params": {"metric_aggregation_params": {"semantic_model": "x", "agg": "sum"}}`: "left out or missing",
	} {
		definitions, leftOut := translate(t, "", fmt.Sprintf(salesProject, metric))
		assert.Regexp(t, `^left out metric "tried": .*\nleft out metric "above": .*\nleft out saved query "saved": .*$`, leftOut, metric)
		assert.Contains(t, leftOut, reason)
		assert.NotRegexp(t, "tried|above", definitions)
	}
}

func TestEachSpellingOfAMention(t *testing.T) {
	for template, sql := range map[string]string{
		`{{Dimension("town__size")}}`:                                         "{towns.size}",
		`{{ Dimension(name='size', entity_path=['town']) }}`:                  "{towns.size}",
		`{{ Entity('town') }}`:                                                "{sales.town}",
		`{{ Entity('town', entity_path=['buyer']) }}`:                         "{buyers.town}",
		`{{ TimeDimension('metric_time') }}`:                                  "{sales.day}::timestamp",
		`{{ Dimension('sale__day__month') }}`:                                 "date_trunc('month', {sales.day}::timestamp)",
		`{{ Dimension('metric_time').grain('YEAR') }}`:                        "date_trunc('year', {sales.day}::timestamp)",
		`{{ TimeDimension('sale__hour', time_granularity_name = 'week', ) }}`: "date_trunc('week', {sales.hour}::timestamp)",
	} {
		definitions, leftOut := translate(t, "", fmt.Sprintf(salesProject, filtered("simple", template+" IS NULL")))
		assert.Empty(t, leftOut)
		assert.Contains(t, definitions, "{sales.total | "+sql+" IS NULL}")
	}
}

func TestOnlyColumnsAreQualified(t *testing.T) {
	for sql, want := range map[string]string{
		`"Id"`:                                 `this."Id"`,
		`a || 'b' || s.f(c)::text`:             `(this.a || 'b' || s.f(this.c)::text)`,
		`extract(year FROM day) + date '2025'`: `(extract(year FROM this.day) + date '2025')`,
		`CAST(a AS double precision) + 1.5e3`:  `(CAST(this.a AS double precision) + 1.5e3)`,
		`time AT TIME ZONE 'UTC' IS NOT NULL`:  `(this.time AT TIME ZONE 'UTC' IS NOT NULL)`,
	} {
		assert.Equal(t, want, qualified("this", sql))
	}
}

func TestModelsFromTests(t *testing.T) {
	test := func(name, column, more string) string {
		return fmt.Sprintf(`, "test.%s_%s": {"attached_node": "staff", "column_name": %[2]q, "test_metadata": {"name": %[1]q, "kwargs": {"field": "id"}} %[3]s}`, name, column, more)
	}
	definitions, leftOut := translate(t, `"odd": {"resource_type": "model", "name": "1st", "description": "x"},
		"staff": {"resource_type": "model", "schema": "s", "name": "staff", "alias": "staff_2", "version": 2,
			"columns": {"Full Name": {"quote": true}, "count": {}}}`+
		test("unique", "badge", "")+test("unique", "desk", `, "config": {"where": "active"}`)+test("not_null", "desk", "")+
		test("unique", "id", "")+test("not_null", "id", "")+test("relationships", "boss", `, "depends_on": {"nodes": ["staff"]}`), `{"semantic_models": []}`)

	assert.Regexp(t, `^left out model "1st": .*\nleft out relationship "staff_v2.boss": .*$`, leftOut)
	for _, part := range []string{`"primary_key":["id"]`, `{"expr":"\"Full Name\"","name":"Full_Name"}`, `{"agg":"count","name":"count_"}`, `"source":"\"s\".\"staff_2\""`} {
		assert.Contains(t, definitions, part)
	}
}

func TestAByteOrderMarkChangesNothing(t *testing.T) {
	manifest, semantic := "{"+metadata+"}", fmt.Sprintf(salesProject, filtered("simple", "true"))
	want, _, err := Translate(target(manifest, semantic))
	require.NoError(t, err)
	got, _, err := Translate(target("\ufeff"+manifest, "\ufeff"+semantic))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestNodesThatDbtDoesNotBuild(t *testing.T) {
	definitions, leftOut := translate(t, `
		"inlined": {"resource_type": "model", "schema": "s", "name": "inlined", "description": "x", "config": {"materialized": "ephemeral"}},
		"off": {"resource_type": "model", "schema": "s", "name": "off", "description": "x", "config": {"enabled": false}}`,
		`{"semantic_models": []}`)
	assert.Empty(t, definitions)
	assert.Empty(t, leftOut)
}

func TestATestOfTheWholeModelCountsUnlessItIsDisabled(t *testing.T) {
	definitions, _ := translate(t, `"staff": {"resource_type": "model", "name": "staff"},
		"a": {"attached_node": "staff", "column_name": "desk", "config": {"enabled": false}, "test_metadata": {"name": "unique"}},
		"b": {"attached_node": "staff", "column_name": null, "test_metadata": {"name": "unique", "kwargs": {"column_name": "id"}}}`, `{"semantic_models": []}`)
	assert.Contains(t, definitions, `"primary_key":["id"]`)
}

func TestASavedQueryComparesATimeOnlyWithTheStartOfAPeriod(t *testing.T) {
	for where, isKept := range map[string]bool{
		"{{ TimeDimension('metric_time', 'month') }} >= '2025-02-01'":  true,
		"{{ TimeDimension('metric_time', 'month') }} >= '2025-02-15'":  false,
		"{{ TimeDimension('metric_time', 'quarter') }} = '2025-04-01'": true,
		"{{ TimeDimension('metric_time', 'quarter') }} = '2025-02-01'": false,
		"{{ Dimension('sale__day') }} < '2025-02-15'":                  true,
		"{{ Dimension('sale__day') }} < '2025-02-15 12:00'":            false,
		"{{ Dimension('sale__hour') }} <= '2025-02-15'":                false,
	} {
		project := strings.Replace(fmt.Sprintf(salesProject, filtered("simple", "true")), `["above"]`,
			fmt.Sprintf(`["total"], "where": {"where_filters": [{"where_sql_template": %q}]}`, where), 1)
		definitions, leftOut := translate(t, "", project)
		assert.Equal(t, isKept, strings.Contains(definitions, "semantic_query"), where)
		assert.Equal(t, isKept, leftOut == "", where)
	}
}

func TestASavedQueryHasItsMetricsGrain(t *testing.T) {
	for metric, grain := range map[string]string{
		`"type_params": {"measure": {"name": "hourly"}}`:                             "day",
		`"type_params": {"measure": {"name": "hourly"}}, "time_granularity": "hour"`: "hour",
		`"type_params": {"measure": {"name": "total"}}, "time_granularity": "month"`: "month",
	} {
		project := strings.Replace(fmt.Sprintf(salesProject, `"type": "simple", `+metric), `["above"]`, `["tried"], "group_by": ["Dimension('metric_time')"]`, 1)
		definitions, _ := translate(t, "", project)
		assert.Contains(t, definitions, "metric_time."+grain)
	}
}

func TestAModelOnTheRouteOfAFilterIsNotOptional(t *testing.T) {
	definitions, _ := translate(t, "", fmt.Sprintf(strings.Replace(salesProject, `, {"name": "town", "type": "foreign"}`, "", 1),
		filtered("simple", "{{ Dimension('town__size', entity_path=['buyer']) }} > 1")))
	assert.Contains(t, definitions, `"name":"towns","optional":true`)
	assert.NotContains(t, definitions, `"name":"buyers","optional"`)
}
