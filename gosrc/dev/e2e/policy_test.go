package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/sqltext"
)

// agentWith creates an agent that has a policy, given as pairs of short name and value.
func (c *cluster) agentWith(role string, policy ...string) *agent {
	c.t.Helper()
	made := c.agent(role)
	for name, value := range endpointSettings(policy) {
		c.admin(fmt.Sprintf("ALTER ROLE %s SET %s = %s", sqltext.QuoteIdent(role), name, sqltext.QuoteLiteral(value)))
	}
	return made
}

func (c *cluster) createTools(names ...string) {
	for _, name := range names {
		c.admin(fmt.Sprintf("SELECT aidb.create_sql_tool('%[1]s', 'A tool.', $$SELECT '%[1]s' AS ran$$)", name))
	}
}

func TestACuratedRoleHasItsToolsAndNoOthers(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.createTools("find_order", "refund_order", "refund_line", "close_shop")
	everything := db.agent("plain").toolNames()
	support := db.agentWith("support", "tools", "find_order, refund_*")

	offered := []string{"find_order", "refund_line", "refund_order"}
	require.Equal(t, offered, support.toolNames())
	for _, name := range append(everything, "no_such_tool", "FIND_ORDER", "find_order ", "*", "") {
		if name == "find_order" || strings.HasPrefix(name, "refund_") {
			assert.Contains(t, support.ok(name, args{}), name)
		} else if name != "" {
			assert.Contains(t, support.fails(name, args{"sql": "SELECT 1"}), "not available to role", name)
		}
	}

	assert.Contains(t, support.stateless("execute_sql", args{"sql": "SELECT 1"}, nil).text(), "not available to role")
	batch := "[" + callMessage("find_order", args{}) + "," + callMessage("execute_sql", args{"sql": "SELECT 6 * 7"}) + "," + callMessage("close_shop", args{}) + "]"
	answers := support.post(batch).body
	assert.Equal(t, 2, strings.Count(answers, "not available to role"), answers)
	assert.Equal(t, 1, strings.Count(answers, `"isError":false`), answers)
}

func TestEntriesOfTheToolsSetting(t *testing.T) {
	t.Parallel()
	db := start(t, "toolsets", "query, schema")
	db.createTools("close_shop", "open_shop")
	for i, entry := range []struct {
		tools   string
		offered []string
	}{
		{"catalog", []string{"close_shop", "open_shop"}},
		{"Query", []string{"query", "cancel_query"}},
		{"c*", []string{"cancel_query", "close_shop"}},
		{"execute_sql,*n_shop", []string{"execute_sql", "open_shop"}},
		{"diagnostics, dry_run", nil},
		{"", nil},
	} {
		assert.Equal(t, entry.offered, db.agentWith(fmt.Sprint("role", i), "tools", entry.tools).toolNames(), entry.tools)
	}
}

func TestARolesLimitsGoAboveOrBelowTheServers(t *testing.T) {
	t.Parallel()
	db := start(t, "max_rows", "5", "max_result_bytes", "1kB", "call_timeout", "2s")
	plain := db.agent("plain")
	tight := db.agentWith("tight", "max_rows", "2", "max_result_bytes", "100B")
	loose := db.agentWith("loose", "max_rows", "10", "max_result_bytes", "1MB", "call_timeout", "1h")
	hasty := db.agentWith("hasty", "call_timeout", "1500ms")

	plain.sql("SELECT generate_series(1, 5)")
	assert.Contains(t, tight.sqlFails("SELECT generate_series(1, 3)"), "max_rows")
	assert.Contains(t, tight.sqlFails("SELECT repeat('x', 200)"), "max_result_bytes")
	loose.sql("SELECT repeat('x', 2000) FROM generate_series(1, 10)")
	assert.Contains(t, plain.sqlFails("SELECT generate_series(1, 6)"), "max_rows")

	slow := loose.begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(2.5)::text"})
	assert.Contains(t, hasty.sqlFails("SELECT pg_sleep(300)"), "timeout of 1.5s")
	assert.False(t, (<-slow).isError)
}

func TestNoRoleCanLoosenItsOwnPolicy(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.admin("ALTER DATABASE postgres SET " + setting + "max_result_bytes = '2kB'")
	bound := db.agentWith("bound", "max_rows", "1")
	db.admin("CREATE ROLE free; ALTER ROLE free SET " + setting + "max_rows = 100; GRANT free TO bound; ALTER DATABASE postgres OWNER TO bound")

	for _, statement := range []string{
		"SET %smax_rows = 100", "SELECT set_config('%smax_rows', '100', false)", "ALTER ROLE bound SET %smax_rows = 100",
		"ALTER ROLE bound IN DATABASE postgres SET %smax_rows = 100", "ALTER ROLE bound RESET %smax_rows",
		"ALTER DATABASE postgres RESET %smax_result_bytes",
	} {
		assert.Contains(t, bound.sqlFails(fmt.Sprintf(statement, setting)), "permission denied", statement)
	}
	for _, statement := range []string{"RESET ALL", "ALTER ROLE bound RESET ALL", "ALTER DATABASE postgres RESET ALL", "ALTER ROLE bound SET role = free"} {
		bound.sql(statement)
	}
	db.awaitNoBackends()
	assert.JSONEq(t, `[{"current_user":"free"}]`, bound.sql("SELECT current_user"))
	assert.Contains(t, bound.sqlFails("VALUES (1), (2)"), "max_rows")
	assert.Contains(t, bound.sqlFails("SELECT repeat('x', 3000)"), "max_result_bytes")
}

func TestARoleWithoutAPolicyIsNeitherLookedUpNorMeasured(t *testing.T) {
	t.Parallel()
	db := start(t)
	plain := db.agent("plain")
	db.admin("CREATE TABLE t (n int); GRANT ALL ON t TO plain; ALTER ROLE plain SET log_statement = 'all'")
	for range 2 {
		plain.sql("INSERT INTO t VALUES (1)")
	}
	db.awaitNoBackends()
	var sent []string
	for _, match := range regexp.MustCompile(`LOG:  (?:execute \S+|statement): (\w+)`).FindAllStringSubmatch(db.Log(), -1) {
		sent = append(sent, match[1])
	}
	assert.Contains(t, sent, "INSERT")
	assert.Subset(t, []string{"INSERT", "BEGIN", "COMMIT", "DISCARD"}, sent)
}

func TestTheProgramTakesAPolicyAsFlags(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.agent("reader")
	command := program(t, db.loginEnv("reader"), "stdio", "--tools", "query,get_*", "--calls-per-minute", "2")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
	require.NoError(t, err)
	defer session.Close()

	for _, call := range [][2]string{{"query", "[[1]]"}, {"execute_sql", `not available to role "reader" (--tools)`}, {"query", "--calls-per-minute"}} {
		answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: call[0], Arguments: args{"sql": "SELECT 1"}})
		require.NoError(t, err)
		assert.Contains(t, answer.Content[0].(*sdk.TextContent).Text, call[1])
	}
	assert.Contains(t, db.runs("reader", 2, "stdio", "--tools", "a;b"), "cannot name a tool")
}
