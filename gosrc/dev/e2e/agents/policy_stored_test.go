package agents

import (
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const (
	manyRows  = "CREATE TABLE t AS SELECT generate_series(1, 5000) AS n; GRANT ALL ON t TO PUBLIC;"
	deleteAll = "DELETE FROM t"
)

// startManaged serves a cluster that has no library, whatever the pass. Its writer may change 10 rows.
func startManaged(t testing.TB, flags ...string) (*harness.Cluster, *harness.Agent) {
	db := harness.BootWithoutLibrary(t, sandbox.Options{Contents: sandbox.Managed})
	db.Serve(db.DSN(), flags...)
	writer := db.Agent("writer")
	db.Admin("SET ROLE keeper;" + manyRows + "SELECT aidb.set_policy('writer', 'max_rows_changed', 10)")
	return db, writer
}

func assertLimited(agent *harness.Agent, limit int) {
	agent.T.Helper()
	assert.Contains(agent.T, agent.SQLFails(deleteAll), fmt.Sprintf("allows %d in all", limit))
}

func TestSetPolicyChecksAndResets(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin(manyRows)
	writer := db.Agent("writer")
	db.Admin(`SELECT aidb.set_policy('writer', 'max_rows_changed', 10), aidb.set_policy('writer', 'allow_ddl', false),
		aidb.set_policy('writer', 'call_timeout', '1.5 min'), aidb.set_policy('writer', 'allowed_addresses', '127.0.0.1, ::1, 10.0.0.0/8')`)
	assertLimited(writer, 10)
	assert.Equal(t, [][]string{{"writer", "10", "off", "10000"}}, db.Admin("SELECT role, max_rows_changed, allow_ddl, max_rows FROM aidb.agents"))

	for setting, values := range map[string][]string{
		"max_rows": {"0", "ten", "", "1.5", "1kB", "010", "2147483648"}, "call_timeout": {"2m", "-1", "25d"}, "max_result_bytes": {"65MB", "1kb", "1s"},
		"allow_ddl": {"maybe"}, "log_calls": {"some"}, "tools": {"a;b", "café"},
		"allowed_addresses": {"localhost", "10/8", "10.0.0.1/8", "010.0.0.1", "10.0.0.0/33"},
	} {
		for _, value := range values {
			assert.Contains(t, adminFails(db, fmt.Sprintf("SELECT aidb.set_policy('writer', '%s', '%s')", setting, value)), "invalid", setting+value)
		}
	}
	assert.Contains(t, adminFails(db, "SELECT aidb.set_policy('Writer', 'max_rows', 1)"), "does not exist")
	assert.Contains(t, adminFails(db, "SELECT aidb.set_policy('writer', 'port', 1)"), "not a policy setting")
	assert.Contains(t, writer.SQLFails("SELECT aidb.set_policy('writer', 'max_rows_changed', NULL)"), "permission denied")

	db.Admin("SELECT aidb.set_policy('writer', 'max_rows_changed', NULL)")
	harness.Eventually(t, "the limit is lifted", func() bool { return !writer.Call("execute_sql", args{"sql": deleteAll}).IsError })
	assert.Equal(t, [][]string{{"-1", "off"}}, db.Admin("SELECT max_rows_changed, allow_ddl FROM aidb.agents"))
}

func TestTheListOfPolicySettingsIsTheLibrarys(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	assert.ElementsMatch(t,
		db.Admin(`SELECT name, current_setting(name), min_val, max_val, coalesce(unit, nullif(nullif(vartype, 'string'), 'enum')) FROM pg_settings
			WHERE starts_with(name, '`+harness.Setting+`') AND context = 'superuser'`),
		db.Admin(`SELECT '`+harness.Setting+`' || name, default_value, lowest, highest, CASE WHEN kind NOT IN ('tools', 'addresses', 'level') THEN kind END
			FROM aidb.policy_settings`))
}

func TestTheProgramObeysThePolicyThatTheLibraryHolds(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "max_rows", "3")
	db.Admin(manyRows)
	writer := db.AgentWith("writer", "max_rows_changed", "1000", "log_calls", "writes", "calls_per_minute", "0")
	served := db.Serve(db.DSN(), "--addr=127.0.0.1:0")
	pooled := db.Serve(db.Pooler(fmt.Sprintf("postgres = host=127.0.0.1 port=%d", db.Port), "pool_mode = transaction"), "--addr=127.0.0.1:0")
	assertLimited(writer.At(served.URL), 1000)
	assertLimited(writer.At(pooled.URL), 1000)
	assert.Contains(t, writer.At(served.URL).SQLFails("TABLE t"), harness.Setting+"max_rows")
	served.AwaitLog(`"role":"writer"`)

	command := harness.Program(t, db.LoginEnv("writer"), "stdio")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
	require.NoError(t, err)
	defer session.Close()
	answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_sql", Arguments: args{"sql": deleteAll}})
	require.NoError(t, err)
	assert.Contains(t, answer.Content[0].(*sdk.TextContent).Text, harness.Setting+"max_rows_changed allows 1000")
}

