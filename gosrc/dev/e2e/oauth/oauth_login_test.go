package oauth

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const (
	claimsSetting = "mcp_endpoint.claims"
	madeUpClaims  = `{"sub":"bob"}`
	tokenOnly     = "can log in only with a token"
)

// logInDirectly logs in to the test's cluster without the endpoint. Parameters go in the startup packet.
func logInDirectly(c *harness.Cluster, host, role string, parameters map[string]string) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=%s port=%d dbname=postgres user=%s password=sesame sslmode=disable", host, c.Port, role))
	require.NoError(c.T, err)
	config.RuntimeParams = parameters
	conn, err := pgconn.ConnectConfig(c.T.Context(), config)
	if err == nil {
		c.T.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	return conn, err
}

func TestOAuthTokensLogInOnlyByTheirOwnLine(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartCompany(t)
	db.Agent("reader")
	db.Admin("CREATE ROLE boss SUPERUSER LOGIN IN ROLE aidb_oauth; CREATE ROLE gone NOLOGIN IN ROLE aidb_oauth; CREATE ROLE unlisted LOGIN IN ROLE aidb_oauth")
	db.MapRoles("staff", "boss", "reader", "gone", "ghost")
	refused := func(role, want string) {
		t.Helper()
		assert.Regexp(t, want, db.Claiming(role).SQLFails("SELECT 1"))
	}
	db.Set()
	refused("boss", `cannot log in as superuser "boss"`)
	refused("postgres", `cannot log in as superuser "postgres"`)
	refused("reader", `(?s)asks role "reader" for a password.*GRANT aidb_oauth TO "reader"`)
	refused("gone", "not permitted to log in")
	refused("unlisted", `(?s)Peer authentication failed.*mcp_endpoint postgres "unlisted"`)
	refused("staff\x00options\x00-c role=postgres", "cannot hold the NUL")

	db.WriteIdent(fmt.Sprintf("mcp_endpoint %[1]s reader\nmcp_endpoint %[1]s ghost\nother %[1]s staff\n", db.OsUser))
	for _, line := range []string{"local all all trust", "local all all peer map=other"} {
		db.ApplyHBA("local all postgres trust\n" + line)
		refused("staff", `(?s)cannot log in as role "staff".*first line that matches`)
	}
	db.ApplyHBA("local all postgres trust\nlocal all all peer map=mcp_endpoint")
	refused("reader", `cannot log in as role "reader"`)
	refused("ghost", `cannot log in as role "ghost"`)
}

func TestOAuthLineAdmitsOnlyTheEndpoint(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartCompany(t)
	for _, options := range []string{"", "-c " + claimsSetting + "=" + madeUpClaims} {
		psql := db.Command("psql", "-X", "-U", "staff", "-d", "postgres", "-c", "SELECT 1")
		psql.Env = append(psql.Env, "PGOPTIONS="+options)
		code, output := harness.Finish(t, psql)
		assert.Equal(t, 2, code)
		assert.Contains(t, output, tokenOnly)
	}

	// This login differs from the endpoint's in nothing but its process.
	me, err := user.Current()
	require.NoError(t, err)
	db.WriteIdent("mcp_endpoint " + me.Username + " staff\n")
	db.Set()
	_, err = logInDirectly(db.Cluster, db.SocketDir, "staff", map[string]string{claimsSetting: madeUpClaims})
	assert.ErrorContains(t, err, tokenOnly)
}

// A login over TCP has the process id 0, as has an endpoint that is not running.
func TestOAuthTakesNoLoginForTheEndpointWhileThatIsOff(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Boot(t, sandbox.Options{Settings: harness.EndpointSettings([]string{"enabled", "off"})})
	db.Admin("CREATE EXTENSION mcp_endpoint")
	db.Agent("reader")
	require.Equal(t, "t", db.Value("SELECT pid IS NULL FROM aidb.endpoint_status"))
	_, err := logInDirectly(db, "127.0.0.1", "reader", map[string]string{claimsSetting: madeUpClaims})
	assert.ErrorContains(t, err, `invalid value for parameter "`+claimsSetting)
}

