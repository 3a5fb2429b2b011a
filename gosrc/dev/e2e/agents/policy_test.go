package agents

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func createTools(c *harness.Cluster, names ...string) {
	for _, name := range names {
		c.Admin(fmt.Sprintf("SELECT aidb.create_sql_tool('%[1]s', 'A tool.', $$SELECT '%[1]s' AS ran$$)", name))
	}
}

func TestACuratedRoleHasItsToolsAndNoOthers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	createTools(db, "find_order", "refund_order", "refund_line", "close_shop")
	everything := db.Agent("plain").ToolNames()
	support := db.AgentWith("support", "tools", "find_order, refund_*")

	offered := []string{"find_order", "refund_line", "refund_order"}
	require.Equal(t, offered, support.ToolNames())
	for _, name := range append(everything, "no_such_tool", "FIND_ORDER", "find_order ", "*", "") {
		if name == "find_order" || strings.HasPrefix(name, "refund_") {
			assert.Contains(t, support.OK(name, args{}), name)
		} else if name != "" {
			assert.Contains(t, support.Fails(name, args{"sql": "SELECT 1"}), "not available to role", name)
		}
	}

	assert.Contains(t, support.Stateless("execute_sql", args{"sql": "SELECT 1"}, nil).Text(), "not available to role")
	batch := "[" + harness.CallMessage("find_order", args{}) + "," + harness.CallMessage("execute_sql", args{"sql": "SELECT 6 * 7"}) + "," + harness.CallMessage("close_shop", args{}) + "]"
	answers := support.Post(batch).Body
	assert.Equal(t, 2, strings.Count(answers, "not available to role"), answers)
	assert.Equal(t, 1, strings.Count(answers, `"isError":false`), answers)
}

func TestEntriesOfTheToolsSetting(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t, "toolsets", "query, schema")
	createTools(db, "close_shop", "open_shop")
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
		assert.Equal(t, entry.offered, db.AgentWith(fmt.Sprint("role", i), "tools", entry.tools).ToolNames(), entry.tools)
	}
}

func TestARolesLimitsGoAboveOrBelowTheServers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse) // A flag that was typed is a ceiling.
	db := harness.Start(t, "max_rows", "5", "max_result_bytes", "1kB", "call_timeout", "2s")
	plain := db.Agent("plain")
	tight := db.AgentWith("tight", "max_rows", "2", "max_result_bytes", "100B")
	loose := db.AgentWith("loose", "max_rows", "10", "max_result_bytes", "1MB", "call_timeout", "1h")
	hasty := db.AgentWith("hasty", "call_timeout", "1500ms")

	plain.SQL("SELECT generate_series(1, 5)")
	assert.Contains(t, tight.SQLFails("SELECT generate_series(1, 3)"), "max_rows")
	assert.Contains(t, tight.SQLFails("SELECT repeat('x', 200)"), "max_result_bytes")
	loose.SQL("SELECT repeat('x', 2000) FROM generate_series(1, 10)")
	assert.Contains(t, plain.SQLFails("SELECT generate_series(1, 6)"), "max_rows")

	slow := loose.Begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(2.5)::text"})
	assert.Contains(t, hasty.SQLFails("SELECT pg_sleep(300)"), "timeout of 1.5s")
	assert.False(t, (<-slow).IsError)
}

func TestNoRoleCanLoosenItsOwnPolicy(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	db.Admin("ALTER DATABASE postgres SET " + harness.Setting + "max_result_bytes = '2kB'")
	bound := db.AgentWith("bound", "max_rows", "1")
	db.Admin("CREATE ROLE free; ALTER ROLE free SET " + harness.Setting + "max_rows = 100; GRANT free TO bound; ALTER DATABASE postgres OWNER TO bound")

	for _, statement := range []string{
		"SET %smax_rows = 100", "SELECT set_config('%smax_rows', '100', false)", "ALTER ROLE bound SET %smax_rows = 100",
		"ALTER ROLE bound IN DATABASE postgres SET %smax_rows = 100", "ALTER ROLE bound RESET %smax_rows",
		"ALTER DATABASE postgres RESET %smax_result_bytes",
	} {
		assert.Contains(t, bound.SQLFails(fmt.Sprintf(statement, harness.Setting)), "permission denied", statement)
	}
	for _, statement := range []string{"RESET ALL", "ALTER ROLE bound RESET ALL", "ALTER DATABASE postgres RESET ALL", "ALTER ROLE bound SET role = free"} {
		bound.SQL(statement)
	}
	db.AwaitNoBackends()
	assert.JSONEq(t, `[{"current_user":"free"}]`, bound.SQL("SELECT current_user"))
	assert.Contains(t, bound.SQLFails("VALUES (1), (2)"), "max_rows")
	assert.Contains(t, bound.SQLFails("SELECT repeat('x', 3000)"), "max_result_bytes")
}

func TestARoleWithoutAPolicyIsNeitherLookedUpNorMeasured(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	plain := db.Agent("plain")
	db.Admin("CREATE TABLE t (n int); GRANT ALL ON t TO plain; ALTER ROLE plain SET log_statement = 'all'")
	for range 2 {
		plain.SQL("INSERT INTO t VALUES (1)")
	}
	db.AwaitNoBackends()
	var sent []string
	for _, match := range regexp.MustCompile(`LOG:  (?:execute \S+|statement): (\w+)`).FindAllStringSubmatch(db.Log(), -1) {
		sent = append(sent, match[1])
	}
	assert.Contains(t, sent, "INSERT")
	assert.Subset(t, []string{"INSERT", "BEGIN", "COMMIT", "DISCARD"}, sent)
}

func TestTheProgramTakesAPolicyAsFlags(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	db.Agent("reader")
	command := harness.Program(t, db.LoginEnv("reader"), "stdio", "--tools", "query,get_*", "--calls-per-minute", "2")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
	require.NoError(t, err)
	defer session.Close()

	for _, call := range [][2]string{{"query", "[[1]]"}, {"execute_sql", `not available to role "reader" (--tools)`}, {"query", "--calls-per-minute"}} {
		answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: call[0], Arguments: args{"sql": "SELECT 1"}})
		require.NoError(t, err)
		assert.Contains(t, answer.Content[0].(*sdk.TextContent).Text, call[1])
	}
	assert.Contains(t, db.Runs("reader", 2, "stdio", "--tools", "a;b"), "cannot name a tool")
}
