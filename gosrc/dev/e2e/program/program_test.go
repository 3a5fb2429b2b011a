package program

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/version"
)

func TestProgramExitCodes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		arguments string
		code      int
		want      string
	}{
		{"--help", 0, "apply"}, {"--version", 0, version.Number}, {"stdio --help", 0, "--remote"},
		{"frobnicate", 2, "unknown command"}, {"check", 2, "--help"}, {"apply", 2, "at least 1"}, {"stdio --nope", 2, "unknown flag"},
		{"stdio --remote http://localhost/mcp --dsn x", 2, "no effect"}, {"stdio --cacert x", 2, "--remote"},
		{"stdio --import-urls localhost/data", 2, "--import-urls"}, {"stdio --toolsets shema", 1, "no toolset"}, {"apply missing.yaml", 1, "missing.yaml"},
		// With no input, the program would open no connection even if it accepted these.
		{"stdio --remote http://db.invalid/mcp", 1, "plain HTTP"}, {"stdio --remote http://me:secret@localhost/mcp", 1, "PGPASSWORD"},
	} {
		code, output := harness.Finish(t, harness.Program(t, nil, strings.Fields(c.arguments)...))
		assert.Equal(t, c.code, code, c.arguments)
		assert.Contains(t, output, c.want, c.arguments)
		assert.NotContains(t, output, "secret")
	}
}

func TestCheckNamesTheFirstFix(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Agent("reader")
	db.Admin("CREATE ROLE outsider LOGIN PASSWORD 'sesame'; CREATE ROLE other LOGIN PASSWORD 'different'; CREATE TABLE t (); GRANT SELECT ON t TO reader")
	expect := func(role string, code int, want string, arguments ...string) {
		t.Helper()
		got, output := harness.Finish(t, harness.Program(t, db.LoginEnv(role), append([]string{"check"}, arguments...)...))
		assert.Equal(t, code, got, output)
		assert.Regexp(t, "(?s)"+want, output)
	}
	plain := db.URL()
	expect("reader", 0, `ok +login +role reader.*on 1 tables.*ok +tools +\d+ are listed`, plain)
	expect("reader", 1, "FAIL +TLS.*Use http://", strings.Replace(plain, "http:", "https:", 1))
	expect("reader", 1, "FAIL +MCP.*End the URL with /mcp", db.Base())
	expect("", 1, "FAIL +login.*Set PGUSER", plain)
	expect("other", 1, "FAIL +login +password authentication failed.*Correct PGUSER", plain)
	expect("postgres", 1, "FAIL +login.*pg_hba.conf", plain)
	expect("outsider", 1, `FAIL +grants.*GRANT aidb_users TO "outsider"`, plain)

	secure := db.ServeTLS("first")
	expect("reader", 1, "FAIL +TLS.*Use https://", plain)
	expect("reader", 1, "FAIL +TLS.*--cacert", secure.URL)
	expect("reader", 0, "certificate is trusted", "--cacert", secure.CertFile, secure.URL)

	require.NoError(t, db.Stop("fast"))
	expect("reader", 1, "FAIL +reachable.*aidb.endpoint_status", secure.URL)
}

func TestApplyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE orders (id int PRIMARY KEY, amount int); INSERT INTO orders VALUES (1, 10), (2, 30);
		GRANT SELECT ON orders TO PUBLIC; CREATE ROLE author LOGIN PASSWORD 'sesame' IN ROLE aidb_admins`)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"metrics.json": `{"metrics": [{"name": "doubled", "kind": {"derived": {"expr": "2 * {average}"}}},
			{"name": "average", "kind": {"ratio": {"numerator": "orders.revenue", "denominator": "orders.count"}}}]}`,
		"orders.yaml": "- name: orders\n  source: public.orders\n  measures:\n    - {name: revenue, agg: sum, expr: amount}\n    - {name: count, agg: count}\n",
		"effect.yaml": "metrics:\n- {name: a, kind: {derived: {expr: '{b}'}}}\n- {name: b, kind: {derived: {expr: '{orders.cuont}'}}}\n",
		"pair.yaml":   "- {name: a, source: orders, relationships: [{name: r, kind: one_to_one, target: b, on: this.id = b.id}]}\n- {name: b, source: orders}\n",
		"moved.yaml":  "- {name: a, source: orders, relationships: [{name: r, kind: one_to_one, target: b, on: this.id = b.key}]}\n- {name: b, source: keys}\n",
		"broken.yaml": "models:\n  - name: broken\n    source: public.orders\n    measures:\n      - name: x\n        agg: sum\n        expr: amuont\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	expect := func(role string, code int, want string, files ...string) {
		t.Helper()
		command := harness.Program(t, db.LoginEnv(role), append([]string{"apply"}, files...)...)
		command.Dir = dir
		got, output := harness.Finish(t, command)
		assert.Equal(t, code, got, output)
		assert.Contains(t, output, want)
	}

	expect("author", 1, `broken.yaml:7: measures[0].expr: column "amuont" does not exist`, "orders.yaml", "broken.yaml")
	expect("author", 1, `orders.yaml:1: "orders" is already defined at orders.yaml:1`, "orders.yaml", "orders.yaml")
	expect("reader", 1, "permission denied", "orders.yaml")
	expect("author", 1, `effect.yaml:3: kind.derived.expr: there is no measure or metric "orders.cuont"`, "orders.yaml", "effect.yaml")
	assert.Equal(t, "0", db.Value("SELECT count(*) FROM aidb.semantic_models"))

	for range 2 {
		expect("author", 0, "models 1, metrics 2", "metrics.json", "orders.yaml")
	}
	assert.Regexp(t, `"rows":\[\["40(\.0+)?"\]\]`, reader.OK("semantic_query", args{"measures": []string{"doubled"}}))

	expect("author", 0, "models 2", "pair.yaml")
	expect("author", 1, "moved.yaml:2: source: there is no permanent table", "moved.yaml")
	db.Admin("CREATE TABLE keys (key int)")
	expect("author", 0, "models 2", "moved.yaml")
	assert.Equal(t, "keys", db.Value("SELECT source FROM aidb.semantic_models WHERE name = 'b'"))
}