func TestOAuthRolesHaveNoPasswordLogin(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartCompany(t)
	db.Person("ann", nil).SQL("ALTER ROLE staff PASSWORD 'sesame'")
	for _, password := range []string{"sesame", ""} {
		assert.Contains(t, db.As("staff", password).SQLFails("SELECT 1"), tokenOnly)
	}
	_, err := logInDirectly(db.Cluster, db.SocketDir, "staff", nil)
	require.ErrorContains(t, err, tokenOnly)
	_, err = logInDirectly(db.Cluster, "127.0.0.1", "staff", nil)
	require.ErrorContains(t, err, "pg_hba.conf rejects connection")

	db.ApplyHBA(strings.SplitAfter(db.TokenLines(), "\n")[0] + sandbox.DefaultHBA)
	_, err = logInDirectly(db.Cluster, "127.0.0.1", "staff", nil)
	assert.NoError(t, err, "this is what the reject line is for")
}

func TestOAuthExplainsAPasswordLoginLostToAGrant(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartCompany(t)
	alice := db.Agent("alice")
	db.Admin("GRANT staff TO alice")
	assert.Regexp(t, "(?s)"+tokenOnly+".*also through another role", alice.SQLFails("SELECT 1"))
	db.ApplyHBA("local all alice scram-sha-256\n" + db.TokenLines() + sandbox.DefaultHBA)
	assert.Equal(t, `[{"role":"alice","sub":null}]`, alice.SQL(harness.WhoAmI))
}

func TestOAuthClaimsAndRoleCannotBeChanged(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartCompany(t)
	db.Agent("reader")
	db.Admin(`ALTER ROLE staff SET work_mem = '5MB'; CREATE TABLE many AS SELECT generate_series(1, 100) AS n; GRANT SELECT ON many TO staff;
		ALTER ROLE staff SET parallel_setup_cost = 0; ALTER ROLE staff SET parallel_tuple_cost = 0;
		ALTER ROLE staff SET min_parallel_table_scan_size = 0; ALTER ROLE staff SET parallel_leader_participation = off`)
	ann := db.Person("ann", nil)
	for _, statement := range []string{
		"SET %s = '%s'", "SELECT set_config('%s', '%s', true)", "ALTER ROLE staff SET %s = '%s'", "RESET %s -- %s",
		"CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql SET %s = '%s' RETURN 1",
	} {
		assert.Contains(t, ann.SQLFails(fmt.Sprintf(statement, claimsSetting, madeUpClaims)), "cannot be set after connection start")
	}
	assert.Contains(t, ann.SQLFails("SET ROLE reader"), "permission denied")
	assert.Contains(t, ann.SQLFails("SET SESSION AUTHORIZATION reader"), "permission denied")
	ann.SQL("DISCARD ALL")
	assert.Equal(t, `[{"role":"staff","sub":"ann","mem":"5MB"}]`, ann.SQL(harness.WhoAmI+", current_setting('work_mem') AS mem"))

	const inWorkers = "SELECT count(*) FROM many WHERE aidb.claims() ->> 'sub' = 'ann' || left(n::text, 0)"
	assert.Regexp(t, "Workers Launched: [1-9]", ann.SQL("EXPLAIN ANALYZE "+inWorkers))
	assert.Equal(t, `[{"count":100}]`, ann.SQL(inWorkers))

	for _, role := range []string{"reader", "postgres"} {
		for _, parameters := range []map[string]string{{claimsSetting: madeUpClaims}, {"options": "-c " + claimsSetting + "=" + madeUpClaims}} {
			_, err := logInDirectly(db.Cluster, db.SocketDir, role, parameters)
			assert.ErrorContains(t, err, `invalid value for parameter "`+claimsSetting)
		}
	}
}

func TestOAuthClaimsCannotBeMadeUpWithoutTheLibrary(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.BootWithoutLibrary(t, sandbox.Options{})
	db.Admin("CREATE EXTENSION mcp_endpoint")
	db.Agent("reader")
	conn, err := logInDirectly(db, db.SocketDir, "reader", map[string]string{claimsSetting: madeUpClaims})
	require.NoError(t, err)
	results, err := conn.Exec(t.Context(), "SELECT current_setting('"+claimsSetting+"'), aidb.claims()").ReadAll()
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte(madeUpClaims), nil}, results[0].Rows[0])
}