func TestTheLibraryObeysAStoredPolicy(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	writer := agentOf(db, db.Admin("SET ROLE keeper;" + manyRows + "SELECT * FROM aidb.create_agent('writer', write => '{public}')")[0])
	assertLimited(writer, 1000)
	db.Admin("SELECT aidb.set_policy('writer', 'max_rows_changed', 7)")
	// Calls keep a reused connection busy, so only its age can end it.
	for range 2000 {
		if strings.Contains(writer.SQLFails("DELETE FROM t WHERE n <= 1001 AND (SELECT pg_sleep(0.002)) IS NOT NULL"), "allows 7") {
			return
		}
	}
	assert.Fail(t, "the change never applied")
}

func TestATypedFlagAndAPolicyGiveTheStricter(t *testing.T) {
	t.Parallel()
	db, writer := startManaged(t, "--max-rows-changed=20", "--tools=query,execute_sql,list_*")
	plain := db.Agent("plain")
	assertLimited(writer, 10)
	assert.Contains(t, plain.SQLFails(deleteAll), "--max-rows-changed allows 20")

	db.Admin(`SELECT aidb.set_policy('writer', 'max_rows_changed', -1), aidb.set_policy('writer', 'tools', 'execute_sql, schema'),
		aidb.set_policy('writer', 'max_rows', 20000)`)
	assertLimited(writer, 20)
	assert.ElementsMatch(t, []string{"execute_sql", "list_sources", "list_tables", "list_columns"}, writer.ToolNames())
	writer.SQL("SELECT generate_series(1, 10001)")
	assert.Contains(t, plain.SQLFails("SELECT generate_series(1, 10001)"), "--max-rows")
}

func TestServeAdmitsOnlyAgents(t *testing.T) {
	t.Parallel()
	db, _ := startManaged(t)
	db.Admin(`GRANT aidb_users TO keeper; CREATE ROLE app LOGIN PASSWORD 'sesame'; CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame';
		CREATE ROLE deputy LOGIN NOINHERIT PASSWORD 'sesame' IN ROLE keeper; CREATE ROLE team IN ROLE aidb_users;
		CREATE ROLE member LOGIN NOINHERIT PASSWORD 'sesame' IN ROLE team; CREATE ROLE chosen SUPERUSER LOGIN PASSWORD 'sesame' IN ROLE aidb_users`)
	open := db.Serve(db.DSN(), "--addr=127.0.0.1:0", "--allow-any-role")
	for role, refusal := range map[string]string{"keeper": "owner of schema aidb", "deputy": "owner of schema aidb", "app": "not a member", "boss": "not a member"} {
		caller := db.As(role, "sesame")
		assert.Contains(t, caller.SQLFails("SELECT 1"), refusal, role)
		assert.Contains(t, caller.Post(harness.Message("tools/list", nil)).Body, refusal, role)
		caller.At(open.URL).SQL("SELECT 1")
	}
	db.As("member", "sesame").SQL("SELECT 1")
	db.As("chosen", "sesame").SQL("SELECT 1")
}

