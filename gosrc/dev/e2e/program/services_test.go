package program

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestSupabasesPoolerTakesTheProjectInTheLogin(t *testing.T) {
	t.Parallel()
	db, _ := harness.BootPlain(t, sandbox.Options{})
	db.Agent("first.last")
	db.Serve(db.Proxy(harness.Supabase, true))
	assert.Equal(t, `[{"me":"first.last"}]`, db.As("first.last.project", "sesame").SQL("SELECT session_user AS me"))
	assert.Equal(t, `{"rows_affected":1}`, db.As("writer.project", "sesame").SQL("INSERT INTO t VALUES (2)"))
	assert.Equal(t, "2", db.Value("SELECT count(*) FROM t"))
	assert.Contains(t, db.As("writer.project", "guess").SQLFails("SELECT 1"), "password authentication failed")
	assert.Contains(t, db.As("writer", "sesame").SQLFails("SELECT 1"), "Tenant or user not found")
}

func TestEveryCommandConnectsToPostgresOnWindows(t *testing.T) {
	t.Parallel()
	db := harness.BootWithoutLibrary(t, sandbox.Options{Contents: sandbox.Managed})
	dsn := db.Proxy(harness.Windows, false) + " work_mem=5MB"
	db.Runs("keeper", 0, "install", "--dsn", dsn)
	db.Runs("keeper", 0, "export", "--dsn", dsn)
	db.Serve(dsn)
	reader := db.Agent("reader")
	for range 2 { // The second login knows what to leave out.
		assert.Equal(t, `[{"work_mem":"5MB"}]`, reader.SQL("SHOW work_mem"))
	}
}

func TestNeonsProxyLosesNoSettingAndAllowsReuse(t *testing.T) {
	t.Parallel()
	db, writer := harness.BootPlain(t, sandbox.Options{})
	db.Serve(db.Proxy(harness.Neon, true)+` search_path='"my shop", public' options='-c work_mem=5MB'`, "--reuse-connections", "--call-timeout=10m")
	assert.Equal(t, `[{"path":"\"my shop\", public","mem":"5MB"}]`, writer.SQL("SELECT current_setting('search_path') AS path, current_setting('work_mem') AS mem"))
	writer.OnOneConnection(func() { writer.SQL("TABLE t") })

	running := writer.Begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(300)", "query_id": "q"})
	db.AwaitRunning(1, "pg_sleep")
	writer.OK("cancel_query", args{"query_id": "q"})
	assert.Contains(t, (<-running).Text, "cancelled")
	db.AwaitRunning(0, "pg_sleep")
}

// A token of RDS lasts for 15 minutes, and a job writes the next one into the passfile.
func TestStdioReadsThePassfileAgain(t *testing.T) {
	t.Parallel()
	db, _ := harness.BootPlain(t, sandbox.Options{})
	passfile := filepath.Join(db.Dir, db.Save("pgpass", "*:*:*:writer:sesame\n"))
	command := harness.Program(t, []string{"PGPASSFILE=" + passfile}, "stdio", "--dsn", db.DSN()+" user=writer")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
	require.NoError(t, err)
	defer session.Close()
	call := func() string {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_sql", Arguments: args{"sql": "TABLE t"}})
		require.NoError(t, err)
		return result.Content[0].(*sdk.TextContent).Text
	}
	assert.Equal(t, `[{"n":1}]`, call())
	db.Admin("ALTER ROLE writer PASSWORD 'db:5432/?Action=connect'")
	assert.Contains(t, call(), "password authentication failed")
	require.NoError(t, os.WriteFile(passfile, []byte(`*:*:*:writer:db\:5432/?Action=connect`), 0o600))
	assert.Equal(t, `[{"n":1}]`, call())
}

// bootRemote returns a cluster under TLS at an address that is not loopback, and the authority of its certificate.
func bootRemote(t *testing.T) (db *harness.Cluster, dsn, authority string) {
	own := harness.OwnAddress(t)
	db = harness.BootWithoutLibrary(t, sandbox.Options{
		Settings: map[string]string{"listen_addresses": own}, HBA: sandbox.DefaultHBA + "hostssl all all samehost scram-sha-256",
	})
	authority, _ = servePostgresTLS(db)
	return db, fmt.Sprintf("host=%s port=%d dbname=postgres", own, db.Port), authority
}

func TestServeVerifiesAPostgresOnAnotherMachine(t *testing.T) {
	t.Parallel()
	db, dsn, authority := bootRemote(t)
	db.Admin("CREATE ROLE aidb_users")
	reader := db.Agent("reader")
	through := func(dsn string) *harness.Agent { return reader.At(db.Serve(dsn, "--addr=127.0.0.1:0").URL) }
	assert.Regexp(t, "(?s)unknown authority.*sslrootcert=FILE", through(dsn).SQLFails("SELECT 1"))
	otherName := fmt.Sprintf("%s host=db.test hostaddr=%s sslrootcert=%s", dsn, harness.OwnAddress(t), authority)
	assert.Contains(t, through(otherName).SQLFails("SELECT 1"), "not db.test")
	through(dsn + " sslrootcert=" + authority).SQL("SELECT 1")
	through(dsn + " sslmode=require").SQL("SELECT 1")
}
