package dbt

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

const guide = "docs/dbt.md"

// build does to the database what dbt build does: the schema stays, and every table and view in it is new.
func build(db *harness.Cluster) {
	psql := db.Command("psql", "-X", "-v", "ON_ERROR_STOP=1")
	psql.Stdin = strings.NewReader("SET ROLE builder;\n" + strings.Replace(harness.ReadSource(db.T, shop+"tables.sql"), "CREATE SCHEMA shop;",
		"CREATE SCHEMA IF NOT EXISTS shop; DROP TABLE IF EXISTS shop.customers, shop.orders, shop.raw_order_items, shop.days CASCADE;", 1))
	harness.MustRun(db.T, psql)
}

func TestTheShopAnswersAsMetricFlowDoes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := start(t)
	target := saveTarget(t, db.Dir, harness.ReadSource(t, shop+"target/manifest.json"), harness.ReadSource(t, shop+"target/semantic_manifest.json"))

	var printed string
	for _, step := range strings.Split(harness.DocExample(t, guide, "$ dbt build"), "$ ")[1:] {
		command, want, _ := strings.Cut(step, "\n")
		if command == "dbt build" {
			build(db)
			continue
		}
		shell := exec.Command("sh", "-c", command)
		shell.Dir, shell.Env = db.Dir, append(db.LoginEnv("builder"), "PATH="+filepath.Dir(harness.ProgramPath())+":"+os.Getenv("PATH"))
		code, output := harness.Finish(t, shell)
		require.Equal(t, 0, code, output)
		assert.Equal(t, want, output)
		printed += output
	}
	assert.Contains(t, db.Runs("nobody", 1, "from-dbt", "--strict", target), "name: revenue\n")
	db.Admin("DO $$ BEGIN EXECUTE format('GRANT builder TO %s', (SELECT datdba::regrole FROM pg_database WHERE datname = 'postgres')); END $$")
	analyst := db.As("analyst", db.Admin(harness.DocExample(t, guide, "create_agent"))[0][1])

	build(db)
	call, reply, _ := strings.Cut(strings.TrimPrefix(harness.DocExample(t, guide, "analyst>"), "analyst> semantic_query "), "\n")
	assert.Contains(t, analyst.OK("semantic_query", call), strings.Trim(reply, ".\n"))

	type answer struct {
		Query struct {
			Metrics  []string
			GroupBys []string `json:"group_bys"`
		}
		Rows [][]any
	}
	compared, revenue := 0, map[string]map[string]float64{}
	for _, a := range harness.Decode[[]answer](t, harness.ReadSource(t, shop+"answers.json")) {
		metric, by, want := a.Query.Metrics[0], strings.Join(a.Query.GroupBys, ""), figures(t, a.Rows)
		if strings.Contains(printed, strconv.Quote(metric)) {
			continue
		}
		request := args{"measures": a.Query.Metrics}
		if by != "" {
			request["dimensions"] = []string{strings.NewReplacer("order__", "orders.", "__", ".").Replace(by)}
		}
		if by != "" && strings.HasPrefix(metric, "revenue_") {
			request["filters"] = []args{{"member": "metric_time", "op": "in_range", "values": []string{"2024-12-01", "2025-06-30"}}} // The time spine.
		}
		got := figures(t, harness.Decode[[][]any](t, rowsOf(analyst, request)))
		switch metric {
		case "revenue":
			revenue[by] = want
		case "units_per_order":
			assert.True(t, by != "" || got[""] > want[""], "the remainder is kept")
			for key := range got {
				got[key] = math.Trunc(got[key])
			}
		case "revenue_change":
			addChangesBesideEmptyPeriods(want, revenue[by], by)
		case "revenue_filled":
			assert.Len(t, harness.Decode[[]any](t, rowsOf(analyst, request)), len(a.Rows))
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)), "%s by %s", metric, by)
		assert.InDeltaMapValues(t, want, got, 1e-9, "%s by %s", metric, by)
		compared++
	}
	assert.Equal(t, 55, compared)

	example := db.Value("SELECT examples[1] FROM aidb.table_notes WHERE examples <> '{}'")
	assert.Equal(t, `[["2025-04-01","NO",80,1],["2025-03-01","NO",20,1],["2025-01-01","NO",10,1],["2025-01-01","PE",5,1]]`,
		rowsOf(analyst, example[strings.Index(example, "{"):]))
}

