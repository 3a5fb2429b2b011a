package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

func (c *cluster) awaitLog(fragment string) {
	c.t.Helper()
	eventually(c.t, "the log has "+fragment, func() bool { return strings.Contains(c.Log(), fragment) })
}

func TestARoleAtItsRateLimitTakesNothingFromOthers(t *testing.T) {
	t.Parallel()
	db := startWith(t, sandbox.Options{Settings: map[string]string{"log_connections": "on"}})
	eager, other := db.agentWith("eager", "calls_per_minute", "3"), db.agentWith("other", "calls_per_minute", "3")
	for range 5 {
		db.as("eager", "wrong").sqlFails("SELECT 1")
		eager.list()
	}
	batch := "[" + strings.Repeat(callMessage("execute_sql", args{"sql": "SELECT 1"})+",", 4) + message("ping", nil) + "]"
	assert.Equal(t, 3, strings.Count(eager.post(batch).body, `"isError":false`))

	logins := func() int { return strings.Count(db.Log(), "connection authorized: user=eager") }
	before := logins()
	for range 20 {
		assert.Regexp(t, `3 calls a minute \(`+setting+`calls_per_minute\); try again in \d+ seconds`, eager.sqlFails("SELECT 1"))
	}
	assert.Less(t, logins()-before, 10, "most refusals need no login")
	assert.Contains(t, db.as("eager", "wrong").sqlFails("SELECT 1"), "password authentication failed")
	eager.ok("cancel_query", args{"query_id": "q"})
	other.sql("SELECT 1")

	db.admin("ALTER ROLE eager RESET " + setting + "calls_per_minute")
	eventually(t, "the limit is lifted", func() bool { return !eager.call("execute_sql", args{"sql": "SELECT 1"}).isError })
}

func TestAnAddressOffTheListLooksLikeAWrongPassword(t *testing.T) {
	t.Parallel()
	db := start(t, "log_calls", "none")
	db.agentWith("near", "allowed_addresses", "10.0.0.0/8, 127.0.0.1").sql("SELECT 1")
	far := db.agentWith("far", "allowed_addresses", "192.0.2.0/24, ::1", "tools", "not; readable").with("X-Forwarded-For", "192.0.2.1")

	for _, request := range []string{callMessage("execute_sql", args{"sql": "SELECT 1"}), callMessage("cancel_query", args{"query_id": "q"}), message("tools/list", nil)} {
		assert.Equal(t, db.as("far", "wrong").post(request).body, far.post(request).body)
	}
	db.awaitLog(`role "far" was refused, because client "127.0.0.1" is not in its ` + setting + "allowed_addresses")
}

func TestATrustedProxyNamesTheClient(t *testing.T) {
	t.Parallel()
	db := start(t, "trusted_proxies", "127.0.0.1", "login_failures_per_minute", "2", "log_calls", "all")
	from := func(a *agent, addresses string) *agent { return a.with("X-Forwarded-For", addresses) }
	office := db.agentWith("office", "allowed_addresses", "192.0.2.0/24")
	db.admin("CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame'; CREATE ROLE team IN ROLE aidb_users ROLE boss")

	from(office, "192.0.2.7").sql("SELECT 1")
	db.awaitLog(`"client":"192.0.2.7"`)
	for range 2 {
		assert.Contains(t, from(office, "192.0.2.7, 198.51.100.1").sqlFails("SELECT 1"), "password authentication failed")
	}
	assert.Contains(t, from(office, "198.51.100.1").sqlFails("SELECT 1"), "too many failed logins")
	from(office, "192.0.2.7").sql("SELECT 1")

	db.as("boss", "sesame").sql("SELECT 1")
	for _, addresses := range []string{"127.0.0.1, 192.0.2.7", "unknown"} {
		assert.Contains(t, from(db.as("boss", "sesame"), addresses).sqlFails("SELECT 1"), "only from loopback")
	}
}

func TestABadPolicyStopsThatRoleAlone(t *testing.T) {
	t.Parallel()
	db := start(t)
	assert.Contains(t, db.agentWith("a", "allowed_addresses", "10.0.0.0/33").sqlFails("SELECT 1"), setting+`allowed_addresses: "10.0.0.0/33" is neither`)
	assert.Contains(t, db.agentWith("b", "tools", "query; get_schema").post(message("tools/list", nil)).body, setting+`tools: \"query;\" cannot name a tool`)
	assert.Contains(t, db.adminFails("ALTER ROLE a SET "+setting+"tools = 'café'"), "invalid value")

	// While the library is not loaded, Postgres stores any value. At a login it then warns, and goes on with the default.
	require.NoError(t, db.Configure(map[string]string{"shared_preload_libraries": ""}))
	require.NoError(t, db.Restart())
	typo := db.agentWith("typo", "max_rows_changed", "ten")
	require.NoError(t, db.Configure(map[string]string{"shared_preload_libraries": "mcp_endpoint"}))
	require.NoError(t, db.Restart())
	require.NoError(t, db.WaitServing())
	assert.Contains(t, typo.sqlFails("SELECT 1"), `invalid value for parameter "`+setting+`max_rows_changed": "ten"`)
	db.agent("sound").sql("SELECT 1")
}
