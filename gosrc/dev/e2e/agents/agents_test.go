package agents

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// createAgent runs aidb.create_agent with these arguments, and returns a client that sends the header that it gave.
func createAgent(c *harness.Cluster, arguments string) *harness.Agent {
	c.T.Helper()
	return agentOf(c, c.Admin("SELECT * FROM aidb.create_agent(" + arguments + ")")[0])
}

func agentOf(c *harness.Cluster, created []string) *harness.Agent {
	role, password, authorization := created[0], created[1], created[2]
	assert.Equal(c.T, "Basic "+base64.StdEncoding.EncodeToString([]byte(role+":"+password)), authorization)
	return c.As(role, password)
}

func adminFails(c *harness.Cluster, sql string) string {
	c.T.Helper()
	_, err := c.Exec("postgres", sql)
	require.Error(c.T, err, sql)
	return err.Error()
}

const twoSchemas = `CREATE ROLE boss; CREATE ROLE migrations;
	CREATE SCHEMA sales AUTHORIZATION boss; CREATE SCHEMA "Stock room"; CREATE SCHEMA private;
	GRANT USAGE, CREATE ON SCHEMA sales TO migrations;
	CREATE TABLE sales.orders (id serial); ALTER TABLE sales.orders OWNER TO migrations;
	CREATE TABLE "Stock room".items (id int); CREATE TABLE private.pay (id int)`

func TestCreatedAgentsReadOrWriteTheirSchemas(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Admin(twoSchemas)
	analyst := createAgent(db, `'analyst', read => '{sales,"Stock room"}', later_tables => true`)
	clerk := createAgent(db, `'Zoë''s "clerk" with a name that makes base64 wrap its line', read => '{"Stock room"}', write => '{sales}', later_tables => true`)
	db.Admin(`CREATE TABLE sales.by_admin (id serial); SET ROLE boss; CREATE TABLE sales.by_boss (id serial);
		SET ROLE migrations; CREATE TABLE sales.by_migration (id serial)`)

	for _, table := range []string{"orders", "by_admin", "by_boss", "by_migration"} {
		clerk.SQL("INSERT INTO sales." + table + " DEFAULT VALUES")
		assert.Contains(t, analyst.OK("query", args{"sql": "TABLE sales." + table}), "[[1]]")
		assert.Equal(t, "f", db.Value("SELECT has_table_privilege('analyst', 'sales."+table+"', 'INSERT, UPDATE, DELETE')"))
	}
	clerk.SQL(`TABLE "Stock room".items`)
	assert.Contains(t, clerk.SQLFails(`DELETE FROM "Stock room".items`), "permission denied")
	assert.Contains(t, analyst.Fails("query", args{"sql": "TABLE private.pay"}), "permission denied")

	var readingTools, allButImports []string
	for _, tool := range db.Agent("plain").List() {
		if tool.Annotations["readOnlyHint"] || tool.Name == "cancel_query" {
			readingTools = append(readingTools, tool.Name)
		}
		if !strings.Contains(tool.Name, "materialize") && tool.Name != "refresh_table" {
			allButImports = append(allButImports, tool.Name)
		}
	}
	assert.Equal(t, readingTools, analyst.ToolNames())
	assert.Equal(t, allButImports, clerk.ToolNames())
	assert.Equal(t, [][]string{{"40kB", "1000", "off", "writes", "30s"}},
		db.Admin("SELECT reply_budget, max_rows_changed, allow_ddl, log_calls, call_timeout FROM aidb.agents WHERE role = 'analyst'"))

	createTools(db, "find_order", "close_shop")
	assert.Equal(t, []string{"find_order"}, createAgent(db, "'support', tools => 'find_order, refund_*'").ToolNames())
}

func TestCreateAgentRefusesBadInputAndLeavesNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	for arguments, complaint := range map[string]string{
		"NULL":                            "invalid agent name",
		"''":                              "invalid agent name",
		"'a:b'":                           "invalid agent name",
		"repeat('a', 64)":                 "invalid agent name",
		"'postgres'":                      "already exists",
		"'a', read => '{public,Public}'":  `schema "Public" does not exist`,
		"'a', read => '{NULL}'":           "does not exist",
		"'a', read => '{pg_catalog}'":     "cannot open schema",
		"'a', write => '{aidb}'":          "cannot open schema",
		"'a', tools => 'query; get_*'":    "invalid list of tools",
		"'a', tools => 'query,\u00a0a_b'": "invalid list of tools",
	} {
		assert.Contains(t, adminFails(db, "SELECT aidb.create_agent("+arguments+")"), complaint, arguments)
	}
	db.Admin("CREATE ROLE curator IN ROLE aidb_admins")
	assert.Contains(t, adminFails(db, "SET ROLE curator; SELECT aidb.create_agent('a')"), "permission denied")
	assert.Empty(t, db.Admin("TABLE aidb.agents"))
}

