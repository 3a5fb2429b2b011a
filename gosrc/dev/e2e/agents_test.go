package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// createAgent runs aidb.create_agent with these arguments, and returns a client that sends the header that it gave.
func (c *cluster) createAgent(arguments string) *agent {
	c.t.Helper()
	return c.agentOf(c.admin("SELECT * FROM aidb.create_agent(" + arguments + ")")[0])
}

func (c *cluster) agentOf(created []string) *agent {
	role, password, authorization := created[0], created[1], created[2]
	assert.Equal(c.t, "Basic "+base64.StdEncoding.EncodeToString([]byte(role+":"+password)), authorization)
	return c.as(role, password)
}

func (c *cluster) adminFails(sql string) string {
	c.t.Helper()
	_, err := c.Exec("postgres", sql)
	require.Error(c.t, err, sql)
	return err.Error()
}

const twoSchemas = `CREATE ROLE boss; CREATE ROLE migrations;
	CREATE SCHEMA sales AUTHORIZATION boss; CREATE SCHEMA "Stock room"; CREATE SCHEMA private;
	GRANT USAGE, CREATE ON SCHEMA sales TO migrations;
	CREATE TABLE sales.orders (id serial); ALTER TABLE sales.orders OWNER TO migrations;
	CREATE TABLE "Stock room".items (id int); CREATE TABLE private.pay (id int)`

func TestCreatedAgentsReadOrWriteTheirSchemas(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.admin(twoSchemas)
	analyst := db.createAgent(`'analyst', read => '{sales,"Stock room"}'`)
	clerk := db.createAgent(`'Zoë''s "clerk" with a name that makes base64 wrap its line', read => '{"Stock room"}', write => '{sales}'`)
	db.admin(`CREATE TABLE sales.by_admin (id serial); SET ROLE boss; CREATE TABLE sales.by_boss (id serial);
		SET ROLE migrations; CREATE TABLE sales.by_migration (id serial)`)

	for _, table := range []string{"orders", "by_admin", "by_boss", "by_migration"} {
		clerk.sql("INSERT INTO sales." + table + " DEFAULT VALUES")
		assert.Contains(t, analyst.ok("query", args{"sql": "TABLE sales." + table}), "[[1]]")
		assert.Equal(t, "f", db.value("SELECT has_table_privilege('analyst', 'sales."+table+"', 'INSERT, UPDATE, DELETE')"))
	}
	clerk.sql(`TABLE "Stock room".items`)
	assert.Contains(t, clerk.sqlFails(`DELETE FROM "Stock room".items`), "permission denied")
	assert.Contains(t, analyst.fails("query", args{"sql": "TABLE private.pay"}), "permission denied")

	var readingTools, allButImports []string
	for _, tool := range db.agent("plain").list() {
		if tool.Annotations["readOnlyHint"] || tool.Name == "cancel_query" {
			readingTools = append(readingTools, tool.Name)
		}
		if !strings.Contains(tool.Name, "materialize") && tool.Name != "refresh_table" {
			allButImports = append(allButImports, tool.Name)
		}
	}
	assert.Equal(t, readingTools, analyst.toolNames())
	assert.Equal(t, allButImports, clerk.toolNames())
	assert.Equal(t, [][]string{{"40kB", "1000", "off", "writes", "30s"}},
		db.admin("SELECT reply_budget, max_rows_changed, allow_ddl, log_calls, call_timeout FROM aidb.agents WHERE role = 'analyst'"))

	db.createTools("find_order", "close_shop")
	assert.Equal(t, []string{"find_order"}, db.createAgent("'support', tools => 'find_order, refund_*'").toolNames())
}

func TestCreateAgentRefusesBadInputAndLeavesNothing(t *testing.T) {
	t.Parallel()
	db := start(t)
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
		assert.Contains(t, db.adminFails("SELECT aidb.create_agent("+arguments+")"), complaint, arguments)
	}
	db.admin("CREATE ROLE curator IN ROLE aidb_admins")
	assert.Contains(t, db.adminFails("SET ROLE curator; SELECT aidb.create_agent('a')"), "permission denied")
	assert.Empty(t, db.admin("TABLE aidb.agents"))
}

func TestAGeneratedPasswordIsInNoStatement(t *testing.T) {
	t.Parallel()
	db := startWith(t, sandbox.Options{Settings: map[string]string{
		"shared_preload_libraries": "mcp_endpoint, pg_stat_statements", "pg_stat_statements.track": "all",
	}})
	db.admin("CREATE EXTENSION pg_stat_statements")
	made := db.createAgent("'analyst'")
	made.list()
	statements := db.value("SELECT string_agg(query, ';') FROM pg_stat_statements")
	assert.Contains(t, statements, "CREATE ROLE analyst")
	assert.NotContains(t, statements, made.password)
}

