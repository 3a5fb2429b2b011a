package dbt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// applyProject returns what apply prints for a project's translation.
func applyProject(db *harness.Cluster, code int, manifest, semanticManifest string) string {
	translated := db.Runs("nobody", 0, "from-dbt", saveTarget(db.T, db.Dir, manifest, semanticManifest))
	return db.Runs("builder", code, "apply", db.Save("dbt.yaml", translated))
}

func TestWhatTheDatabaseRefusesIsLeftOut(t *testing.T) {
	t.Parallel()
	db := start(t)
	agent := db.Agent("agent")
	const manifest = `{"metadata": {"dbt_schema_version": "v12.json", "adapter_type": "postgres"}, "nodes": {
		"model.sales": {"resource_type": "model", "schema": "mart", "name": "sales", "columns": {"gone": {}, "raw": {}, "tags": {}, "town": {"description": "Where"}}},
		"model.unbuilt": {"resource_type": "model", "schema": "mart", "name": "unbuilt", "description": "Its build failed"}}}`
	const plain = `{"semantic_models": []}`
	const semantic = `{"semantic_models": [{"name": "sales", "node_relation": {"schema_name": "mart", "alias": "sales"}, "defaults": {"agg_time_dimension": "day"},
		"dimensions": [{"name": "tags", "type": "categorical"}, {"name": "day", "type": "time", "type_params": {"time_granularity": "day"}}],
		"measures": [{"name": "total", "agg": "sum", "expr": "amount"}, {"name": "rows", "agg": "sum", "expr": "1"}]}],
	 "metrics": [{"name": "total", "type": "simple", "type_params": {"measure": {"name": "total"}}},
		{"name": "rows", "type": "simple", "type_params": {"measure": {"name": "rows"}}},
		{"name": "mean", "type": "derived", "type_params": {"expr": "total / rows", "metrics": [{"name": "total"}, {"name": "rows"}]}},
		{"name": "twice", "type": "derived", "type_params": {"expr": "2 * mean", "metrics": [{"name": "mean"}]}}]}`

	assert.Contains(t, applyProject(db, 1, manifest, plain), "there is no permanent table", "before the first build")
	db.Admin(`CREATE SCHEMA mart; CREATE TABLE mart.sales (day date, town text, amount int, raw json, tags text[]);
		INSERT INTO mart.sales VALUES ('2025-01-01', 'Oslo', 5); GRANT pg_read_all_data TO agent`)
	assert.Contains(t, applyProject(db, 1, manifest, plain), "permission denied")
	db.Admin("GRANT USAGE ON SCHEMA mart TO builder")

	printed := applyProject(db, 0, manifest, plain)
	for _, part := range []string{`member "sales.gone"`, `member "sales.raw"`, `member "sales.tags"`, `model "unbuilt"`, "note: relation"} {
		assert.Contains(t, printed, "left out "+part)
	}
	assert.Contains(t, printed, "applied: models 1, metrics 0, tools 0, notes 1")
	assert.Equal(t, `[["Oslo",1]]`, rowsOf(agent, `{"measures": ["sales.count"], "dimensions": ["sales.town"]}`))

	assert.Contains(t, applyProject(db, 0, manifest, semantic), "applied: models 1, metrics 4")
	printed = applyProject(db, 0, manifest, strings.Replace(semantic, "total / rows", "safe_divide(total, rows)", 1))
	assert.Regexp(t, `left out metric "mean": .*safe_divide.*\n.*left out metric "twice"`, printed)
	assert.Equal(t, "rows total", db.Value("SELECT string_agg(name, ' ' ORDER BY name) FROM aidb.metrics"), "no metric stays in its old form")

	printed = applyProject(db, 0, manifest, strings.Replace(semantic, `"amount"`, `"price"`, 1))
	assert.Contains(t, printed, `left out member "sales.total"`)
	assert.Contains(t, printed, "applied: models 1, metrics 1")
	assert.Equal(t, `[[1]]`, rowsOf(agent, `{"measures": ["rows"]}`))

	twice := "models: [{name: a, source: mart.sales, optional: true}, {name: a, source: mart.sales, optional: true}]"
	assert.Contains(t, db.Runs("builder", 1, "apply", db.Save("twice.yaml", twice)), "already defined")
	mixed := `metrics: [{name: a, kind: {}, optional: true}, {name: b, kind: {derived: {expr: "{a}"}}}]`
	assert.Contains(t, db.Runs("builder", 1, "apply", db.Save("mixed.yaml", mixed)), `no measure or metric "a"`)
}