func TestAGeneratedPasswordIsInNoStatement(t *testing.T) {
	t.Parallel()
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{
		"shared_preload_libraries": "mcp_endpoint, pg_stat_statements", "pg_stat_statements.track": "all",
	}})
	db.Admin("CREATE EXTENSION pg_stat_statements")
	made := createAgent(db, "'analyst'")
	made.List()
	statements := db.Value("SELECT string_agg(query, ';') FROM pg_stat_statements")
	assert.Contains(t, statements, "CREATE ROLE analyst")
	assert.NotContains(t, statements, made.Password)
}

func TestDropAgentUndoesItAndDropsNoTable(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Admin(twoSchemas)
	createAgent(db, "'clerk', read => '{public}', write => '{sales}', later_tables => true")
	db.Admin("ALTER TABLE private.pay OWNER TO clerk")

	assert.Contains(t, adminFails(db, "SELECT aidb.drop_agent('clerk')"), "still owns table private.pay")
	assert.Contains(t, adminFails(db, "SELECT aidb.drop_agent('boss')"), `agent "boss" does not exist`)
	db.Admin("REASSIGN OWNED BY clerk TO boss; SELECT aidb.drop_agent('clerk'); TABLE private.pay")
	assert.Equal(t, [][]string{{"", "0", "0"}},
		db.Admin("SELECT to_regrole('clerk'), (SELECT count(*) FROM pg_default_acl), (SELECT count(*) FROM pg_db_role_setting)"))
}

func TestAnOwnerMakesAgentsWithoutTheExtension(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	clerk := agentOf(db, db.Admin(`SET ROLE keeper; CREATE TABLE t (id serial); SELECT * FROM aidb.create_agent('clerk', write => '{public}')`)[0])
	clerk.SQL("INSERT INTO t DEFAULT VALUES")
	assert.Equal(t, "1", db.Value("SET ROLE keeper; SELECT aidb.drop_agent('clerk'); TABLE t"))
}

func TestTheAgentsViewRanksSettingsAsPostgresDoes(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "max_rows", "1")
	db.Admin(`CREATE ROLE team IN ROLE aidb_users; ALTER ROLE team SET ` + harness.Setting + `max_rows = 99;
		CREATE ROLE member LOGIN PASSWORD 'sesame' IN ROLE team; ALTER ROLE member IN DATABASE template1 SET ` + harness.Setting + `max_rows = 98;
		ALTER ROLE postgres SET ` + harness.Setting + `max_rows = 97`)
	for i, level := range []string{"", "ROLE ALL", "DATABASE postgres", "ROLE member", "ROLE member IN DATABASE postgres"} {
		want := string(rune('1' + i))
		if level != "" {
			db.Admin("ALTER " + level + " SET " + harness.Setting + "max_rows = " + want)
		}
		assert.Equal(t, [][]string{{"member", "t", want}, {"team", "f", "99"}}, db.Admin("SELECT role, can_login, max_rows FROM aidb.agents ORDER BY 1"))
		db.AwaitNoBackends()
		assert.Contains(t, db.As("member", "sesame").SQL("SHOW "+harness.Setting+"max_rows"), `"`+want+`"`)
	}
	assert.Equal(t,
		db.Admin("SELECT substr(name, length('"+harness.Setting+"') + 1) FROM pg_settings WHERE starts_with(name, '"+harness.Setting+"') AND context = 'superuser' ORDER BY 1"),
		db.Admin("SELECT attname::text COLLATE \"default\" FROM pg_attribute WHERE attrelid = 'aidb.agents'::regclass AND attnum > 2 ORDER BY 1"))
}

func TestAnAdminWithTheDocumentedRightsMakesAnAgent(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Admin(`CREATE ROLE deputy CREATEROLE IN ROLE aidb_admins; GRANT aidb_users TO deputy WITH ADMIN OPTION;
		CREATE SCHEMA sales AUTHORIZATION deputy CREATE TABLE orders (id int)`)
	const create = "SET ROLE deputy; SELECT * FROM aidb.create_agent('analyst', read => '{sales}')"
	assert.Contains(t, adminFails(db, create), "permission denied to set parameter")
	for _, name := range []string{"tools", "reply_budget", "export_max_bytes", "max_rows_changed", "allow_ddl", "log_calls"} {
		db.Admin("GRANT SET ON PARAMETER " + harness.Setting + name + " TO deputy")
	}
	agentOf(db, db.Admin(create)[0]).OK("query", args{"sql": "TABLE sales.orders"})
	db.Admin("SET ROLE deputy; SELECT aidb.drop_agent('analyst')")
}