func TestDropAgentUndoesItAndDropsNoTable(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.admin(twoSchemas)
	db.createAgent("'clerk', read => '{public}', write => '{sales}'")
	db.admin("ALTER TABLE private.pay OWNER TO clerk")

	assert.Contains(t, db.adminFails("SELECT aidb.drop_agent('clerk')"), "still owns table private.pay")
	assert.Contains(t, db.adminFails("SELECT aidb.drop_agent('boss')"), `agent "boss" does not exist`)
	db.admin("REASSIGN OWNED BY clerk TO boss; SELECT aidb.drop_agent('clerk'); TABLE private.pay")
	assert.Equal(t, [][]string{{"", "0", "0"}},
		db.admin("SELECT to_regrole('clerk'), (SELECT count(*) FROM pg_default_acl), (SELECT count(*) FROM pg_db_role_setting)"))
}

func TestAnOwnerMakesAgentsWithoutTheExtension(t *testing.T) {
	t.Parallel()
	db := bootOwned(t)
	db.runs("keeper", 0, "install")
	clerk := db.agentOf(db.admin(`SET ROLE keeper; CREATE TABLE t (id serial); SELECT * FROM aidb.create_agent('clerk', write => '{public}')`)[0])
	clerk.sql("INSERT INTO t DEFAULT VALUES")
	assert.Contains(t, db.adminFails("SET ROLE keeper; SELECT aidb.create_agent('support', tools => 'query')"), "need the extension's library")
	assert.Equal(t, "1", db.value("SET ROLE keeper; SELECT aidb.drop_agent('clerk'); TABLE t"))
}

func TestTheAgentsViewRanksSettingsAsPostgresDoes(t *testing.T) {
	t.Parallel()
	db := start(t, "max_rows", "1")
	db.admin(`CREATE ROLE team IN ROLE aidb_users; ALTER ROLE team SET ` + setting + `max_rows = 99;
		CREATE ROLE member LOGIN PASSWORD 'sesame' IN ROLE team; ALTER ROLE member IN DATABASE template1 SET ` + setting + `max_rows = 98;
		ALTER ROLE postgres SET ` + setting + `max_rows = 97`)
	for i, level := range []string{"", "ROLE ALL", "DATABASE postgres", "ROLE member", "ROLE member IN DATABASE postgres"} {
		want := string(rune('1' + i))
		if level != "" {
			db.admin("ALTER " + level + " SET " + setting + "max_rows = " + want)
		}
		assert.Equal(t, [][]string{{"member", "t", want}, {"team", "f", "99"}}, db.admin("SELECT role, can_login, max_rows FROM aidb.agents ORDER BY 1"))
		db.awaitNoBackends()
		assert.Contains(t, db.as("member", "sesame").sql("SHOW "+setting+"max_rows"), `"`+want+`"`)
	}
	assert.Equal(t,
		db.admin("SELECT substr(name, length('"+setting+"') + 1) FROM pg_settings WHERE starts_with(name, '"+setting+"') AND context = 'superuser' ORDER BY 1"),
		db.admin("SELECT attname::text COLLATE \"default\" FROM pg_attribute WHERE attrelid = 'aidb.agents'::regclass AND attnum > 2 ORDER BY 1"))
}

func TestAnAdminWithTheDocumentedRightsMakesAnAgent(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.admin(`CREATE ROLE deputy CREATEROLE IN ROLE aidb_admins; GRANT aidb_users TO deputy WITH ADMIN OPTION;
		CREATE SCHEMA sales AUTHORIZATION deputy CREATE TABLE orders (id int)`)
	const create = "SET ROLE deputy; SELECT * FROM aidb.create_agent('analyst', read => '{sales}')"
	assert.Contains(t, db.adminFails(create), "permission denied to set parameter")
	for _, name := range []string{"tools", "reply_budget", "max_rows_changed", "allow_ddl", "log_calls"} {
		db.admin("GRANT SET ON PARAMETER " + setting + name + " TO deputy")
	}
	db.agentOf(db.admin(create)[0]).ok("query", args{"sql": "TABLE sales.orders"})
	db.admin("SET ROLE deputy; SELECT aidb.drop_agent('analyst')")
}
