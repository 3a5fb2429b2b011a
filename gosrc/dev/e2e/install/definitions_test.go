package install

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestExportAndApplyGoRound(t *testing.T) {
	t.Parallel()
	db := harness.StartAuthoring(t)
	empty := db.Save("empty.yaml", db.Runs("author", 0, "export"))
	db.Admin(harness.ReadSource(t, "gosrc/dev/demo/tools.sql") + harness.ReadSource(t, "gosrc/dev/demo/models.sql"))
	furnish(db)
	db.Admin(`DELETE FROM aidb.note_definitions WHERE relation = 'public.dropped';
		SELECT aidb.delete_semantic_model('dropped'), aidb.annotate_table('shop.orders', E'\t"Größe": 1\r\n # ', '{null_,007}', '{status}'),
		aidb.create_sql_tool('odd', '', E'\n  SELECT ${a}, ${b}, ${c}, ${d}; -- end ', aidb.tool_params(
			aidb.tool_param('a', 'numeric', '', default_value => 0.10), aidb.tool_param('b', 'text[]', 'no', default_value => ARRAY['a b', NULL]),
			aidb.tool_param('c', 'jsonb', '', default_value => '{"k": null}'), aidb.tool_param('d', '"char"', '', false)), read_only => false);
		SELECT aidb.create_sql_tool('wordy', repeat('word ', 200000), 'SELECT 1');
		ALTER TABLE sales RENAME TO "Sales, net"`)
	const tools = "SELECT * FROM aidb.tool_definitions ORDER BY name"
	stored, exported := db.Admin(tools), db.Runs("author", 0, "export")
	all := db.Save("all.yaml", exported)

	db.Admin("SELECT aidb.create_sql_tool('extra', 'd', 'SELECT 1'), aidb.annotate_table('shop.orders', 'Other.'), aidb.delete_metric('doubled')")
	const changes = "create metric doubled\nchange note shop.orders\ndelete tool extra\n"
	drifted := db.Runs("author", 0, "export")
	assert.Regexp(t, "^"+changes+"would apply: ", db.Runs("author", 0, "apply", "--prune", "--dry-run", all))
	assert.Equal(t, drifted, db.Runs("author", 0, "export"))
	assert.Regexp(t, "^"+changes+"applied: ", db.Runs("author", 0, "apply", "--prune", all))
	assert.Equal(t, exported, db.Runs("author", 0, "export"))

	db.Runs("author", 0, "apply", "--prune", empty)
	assert.Equal(t, "tools: []\nnotes: []\nmodels: []\nmetrics: []\n", db.Runs("author", 0, "export"))
	db.Runs("author", 0, "apply", all)
	assert.Equal(t, exported, db.Runs("author", 0, "export"))
	assert.Equal(t, stored, db.Admin(tools))
}

func TestTheDocsDefinitionsApply(t *testing.T) {
	t.Parallel()
	db := harness.StartAuthoring(t)
	file := db.Save("shop.yaml", harness.DocExample(t, "docs/definitions.md", "sql_statement:"))
	assert.Contains(t, harness.DocExample(t, "docs/definitions.md", "--dry-run"), db.Runs("author", 0, "apply", "--dry-run", file))
	db.Runs("author", 0, "apply", file)
	author := db.As("author", "sesame")
	assert.Len(t, harness.Decode[[]args](t, author.OK("orders_in", nil)), 10)
	assert.Contains(t, author.OK("describe_table", args{"table": "shop.orders"}), "Returned orders")
}

func TestABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	db := harness.StartAuthoring(t)
	db.Admin(harness.ReadSource(t, "gosrc/dev/demo/tools.sql") + harness.ReadSource(t, "gosrc/dev/demo/models.sql") + "CREATE SEQUENCE runs; GRANT ALL ON runs TO author")
	before := db.Runs("author", 0, "export")
	good := db.Save("good.yaml", "tools: [{name: fine, description: d, sql_statement: SELECT 1}]\nnotes: [{relation: shop.orders, wiki: New.}]")
	const tool = "tools:\n- description: d\n  name: t\n"
	const withParam = tool + "  sql_statement: SELECT ${a}\n  params:\n  - name: a\n"
	for content, want := range map[string]string{
		"":                             ":1: the file holds no",
		"tools:":                       ":1: the file holds no",
		"tools: [7]":                   ":1: spec: must be an object",
		tool:                           ":2: sql_statement: is required",
		tool + "  sql: SELECT 1":       ":4: sql: unknown key",
		tool + "  sql_statement: SELE": ":4: sql_statement: syntax error",
		tool + "  sql_statement: SELECT 1; SELECT nextval('public.runs')":                ":4: sql_statement: expected exactly one",
		tool + "  sql_statement: SELECT 1\n  read_only: no":                              ":5: read_only: must be of type boolean",
		tool + "  sql_statement: SELECT 1\n  params: [{name: a, type: int}]":             `:5: params: parameter "a" is not used`,
		withParam + "    type: itn":                                                      `:7: params[0].type: type "itn" does not exist`,
		withParam + "    type: int[]\n    default_value: [1, x]":                         ":8: params[0].default_value: invalid default",
		"tools:\n- function: pg_backend_pid\n  name: query":                              ":3: name: tool name",
		"tools:\n- function: pg_backend_pid\n  name: fine":                               `:2: "fine" is already defined at good.yaml:1`,
		"tools:\n- name: t\n  function: shop.nothing()":                                  ":3: function: function",
		"tools:\n- function: now()\n  read_only: true":                                   ":3: read_only: unknown key",
		"notes:\n- wiki: w\n  relation: nothing":                                         ":3: relation: there is no permanent table",
		"notes:\n- relation: orders":                                                     `:2: "shop.orders" is already defined at good.yaml:2`,
		"notes:\n- relation: products\n  examples:\n  - 1":                               ":4: examples[0]: must be a string",
		"metrics:\n- name: m\n  kind: {derived: {expr: '2 * {orders.count}'}} # pruned.": ":3: kind.derived.expr: there is no measure",
	} {
		assert.Contains(t, db.Runs("author", 1, "apply", "--prune", good, db.Save("bad.yaml", content)), "bad.yaml"+want)
	}
	assert.Equal(t, before, db.Runs("author", 0, "export"))
	assert.Equal(t, "f", db.Value("SELECT is_called FROM runs"))
}

func TestExportIsTheWayRoundADumpWithoutASchema(t *testing.T) {
	t.Parallel()
	db := harness.StartAuthoring(t)
	db.Admin(harness.ReadSource(t, "gosrc/dev/demo/tools.sql") + harness.ReadSource(t, "gosrc/dev/demo/models.sql"))
	furnish(db)
	assert.Contains(t, db.Runs("author", 1, "export", "--exclude-schema", "shpo"), `"shpo" does not exist`)
	exported := db.Runs("author", 0, "export", "--exclude-schema", "shop")
	assert.Contains(t, exported, "source: public.dropped")

	db.Admin("CREATE DATABASE restored")
	harness.MustRun(t, db.Command("pg_dump", "-Fc", "-f", "dump", "--exclude-schema", "shop", "postgres"))
	harness.MustRun(t, db.Command("pg_restore", "--exit-on-error", "-d", "restored", "dump"))
	const counts = "SELECT (SELECT count(*) FROM aidb.semantic_models), (SELECT count(*) FROM aidb.note_definitions)"
	assert.Equal(t, db.Admin(counts), db.AdminIn("restored", counts))
	db.Runs("author", 0, "apply", "--dsn", "dbname=restored", "--prune", db.Save("rest.yaml", exported))
	assert.Equal(t, exported, db.Runs("author", 0, "export", "--dsn", "dbname=restored"))
	checkFurnished(db, "restored")
}

func TestExportLeavesOutWhatRestsOnAnExcludedModel(t *testing.T) {
	t.Parallel()
	db := harness.StartAuthoring(t)
	db.Admin(harness.ReadSource(t, "gosrc/dev/demo/models.sql") + "CREATE SCHEMA archive; ALTER TABLE shop.products SET SCHEMA archive")
	rest := db.Save("rest.yaml", db.Runs("author", 0, "export", "--exclude-schema", "archive"))
	db.Admin("DROP SCHEMA archive CASCADE")
	assert.Contains(t, db.Runs("author", 0, "apply", "--prune", rest), "applied: models 1, metrics 0")
}

func TestAStrayConnectionStringIsNotRepeated(t *testing.T) {
	t.Parallel()
	for _, arguments := range [][]string{{"install", "postgres://me:hunter2@db/shop"}, {"apply", "--dsn", "dbname=shop", "password=hunter2", "a.yaml"}} {
		code, output := harness.Finish(t, harness.Program(t, nil, arguments...))
		assert.Equal(t, 2, code)
		assert.Contains(t, output, "--dsn")
		assert.NotContains(t, output, "hunter2")
	}
}
