package agents

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func awaitLog(c *harness.Cluster, fragment string) {
	c.T.Helper()
	harness.Eventually(c.T, "the log has "+fragment, func() bool { return strings.Contains(c.Log(), fragment) })
}

func TestARoleAtItsRateLimitTakesNothingFromOthers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"log_connections": "on"}})
	eager, other := db.AgentWith("eager", "calls_per_minute", "3"), db.AgentWith("other", "calls_per_minute", "3")
	for range 5 {
		db.As("eager", "wrong").SQLFails("SELECT 1")
		eager.List()
	}
	batch := "[" + strings.Repeat(harness.CallMessage("execute_sql", args{"sql": "SELECT 1"})+",", 4) + harness.Message("ping", nil) + "]"
	assert.Equal(t, 3, strings.Count(eager.Post(batch).Body, `"isError":false`))

	logins := func() int { return strings.Count(db.Log(), "connection authorized: user=eager") }
	before := logins()
	for range 20 {
		assert.Regexp(t, `3 calls a minute \(`+harness.Setting+`calls_per_minute\); try again in \d+ seconds`, eager.SQLFails("SELECT 1"))
	}
	assert.Less(t, logins()-before, 10, "most refusals need no login")
	assert.Contains(t, db.As("eager", "wrong").SQLFails("SELECT 1"), "password authentication failed")
	eager.OK("cancel_query", args{"query_id": "q"})
	other.SQL("SELECT 1")

	db.Admin("SELECT aidb.set_policy('eager', 'calls_per_minute', NULL)")
	harness.Eventually(t, "the limit is lifted", func() bool { return !eager.Call("execute_sql", args{"sql": "SELECT 1"}).IsError })
}

func TestAnAddressOffTheListLooksLikeAWrongPassword(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t, "log_calls", "none")
	db.AgentWith("near", "allowed_addresses", "10.0.0.0/8, 127.0.0.1").SQL("SELECT 1")
	far := db.AgentWith("far", "allowed_addresses", "192.0.2.0/24, ::1").With("X-Forwarded-For", "192.0.2.1")
	db.Admin("ALTER ROLE far SET " + harness.Setting + "tools = 'not; readable'")

	for _, request := range []string{harness.CallMessage("execute_sql", args{"sql": "SELECT 1"}), harness.CallMessage("cancel_query", args{"query_id": "q"}), harness.Message("tools/list", nil)} {
		assert.Equal(t, db.As("far", "wrong").Post(request).Body, far.Post(request).Body)
	}
	awaitLog(db, `role "far" was refused, because client "127.0.0.1" is not in its `+harness.Setting+"allowed_addresses")
}

func TestATrustedProxyNamesTheClient(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t, "trusted_proxies", "127.0.0.1", "login_failures_per_minute", "2", "log_calls", "all")
	from := func(a *harness.Agent, addresses string) *harness.Agent { return a.With("X-Forwarded-For", addresses) }
	office := db.AgentWith("office", "allowed_addresses", "192.0.2.0/24")
	db.Admin("CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame'; CREATE ROLE team IN ROLE aidb_users ROLE boss")

	from(office, "192.0.2.7").SQL("SELECT 1")
	awaitLog(db, `"client":"192.0.2.7"`)
	for range 2 {
		assert.Contains(t, from(office, "192.0.2.7, 198.51.100.1").SQLFails("SELECT 1"), "password authentication failed")
	}
	assert.Contains(t, from(office, "198.51.100.1").SQLFails("SELECT 1"), "too many failed logins")
	from(office, "192.0.2.7").SQL("SELECT 1")

	db.As("boss", "sesame").SQL("SELECT 1")
	for _, addresses := range []string{"127.0.0.1, 192.0.2.7", "unknown"} {
		assert.Contains(t, from(db.As("boss", "sesame"), addresses).SQLFails("SELECT 1"), "only from loopback")
	}
}

func TestABadPolicyStopsThatRoleAlone(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	assert.Contains(t, db.AgentWith("a", "allowed_addresses", "10.0.0.0/33").SQLFails("SELECT 1"), harness.Setting+`allowed_addresses: "10.0.0.0/33" is neither`)
	assert.Contains(t, db.AgentWith("b", "tools", "query; get_schema").Post(harness.Message("tools/list", nil)).Body, harness.Setting+`tools: \"query;\" cannot name a tool`)
	assert.Contains(t, adminFails(db, "ALTER ROLE a SET "+harness.Setting+"tools = 'café'"), "invalid value")

	// While the library is not loaded, Postgres stores any value. At a login it then warns, and goes on with the default.
	require.NoError(t, db.Configure(map[string]string{"shared_preload_libraries": ""}))
	require.NoError(t, db.Restart())
	typo := db.AgentWith("typo", "max_rows_changed", "ten")
	require.NoError(t, db.Configure(map[string]string{"shared_preload_libraries": "mcp_endpoint"}))
	require.NoError(t, db.Restart())
	require.NoError(t, db.WaitServing())
	assert.Contains(t, typo.SQLFails("SELECT 1"), `invalid value for parameter "`+harness.Setting+`max_rows_changed": "ten"`)
	db.Agent("sound").SQL("SELECT 1")
}