func TestOAuthClaimsAreBoundedAndExact(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartCompany(t, "oauth_claims", "sub, note", "database", "postgres, latin")
	room := 8000 - len(`{"note":"","sub":"ann"}`)
	long := func(size int) *harness.Agent { return db.Person("ann", args{"note": strings.Repeat("x", size)}) }
	assert.Equal(t, fmt.Sprintf(`[{"length":%d}]`, room), long(room).SQL("SELECT length(aidb.claims() ->> 'note')"))
	for _, size := range []int{room + 1, 12000} {
		assert.Regexp(t, "(?s)the limit is 8000.*oauth_claims", long(size).SQLFails("SELECT 1"))
	}

	db.Admin("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
	if harness.Serving() {
		db.Admin("ALTER DATABASE latin OWNER TO keeper")
		db.Runs("keeper", 0, "install", "--dsn", "dbname=latin")
	} else {
		db.AdminIn("latin", "CREATE EXTENSION mcp_endpoint")
	}
	for _, route := range []string{"", "/latin"} {
		assert.JSONEq(t, `[{"role":"staff","sub":"zoë' \"\\ -c x=y\n"}]`, db.Person("zoë' \"\\ -c x=y\n", nil).At(db.URL()+route).SQL(harness.WhoAmI))
	}
}

func TestOAuthNeedsTheUnixSocket(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartCompany(t)
	reader, ann := db.Agent("reader"), db.Person("ann", nil)
	assert.Equal(t, `[{"tcp":false}]`, ann.SQL("SELECT inet_client_addr() IS NOT NULL AS tcp"))

	db.Set("connect_via", "tcp")
	assert.Contains(t, ann.SQLFails("SELECT 1"), "credentials are missing")
	harness.Eventually(t, "a warning", func() bool { return strings.Contains(db.Log(), "tokens log in over the Unix socket") })
	reader.SQL("SELECT 1")

	// Without its socket the endpoint falls back to TCP, where not even trust admits a token.
	require.NoError(t, db.SetHBA("host all all 127.0.0.1/32 trust"))
	require.NoError(t, os.Remove(fmt.Sprintf("%s/.s.PGSQL.%d", db.SocketDir, db.Port)))
	db.Set("connect_via", "auto")
	assert.Contains(t, ann.SQLFails("SELECT 1"), claimsSetting)
}

// Each run of these tests compiles the hook, but only on a machine that has the headers already.
func TestOAuthHooksHeadersAreInstalledBySetup(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	require.Contains(t, harness.ReadSource(t, "extension/token_login.c"), `#include "libpq/auth.h"`)
	for _, needed := range []string{"libkrb5-dev", "libssl-dev"} {
		assert.Contains(t, harness.ReadSource(t, ".ci/setup"), "need "+needed)
	}
}

func TestOAuthReusesAConnectionOnlyForTheSameClaimsAndWithinTheToken(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartCompany(t, "reuse_connections", "on", "oauth_claims", "team")
	red := db.Person("ann", args{"team": "red"})
	red.OnOneConnection(func() {
		for _, team := range []string{"red", "blue"} {
			assert.Equal(t, `[{"team":"`+team+`"}]`, db.Person("ann", args{"team": team}).SQL("SELECT aidb.claims() ->> 'team' AS team"))
		}
		assert.NotEqual(t, red.BackendPID(), db.Person("bob", args{"team": "red"}).BackendPID())
	})

	// With its minute of leeway, this token has between half a second and a second and a half left.
	ending := db.Person("cy", args{"exp": time.Now().Add(1500*time.Millisecond).Unix() - 60})
	first, err := ending.Try(t.Context(), "execute_sql", args{"sql": "SELECT pg_backend_pid()"})
	harness.Eventually(t, "the token ends", func() bool { return pingStatus(ending) == http.StatusUnauthorized })
	if err == nil { // On a slow machine it may have ended before its first call.
		assert.NotEqual(t, first.Text, db.Person("cy", nil).SQL("SELECT pg_backend_pid()"))
	}
}
