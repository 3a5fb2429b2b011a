package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

const hbaLineToAdd = "local all +aidb_users scram-sha-256"

func TestFailedLoginsAreNever401(t *testing.T) {
	t.Parallel()
	db := start(t, "log_calls", "all")
	db.agent("reader")
	for want, caller := range map[string]*agent{
		`password authentication failed for user "reader"`: db.as("reader", "hunter2"),
		`password authentication failed for user "ghost"`:  db.as("ghost", "hunter2"),
		"credentials are missing":                          db.as("", "").with("Authorization", "Bearer hunter2"),
		"credentials cannot hold":                          db.as("reader\x00options\x00-c role=postgres", "sesame"),
	} {
		assert.True(t, strings.HasPrefix(caller.sqlFails("SELECT 1"), want), want)
		listing := caller.post(message("tools/list", nil))
		assert.Equal(t, http.StatusOK, listing.status)
		assert.Contains(t, decode[struct{ Error struct{ Message string } }](t, listing.message()).Error.Message, want)
	}
	assert.NotRegexp(t, "hunter2|sesame", db.Log())

	db.admin(`CREATE ROLE "zoë's" LOGIN PASSWORD 'a:b é'`)
	assert.Equal(t, `[{"me":"zoë's"}]`, db.as("zoë's", "a:b é").sql("SELECT current_user AS me"))
}

func TestUncheckedPasswordsGetNowhere(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(home), 0o755))
	passfile := filepath.Join(home, ".pgpass")
	require.NoError(t, os.WriteFile(passfile, []byte("*:*:*:*:sesame\n"), 0o644))
	db := startWith(t, sandbox.Options{Env: []string{"HOME=" + home, "PGPASSFILE=" + passfile, "PGPASSWORD=sesame"}})
	reader := db.agent("reader")
	db.admin("ALTER ROLE postgres PASSWORD 'sesame'")
	owner, err := db.Command("/usr/bin/id", "-un").Output()
	require.NoError(t, err)
	osUser := strings.TrimSpace(string(owner))
	if osUser != "postgres" {
		db.admin(fmt.Sprintf("CREATE ROLE %q SUPERUSER LOGIN", osUser))
	}
	refusal := func(caller *agent, want string) {
		t.Helper()
		eventually(t, want, func() bool { return strings.Contains(caller.call("execute_sql", args{"sql": "SELECT 1"}).text, want) })
	}

	assert.Regexp(t, "(?s)without checking its password.*above `local all all peer`", db.as("postgres", "anything").sqlFails("SELECT 1"))

	require.NoError(t, db.SetHBA("local all all peer\nhost all all 127.0.0.1/32 scram-sha-256\n"))
	refusal(reader, "Peer authentication failed")
	assert.Contains(t, reader.sqlFails("SELECT 1"), hbaLineToAdd, "a refused login does not fall back to TCP")
	assert.Regexp(t, `(?s)without checking its password.*\+aidb_users`, db.as(osUser, "anything").sqlFails("SELECT 1"))

	require.NoError(t, db.SetHBA("local all all scram-sha-256\n"))
	refusal(db.as("postgres", ""), "password authentication failed")
	assert.Equal(t, `[{"x":1}]`, db.as("postgres", "sesame").sql("SELECT 1 AS x"))
}

func TestWaysToReachPostgres(t *testing.T) {
	t.Parallel()
	const overTCP = "SELECT inet_client_addr() IS NOT NULL AS tcp"
	const hba = "local all postgres trust\nhost all postgres 127.0.0.1/32 trust\n" + sandbox.DefaultHBA

	db := startWith(t, sandbox.Options{HBA: hba})
	reader := db.agent("reader")
	assert.Equal(t, `[{"tcp":false}]`, reader.sql(overTCP))
	require.NoError(t, os.Remove(fmt.Sprintf("%s/.s.PGSQL.%d", db.SocketDir, db.Port)))
	db.set()
	assert.Equal(t, `[{"tcp":true}]`, reader.sql(overTCP))

	for dirs, want := range map[string]string{"": `[{"tcp":true}]`, fmt.Sprintf("@mcp-%d", db.Port): `[{"tcp":false}]`} {
		db := startWith(t, sandbox.Options{HBA: hba, Settings: map[string]string{"unix_socket_directories": dirs}})
		assert.Equal(t, want, db.agent("reader").sql(overTCP), dirs)
	}
}

func TestRemoteSuperuserNeedsDirectMembership(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.agent("reader")
	db.admin("CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame'; GRANT reader TO boss; ALTER ROLE boss SET role = reader")
	secure := db.serveTLS("first")
	own := ownAddress(t)
	require.NoError(t, db.Configure(endpointSettings([]string{"host", "0.0.0.0"})))
	db.await("SELECT url LIKE 'https://0.0.0.0:%' FROM aidb.endpoint_status")
	remote := func(role string) *agent {
		return secure.as(role).at(strings.Replace(secure.url, "127.0.0.1", own, 1))
	}

	assert.Equal(t, `[{"x":1}]`, secure.as("boss").sql("SELECT 1 AS x"))
	assert.Contains(t, remote("boss").sqlFails("SELECT 1"), "only from loopback")
	assert.Equal(t, `{"rows_affected":0}`, remote("reader").sql("VACUUM (ANALYZE false, SKIP_LOCKED) pg_am"))
	db.admin("GRANT aidb_users TO boss")
	assert.Equal(t, `[{"x":1}]`, remote("boss").sql("SELECT 1 AS x"))
}

// ownAddress is one of this machine's that is not loopback.
func ownAddress(t *testing.T) string {
	addresses, err := net.InterfaceAddrs()
	require.NoError(t, err)
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && !network.IP.IsLoopback() {
			return network.IP.String()
		}
	}
	require.Fail(t, "this test needs a network interface with an IPv4 address")
	return ""
}

func TestCallsLeaveNoBackendBehind(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	db.admin("ALTER ROLE reader CONNECTION LIMIT 3")
	for i := range 200 {
		statement := []string{"SELECT 1", "SELECT 1/0", "BEGIN"}[i%3]
		answer := reader.call("execute_sql", args{"sql": statement})
		require.Equal(t, i%3 != 0, answer.isError, answer.text)
		require.NotContains(t, answer.text, "too many connections")
	}
	db.awaitNoBackends()
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	t.Parallel()
	db := start(t, "login_failures_per_minute", "3")
	reader, other := db.agent("reader"), db.agent("other")
	for range 3 {
		assert.Equal(t, `[{"x":1}]`, reader.sql("SELECT 1 AS x"))
		assert.Contains(t, db.as("reader", "guess").sqlFails("SELECT 1"), "password authentication failed")
	}
	assert.Contains(t, db.as("reader", "guess").sqlFails("SELECT 1"), "too many failed logins")
	assert.Contains(t, reader.sqlFails("SELECT 1"), "too many failed logins")
	assert.Equal(t, 3, strings.Count(db.Log(), "FATAL:  password authentication failed"))
	assert.Equal(t, `[{"x":1}]`, other.sql("SELECT 1 AS x"))

	db.set("login_failures_per_minute", "0")
	assert.Equal(t, `[{"x":1}]`, reader.sql("SELECT 1 AS x"))
}
