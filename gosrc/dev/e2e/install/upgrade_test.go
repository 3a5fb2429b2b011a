package install

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

var upgradeFrom = flag.String("upgrade-from", "", "the pg_config of an older version for TestPgUpgrade to start from")

// furnish defines one of everything that users can store.
func furnish(c *harness.Cluster) { furnishAs(c, "postgres") }

func furnishAs(c *harness.Cluster, author string) {
	c.Admin("SET ROLE " + author + ";" + testdata(c, "definitions.sql"))
	owner := c.Agent("owner")
	c.Admin("GRANT SELECT ON sales TO owner; GRANT CREATE ON SCHEMA materialized TO owner")
	owner.OK("materialize", args{"name": "kept", "sql": "TABLE public.sales"})
}

func checkFurnished(c *harness.Cluster, database string) {
	owner := c.As("owner", "sesame").At(c.URL() + "/" + database)
	assert.Equal(c.T, `[{"m":"glad"}]`, owner.OK("feel", args{"m": "glad"}))
	assert.Equal(c.T, `[{"twice":42}]`, owner.OK("twice", args{"n": 21}))
	assert.Contains(c.T, owner.OK("describe_table", args{"table": "sales"}), "In cents.")
	assert.Regexp(c.T, `"rows":\[\[40,"?80`, owner.OK("semantic_query", args{"measures": []string{"sales.total", "doubled"}}))
	assert.Equal(c.T, `[{"count":2}]`, owner.SQL("SELECT count(*) FROM materialized.kept"))
	c.AdminIn(database, "INSERT INTO sales VALUES (3, 2); SELECT aidb.create_sql_tool('another', 'd', 'SELECT 1')")
	assert.Contains(c.T, owner.OK("refresh_table", args{"table": "materialized.kept"}), `"rows_written":3`)
	assert.Contains(c.T, owner.ToolNames(), "another")
}

func TestDumpAndRestore(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "database", "postgres, restored")
	furnish(db)
	db.RestoreCopy()
	checkFurnished(db, "restored")
}

func TestTheDatabaseOwnerCanDump(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "database", "postgres, restored")
	furnish(db)
	// It needs the right to read the users' own tables, as it would without the extension.
	db.Admin(`CREATE ROLE keeper; ALTER DATABASE postgres OWNER TO keeper; GRANT SELECT ON sales, materialized.kept TO keeper`)
	db.Admin("CREATE DATABASE restored")
	harness.MustRun(t, db.Command("pg_dump", "--role", "keeper", "-f", "dump.sql", "postgres"))
	harness.MustRun(t, db.Command("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", "dump.sql", "restored"))
	checkFurnished(db, "restored")
}

func TestPgUpgrade(t *testing.T) {
	t.Parallel()
	older := harness.Installation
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
	old, upgraded := harness.Adopt(t, started), harness.Boot(t, options)
	old.Admin("CREATE EXTENSION mcp_endpoint")
	require.NoError(t, old.WaitServing())
	furnish(old)
	require.NoError(t, old.Stop("fast"))
	require.NoError(t, upgraded.Stop("fast"))

	harness.MustRun(t, upgraded.Command("pg_upgrade", "--retain", "--no-sync", "-b", older.BinDir, "-B", harness.Installation.BinDir,
		"-d", old.DataDir, "-D", upgraded.DataDir, "-p", fmt.Sprint(old.Port), "-P", fmt.Sprint(upgraded.Port)))
	logs, _ := filepath.Glob(filepath.Join(upgraded.DataDir, "pg_upgrade_output.d/*/log/pg_upgrade_server.log"))
	require.Len(t, logs, 1)
	serverLog, err := os.ReadFile(logs[0])
	require.NoError(t, err)
	assert.Contains(t, string(serverLog), "ready to accept connections")
	assert.NotContains(t, string(serverLog), "mcp_endpoint: serving")

	require.NoError(t, upgraded.Start())
	require.NoError(t, upgraded.WaitServing())
	checkFurnished(upgraded, "postgres")
}
