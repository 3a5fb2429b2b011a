package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

var upgradeFrom = flag.String("upgrade-from", "", "the pg_config of an older version for TestPgUpgrade to start from")

// furnish defines one of everything that users can store.
func (c *cluster) furnish() { c.furnishAs("postgres") }

func (c *cluster) furnishAs(author string) {
	c.admin(`SET ROLE ` + author + `; CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE sales (id int PRIMARY KEY, amount int); CREATE TABLE dropped (id int PRIMARY KEY);
		INSERT INTO sales VALUES (1, 10), (2, 30); CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE RETURN 2 * n;
		SELECT aidb.create_sql_tool('feel', 'd', 'SELECT ${m} AS m', aidb.tool_params(aidb.tool_param('m', 'mood', 'd'))),
			aidb.create_function_tool('twice(int)'), aidb.annotate_table('sales', 'In cents.'), aidb.annotate_table('dropped', 'Gone.'),
			aidb.create_semantic_model(aidb.draft_semantic_model('dropped')),
			aidb.create_semantic_model('{"name": "sales", "source": "public.sales", "measures": [{"name": "total", "agg": "sum", "expr": "amount"}]}');
		SELECT aidb.create_metric('{"name": "doubled", "kind": {"derived": {"expr": "2 * {sales.total}"}}}'); DROP TABLE dropped`)
	owner := c.agent("owner")
	c.admin("GRANT SELECT ON sales TO owner; GRANT CREATE ON SCHEMA materialized TO owner")
	owner.ok("materialize", args{"name": "kept", "sql": "TABLE public.sales"})
}

func (c *cluster) checkFurnished(database string) {
	owner := c.as("owner", "sesame").at(c.URL() + "/" + database)
	assert.Equal(c.t, `[{"m":"glad"}]`, owner.ok("feel", args{"m": "glad"}))
	assert.Equal(c.t, `[{"twice":42}]`, owner.ok("twice", args{"n": 21}))
	assert.Contains(c.t, owner.ok("describe_table", args{"table": "sales"}), "In cents.")
	assert.Regexp(c.t, `"rows":\[\[40,"?80`, owner.ok("semantic_query", args{"measures": []string{"sales.total", "doubled"}}))
	assert.Equal(c.t, `[{"count":2}]`, owner.sql("SELECT count(*) FROM materialized.kept"))
	c.adminIn(database, "INSERT INTO sales VALUES (3, 2); SELECT aidb.create_sql_tool('another', 'd', 'SELECT 1')")
	assert.Contains(c.t, owner.ok("refresh_table", args{"table": "materialized.kept"}), `"rows_written":3`)
	assert.Contains(c.t, owner.toolNames(), "another")
}

func mustRun(t testing.TB, command *exec.Cmd) {
	t.Helper()
	code, output := finish(t, command)
	require.Zero(t, code, output)
}

// restoreCopy dumps the database, with the least rights that the docs allow, into a new one named "restored".
func (c *cluster) restoreCopy() {
	c.t.Helper()
	c.admin("CREATE DATABASE restored OWNER " + c.value("SELECT datdba::regrole FROM pg_database WHERE datname = 'postgres'"))
	c.admin("CREATE ROLE backup IN ROLE pg_read_all_data")
	mustRun(c.t, c.Command("pg_dump", "--role", "backup", "-Fc", "-f", "dump", "postgres"))
	mustRun(c.t, c.Command("pg_restore", "--exit-on-error", "-d", "restored", "dump"))
}

func TestDumpAndRestore(t *testing.T) {
	t.Parallel()
	db := start(t, "database", "postgres, restored")
	db.furnish()
	db.restoreCopy()
	db.checkFurnished("restored")
}

func TestTheDatabaseOwnerCanDump(t *testing.T) {
	t.Parallel()
	db := start(t, "database", "postgres, restored")
	db.furnish()
	// It needs the right to read the users' own tables, as it would without the extension.
	db.admin(`CREATE ROLE keeper; ALTER DATABASE postgres OWNER TO keeper; GRANT SELECT ON sales, materialized.kept TO keeper`)
	db.admin("CREATE DATABASE restored")
	mustRun(t, db.Command("pg_dump", "--role", "keeper", "-f", "dump.sql", "postgres"))
	mustRun(t, db.Command("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", "dump.sql", "restored"))
	db.checkFurnished("restored")
}

func TestPgUpgrade(t *testing.T) {
	t.Parallel()
	older := installation
	if *upgradeFrom != "" {
		var err error
		older, err = sandbox.InstallFor(*upgradeFrom)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, older.Remove()) })
	}
	// Versions differ in their default, and both sides must agree.
	options := sandbox.Options{InitdbArgs: []string{"--data-checksums"}}
	started, err := older.NewCluster(options)
	require.NoError(t, err)
	old, upgraded := adopt(t, started), boot(t, options)
	old.admin("CREATE EXTENSION mcp_endpoint")
	require.NoError(t, old.WaitServing())
	old.furnish()
	require.NoError(t, old.Stop("fast"))
	require.NoError(t, upgraded.Stop("fast"))

	mustRun(t, upgraded.Command("pg_upgrade", "--retain", "--no-sync", "-b", older.BinDir, "-B", installation.BinDir,
		"-d", old.DataDir, "-D", upgraded.DataDir, "-p", fmt.Sprint(old.Port), "-P", fmt.Sprint(upgraded.Port)))
	logs, _ := filepath.Glob(filepath.Join(upgraded.DataDir, "pg_upgrade_output.d/*/log/pg_upgrade_server.log"))
	require.Len(t, logs, 1)
	serverLog, err := os.ReadFile(logs[0])
	require.NoError(t, err)
	assert.Contains(t, string(serverLog), "ready to accept connections")
	assert.NotContains(t, string(serverLog), "mcp_endpoint: serving")

	require.NoError(t, upgraded.Start())
	require.NoError(t, upgraded.WaitServing())
	upgraded.checkFurnished("postgres")
}