func TestAnAgentNeitherChangesItsStoredPolicyNorReadsAnothers(t *testing.T) {
	t.Parallel()
	db, writer := startManaged(t)
	other := db.Agent("other")
	assert.Equal(t, `[{"settings":null}]`, other.SQL("TABLE aidb.own_policy"))
	for _, closed := range []string{"policy_definitions", "held_policies", "policy_entries", "agents"} {
		assert.Contains(t, other.SQLFails("TABLE aidb."+closed), "permission denied")
	}

	db.Admin("GRANT pg_write_all_data, other TO writer; CREATE SCHEMA trap AUTHORIZATION writer")
	for _, statement := range []string{"DELETE FROM aidb.policy_definitions", "UPDATE aidb.policy_definitions SET settings = '{}'", "SELECT aidb_private.store_policy('writer', NULL, NULL)"} {
		assert.Contains(t, writer.SQLFails(statement), "permission denied", statement)
	}
	for _, statement := range []string{
		"CREATE FUNCTION trap.to_regnamespace(text) RETURNS regnamespace RETURN NULL::regnamespace",
		"CREATE FUNCTION trap.to_regclass(text) RETURNS regclass RETURN NULL::regclass",
		"ALTER ROLE writer SET search_path = trap, pg_catalog, public", "ALTER ROLE writer SET role = other",
	} {
		writer.SQL(statement)
	}
	assertLimited(writer, 10)
}

func TestAStoredPolicyFollowsItsRole(t *testing.T) {
	t.Parallel()
	db, _ := startManaged(t, "--database=postgres,restored")
	db.Agent("late")
	db.Agent("gone")
	db.Admin(`SELECT aidb.set_policy('late', 'max_rows_changed', 11), aidb.set_policy('gone', 'max_rows_changed', 12);
		ALTER ROLE writer RENAME TO renamed`)
	renamed := db.As("renamed", "sesame")
	assertLimited(renamed, 10)
	db.Agent("writer").SQL("DELETE FROM t WHERE n <= 20")

	// The roles are made anew, as in another cluster: one only after the restore, and one never.
	harness.MustRun(t, db.Command("pg_dump", "-Fc", "-f", "dump", "postgres"))
	db.Admin("DROP OWNED BY renamed")
	assertLimited(renamed, 10)
	db.Admin("DROP OWNED BY late, gone; DROP ROLE renamed, late, gone")
	db.Agent("renamed")
	db.Admin("CREATE DATABASE restored OWNER keeper")
	_, output := harness.Finish(t, db.Command("pg_restore", "-d", "restored", "dump"))
	assert.Contains(t, output, `role "gone" does not exist`)
	restored := db.URL() + "/restored"
	assertLimited(renamed.At(restored), 10)
	assertLimited(db.Agent("late").At(restored), 11)
	db.As("writer", "sesame").At(restored).SQL("DELETE FROM t WHERE n <= 40")

	db.AdminIn("restored", "ALTER ROLE renamed RENAME TO again; SELECT aidb.set_policy('again', 'max_rows', 5)")
	assertLimited(db.As("again", "sesame").At(restored), 10)
	db.AdminIn("restored", "SELECT aidb.create_agent('gone', tools => ''), aidb.drop_agent('again')")
	assert.Equal(t, [][]string{{"2"}}, db.AdminIn("restored", "SELECT count(*) FROM aidb.policy_definitions"))
}

func TestARestoreWithoutDataLeavesAnAgentNoTools(t *testing.T) {
	t.Parallel()
	db, writer := startManaged(t, "--database=postgres,restored")
	harness.MustRun(t, db.Command("pg_dump", "--schema-only", "-Fc", "-f", "dump", "postgres"))
	db.Admin("CREATE DATABASE restored OWNER keeper")
	harness.MustRun(t, db.Command("pg_restore", "-d", "restored", "dump"))
	db.AdminIn("restored", "INSERT INTO t VALUES (1)")
	writer = writer.At(db.URL() + "/restored")
	assert.Contains(t, writer.SQLFails(deleteAll), "not available to role")
	assert.Equal(t, [][]string{{"", "0"}}, db.AdminIn("restored", "SELECT tools, max_rows_changed FROM aidb.agents"))

	db.AdminIn("restored", "SELECT aidb.set_policy('writer', 'tools', 'execute_sql')")
	assertLimited(writer, 0)
}