// figures has the values that are neither null nor 0, by their day.
func figures(t *testing.T, rows [][]any) map[string]float64 {
	values := map[string]float64{}
	for _, row := range rows {
		if row[len(row)-1] == nil {
			continue
		}
		value, err := strconv.ParseFloat(fmt.Sprint(row[len(row)-1]), 64)
		require.NoError(t, err)
		if value != 0 {
			values[strings.TrimSuffix(fmt.Sprint(row[:len(row)-1]...), "T00:00:00")] = value
		}
	}
	return values
}

// addChangesBesideEmptyPeriods works out the changes that dbt has as null, since one of their two periods is empty.
func addChangesBesideEmptyPeriods(changes, revenue map[string]float64, by string) {
	for day := time.Date(2025, 2, 1, 0, 0, 0, 0, time.UTC); day.Month() < time.July; day = day.AddDate(0, 0, 1) {
		earlier := day.AddDate(0, -1, 0)
		if earlier.Month() == day.Month() {
			earlier = day.AddDate(0, 0, -day.Day())
		}
		now, before := revenue[day.Format(time.DateOnly)], revenue[earlier.Format(time.DateOnly)]
		if (now == 0) != (before == 0) && (day.Day() == 1 || by == "metric_time__day") {
			changes[day.Format(time.DateOnly)] = now - before
		}
	}
}

func TestAProjectWithoutASemanticLayer(t *testing.T) {
	t.Parallel()
	db := start(t)
	build(db)
	importProject(db, harness.ReadSource(t, shop+"target/manifest.json"), `{"semantic_models": [], "metrics": []}`)
	agent := db.Agent("agent")
	db.Admin("GRANT pg_read_all_data TO agent")

	assert.Equal(t, `[["NO",6],["PE",2],[null,2]]`, rowsOf(agent, `{"measures": ["order_items.count"], "dimensions": ["customers.country"]}`))
	assert.Equal(t, `[["open",1],["paid",2],["returned",1],[null,1]]`, rowsOf(agent, `{"measures": ["customers.count"], "dimensions": ["orders.status"]}`))
	described := agent.DescribeTable("shop.orders")
	for _, text := range []string{"Returned orders stay here.", "Whole euros, with tax.", "One of: open, paid, returned."} {
		assert.Contains(t, described, text)
	}
}

// BenchmarkLargeManifest translates 100 MB: 3,500 models of 20 described columns, each with its SQL and four tests.
func BenchmarkLargeManifest(b *testing.B) {
	var manifest, columns strings.Builder
	for i := range 20 {
		fmt.Fprintf(&columns, `,"column_%d": {"name": "column_%[1]d", "description": "What column %[1]d holds, in a sentence.", "meta": {}, "tags": []}`, i)
	}
	code := strings.Repeat(`select a, b from {{ ref('earlier') }} where a > 0\n`, 90)
	manifest.WriteString(`{"metadata": {"dbt_schema_version": "v12.json", "adapter_type": "postgres"}, "nodes": {"first": {}`)
	for i := range 3500 {
		fmt.Fprintf(&manifest, `,"model.m%d": {"resource_type": "model", "schema": "s", "name": "m%[1]d", "columns": {%s}, "raw_code": "%s", "compiled_code": "%[3]s"}`,
			i, columns.String()[1:], code)
		for _, test := range []string{"unique", "not_null", "accepted_values", "relationships"} {
			fmt.Fprintf(&manifest, `,"test.%s_%d": {"attached_node": "model.m%[2]d", "column_name": "column_0", "depends_on": {"nodes": ["model.m%d"]},
				"test_metadata": {"name": "%[1]s", "kwargs": {"field": "column_0", "values": [1]}}, "compiled_code": "%[4]s"}`, test, i, (i+1)%3500, code)
		}
	}
	target := saveTarget(b, b.TempDir(), manifest.String()+"}}", `{"semantic_models": []}`)
	var peak float64
	for b.Loop() {
		command := harness.Program(b, nil, "from-dbt", "--strict", target)
		output, err := command.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, command.Start())
		// The work is done at the first byte, and the full pipe keeps the process alive.
		_, err = output.Read(make([]byte, 1))
		require.NoError(b, err)
		peak = max(peak, harness.PeakMB(b, command.Process.Pid))
		_, err = io.Copy(io.Discard, output)
		require.NoError(b, errors.Join(err, command.Wait()))
	}
	b.ReportMetric(float64(manifest.Len())/1e6, "manifest-MB")
	b.ReportMetric(peak, "peak-MB")
}
