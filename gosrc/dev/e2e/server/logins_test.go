package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestFailedLoginsAreNever401(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "log_calls", "all")
	db.Agent("reader")
	for want, caller := range map[string]*harness.Agent{
		`password authentication failed for user "reader"`: db.As("reader", "hunter2"),
		`password authentication failed for user "ghost"`:  db.As("ghost", "hunter2"),
		"credentials are missing":                          db.As("", "").With("Authorization", "Bearer hunter2"),
		"credentials cannot hold":                          db.As("reader\x00options\x00-c role=postgres", "sesame"),
	} {
		assert.True(t, strings.HasPrefix(caller.SQLFails("SELECT 1"), want), want)
		listing := caller.Post(harness.Message("tools/list", nil))
		assert.Equal(t, http.StatusOK, listing.Status)
		assert.Contains(t, harness.Decode[struct{ Error struct{ Message string } }](t, listing.Message()).Error.Message, want)
	}
	assert.NotRegexp(t, "hunter2|sesame", db.Log())

	db.Admin(`CREATE ROLE "zoë's" LOGIN PASSWORD 'a:b é'`)
	assert.Equal(t, `[{"me":"zoë's"}]`, db.As("zoë's", "a:b é").SQL("SELECT current_user AS me"))
}

func TestUncheckedPasswordsGetNowhere(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	home := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(home), 0o755))
	passfile := filepath.Join(home, ".pgpass")
	require.NoError(t, os.WriteFile(passfile, []byte("*:*:*:*:sesame\n"), 0o644))
	db := harness.StartWith(t, sandbox.Options{Env: []string{"HOME=" + home, "PGPASSFILE=" + passfile, "PGPASSWORD=sesame"}})
	reader := db.Agent("reader")
	db.Admin("ALTER ROLE postgres PASSWORD 'sesame'")
	owner, err := db.Command("/usr/bin/id", "-un").Output()
	require.NoError(t, err)
	osUser := strings.TrimSpace(string(owner))
	if osUser != "postgres" {
		db.Admin(fmt.Sprintf("CREATE ROLE %q SUPERUSER LOGIN", osUser))
	}
	refusal := func(caller *harness.Agent, want string) {
		t.Helper()
		harness.Eventually(t, want, func() bool { return strings.Contains(caller.Call("execute_sql", args{"sql": "SELECT 1"}).Text, want) })
	}

	assert.Regexp(t, "(?s)without checking its password.*above `local all all peer`", db.As("postgres", "anything").SQLFails("SELECT 1"))

	require.NoError(t, db.SetHBA("local all all peer\nhost all all 127.0.0.1/32 scram-sha-256\n"))
	refusal(reader, "Peer authentication failed")
	assert.Contains(t, reader.SQLFails("SELECT 1"), harness.HBALineToAdd, "a refused login does not fall back to TCP")
	assert.Regexp(t, `(?s)without checking its password.*\+aidb_users`, db.As(osUser, "anything").SQLFails("SELECT 1"))

	require.NoError(t, db.SetHBA("local all all scram-sha-256\n"))
	refusal(db.As("postgres", ""), "password authentication failed")
	assert.Equal(t, `[{"x":1}]`, db.As("postgres", "sesame").SQL("SELECT 1 AS x"))
}

func TestWaysToReachPostgres(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	const overTCP = "SELECT inet_client_addr() IS NOT NULL AS tcp"
	const hba = "local all postgres trust\nhost all postgres 127.0.0.1/32 trust\n" + sandbox.DefaultHBA

	db := harness.StartWith(t, sandbox.Options{HBA: hba})
	reader := db.Agent("reader")
	assert.Equal(t, `[{"tcp":false}]`, reader.SQL(overTCP))
	require.NoError(t, os.Remove(fmt.Sprintf("%s/.s.PGSQL.%d", db.SocketDir, db.Port)))
	db.Set()
	assert.Equal(t, `[{"tcp":true}]`, reader.SQL(overTCP))

	for dirs, want := range map[string]string{"": `[{"tcp":true}]`, fmt.Sprintf("@mcp-%d", db.Port): `[{"tcp":false}]`} {
		db := harness.StartWith(t, sandbox.Options{HBA: hba, Settings: map[string]string{"unix_socket_directories": dirs}})
		assert.Equal(t, want, db.Agent("reader").SQL(overTCP), dirs)
	}
}

func TestRemoteSuperuserNeedsDirectMembership(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	db.Agent("reader")
	db.Admin("CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame'; GRANT reader TO boss; ALTER ROLE boss SET role = reader")
	secure := db.ServeTLS("first")
	own := harness.OwnAddress(t)
	require.NoError(t, db.Configure(harness.EndpointSettings([]string{"host", "0.0.0.0"})))
	db.Await("SELECT url LIKE 'https://0.0.0.0:%' FROM aidb.endpoint_status")
	remote := func(role string) *harness.Agent {
		return secure.As(role).At(strings.Replace(secure.URL, "127.0.0.1", own, 1))
	}

	assert.Equal(t, `[{"x":1}]`, secure.As("boss").SQL("SELECT 1 AS x"))
	assert.Contains(t, remote("boss").SQLFails("SELECT 1"), "only from loopback")
	assert.Equal(t, `{"rows_affected":0}`, remote("reader").SQL("VACUUM (ANALYZE false, SKIP_LOCKED) pg_am"))
	db.Admin("GRANT aidb_users TO boss")
	assert.Equal(t, `[{"x":1}]`, remote("boss").SQL("SELECT 1 AS x"))
}

func TestCallsLeaveNoBackendBehind(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin("ALTER ROLE reader CONNECTION LIMIT 3")
	for i := range 200 {
		statement := []string{"SELECT 1", "SELECT 1/0", "BEGIN"}[i%3]
		answer := reader.Call("execute_sql", args{"sql": statement})
		require.Equal(t, i%3 != 0, answer.IsError, answer.Text)
		require.NotContains(t, answer.Text, "too many connections")
	}
	db.AwaitNoBackends()
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "login_failures_per_minute", "3")
	reader, other := db.Agent("reader"), db.Agent("other")
	for range 3 {
		assert.Equal(t, `[{"x":1}]`, reader.SQL("SELECT 1 AS x"))
		assert.Contains(t, db.As("reader", "guess").SQLFails("SELECT 1"), "password authentication failed")
	}
	assert.Contains(t, db.As("reader", "guess").SQLFails("SELECT 1"), "too many failed logins")
	assert.Contains(t, reader.SQLFails("SELECT 1"), "too many failed logins")
	assert.Equal(t, 3, strings.Count(db.Log(), "FATAL:  password authentication failed"))
	assert.Equal(t, `[{"x":1}]`, other.SQL("SELECT 1 AS x"))

	db.Set("login_failures_per_minute", "0")
	assert.Equal(t, `[{"x":1}]`, reader.SQL("SELECT 1 AS x"))
}