func TestAStoredPolicyThatCannotBeReadAdmitsNobody(t *testing.T) {
	t.Parallel()
	db, writer := startManaged(t)
	db.Admin("CREATE ROLE heir")
	for _, damage := range [][3]string{
		{"REVOKE SELECT ON aidb.own_policy FROM PUBLIC", "own_policy", "GRANT SELECT ON aidb.own_policy TO PUBLIC"},
		{"REVOKE USAGE ON SCHEMA aidb FROM PUBLIC", "cannot be read", "GRANT USAGE ON SCHEMA aidb TO PUBLIC"},
		{"ALTER VIEW aidb.own_policy RENAME TO moved", "cannot be read", "ALTER VIEW aidb.moved RENAME TO own_policy"},
		{"ALTER SCHEMA aidb RENAME TO moved", "cannot be read", "ALTER SCHEMA moved RENAME TO aidb"},
		{"ALTER DATABASE postgres OWNER TO heir", "cannot trust", "ALTER DATABASE postgres OWNER TO keeper"},
		{`UPDATE aidb.policy_definitions SET settings = settings || '{"newer": "1"}'`, `does not know the setting "newer"`, "UPDATE aidb.policy_definitions SET settings = settings - 'newer'"},
		{`UPDATE aidb.policy_definitions SET settings = settings || '{"allow_ddl": "x"}'`, "allow_ddl", "UPDATE aidb.policy_definitions SET settings = settings - 'allow_ddl'"},
		{"ALTER TABLE aidb.policy_definitions ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "row-level security", "ALTER TABLE aidb.policy_definitions NO FORCE ROW LEVEL SECURITY"},
		{"REVOKE ALL ON FUNCTION aidb_private.held_policy FROM PUBLIC", "permission denied", "GRANT ALL ON FUNCTION aidb_private.held_policy TO PUBLIC"},
		{"CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text RETURN '99.0.0'", "allows 10", "SELECT"},
	} {
		db.Admin(damage[0])
		assert.Contains(t, writer.SQLFails(deleteAll), damage[1], damage[0])
		db.Admin(damage[2])
		assertLimited(writer, 10)
	}
	db.Admin("DROP TABLE aidb.policy_definitions CASCADE")
	assert.Contains(t, writer.SQLFails(deleteAll), "cannot be read")
}

func TestAgentsWithoutTheLibraryGetThePasswordsThatAProviderNeeds(t *testing.T) {
	t.Parallel()
	db := harness.BootWithoutLibrary(t, sandbox.Options{Contents: sandbox.Managed, Settings: map[string]string{
		"shared_preload_libraries": "pg_stat_statements", "pg_stat_statements.track": "all",
	}})
	db.Admin("CREATE EXTENSION pg_stat_statements")
	elsewhere := db.Admin("SET ROLE keeper; SELECT * FROM aidb.create_agent('staff', read => '{public}', oauth => true)")[0]
	onNeon := db.Admin("SET neon.forward_ddl = on; SET ROLE keeper; SELECT * FROM aidb.create_agent('analyst')")[0]
	assert.Len(t, elsewhere[1], 32)
	assert.Empty(t, elsewhere[2], "it cannot call with a password")
	assert.Equal(t, "t", db.Value("SELECT pg_has_role('staff', 'aidb_oauth', 'MEMBER')"))
	db.Admin("SET ROLE keeper; SELECT aidb.drop_agent('staff')")

	statements := db.Value("SELECT string_agg(query, ';') FROM pg_stat_statements")
	assert.NotContains(t, statements, elsewhere[1])
	assert.Contains(t, statements, onNeon[1])
	assert.Contains(t, statements, "GRANT staff TO keeper")
}
