package reuse

import (
	"context"
	"crypto/md5"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// loginChanges are made to a role of their own, WHO, which may call only the catalog's tools.
var loginChanges = []struct{ sql, tool, want string }{
	{"ALTER ROLE WHO NOLOGIN", "probe", "not permitted to log in"},
	{"ALTER ROLE WHO PASSWORD 'new'", "probe", "password authentication failed"},
	{"ALTER ROLE WHO VALID UNTIL '2000-01-01'", "probe", "password authentication failed"},
	{"REVOKE CONNECT ON DATABASE postgres FROM WHO", "probe", "permission denied for database"},
	{"REVOKE aidb_users FROM WHO", "probe", "permission denied|not a member"},
	{"ALTER ROLE WHO SET work_mem = '9MB'", "probe", "9MB"},
	{"ALTER ROLE WHO IN DATABASE postgres SET work_mem = '8MB'", "probe", "8MB"},
	{"ALTER DATABASE postgres SET work_mem = '7MB'", "probe", "7MB"},
	{"ALTER ROLE WHO SET edb.endpoints_mcp_tools = 'query'", "probe", "is not available"},
	// The old policy refuses this call before it has sent anything.
	{"ALTER ROLE WHO RESET edb.endpoints_mcp_tools", "list_tables", `"tables"|"rows"|\[\]`},
	{"SELECT aidb.create_sql_tool('probe', 'd', 'SELECT 2 AS changed', replace => true)", "probe", "changed"},
}

// checkLoginChanges makes each change on the primary, while a connection is kept at served.
func checkLoginChanges(t *testing.T, primary, served *harness.Cluster, replayed func()) {
	primary.Admin("REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
	for i, change := range loginChanges {
		role := fmt.Sprint("agent", i)
		primary.AgentWith(role, "tools", "catalog")
		primary.Admin("GRANT CONNECT ON DATABASE postgres TO " + role + `;
			SELECT aidb.create_sql_tool('probe', 'd', $$SELECT pg_backend_pid(), current_setting('work_mem')$$, replace => true)`)
		replayed()
		caller := served.As(role, "sesame")
		harness.Eventually(t, "the connection is reused", func() bool {
			first := caller.OK("probe", nil)
			return caller.OK("probe", nil) == first
		})

		primary.Admin(strings.ReplaceAll(change.sql, "WHO", role))
		replayed()
		assert.Regexp(t, change.want, caller.Call(change.tool, nil).Text, change.sql)
	}
	assert.NotContains(t, served.Log(), "out of date")
}

func TestTheNextCallSeesAChangeToItsLogin(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reuse_connections", "on", "login_failures_per_minute", "0")
	checkLoginChanges(t, db, db, func() {})
}

func TestTheProgramListensToTheLibrary(t *testing.T) {
	t.Parallel()
	db := harness.Boot(t, sandbox.Options{Contents: sandbox.Extension, Settings: harness.EndpointSettings([]string{"enabled", "off"})})
	db.Serve(db.DSN(), "--reuse-connections", "--login-failures-per-minute=0")
	checkLoginChanges(t, db, db, func() {})
}

func TestAStandbySeesAChangeOnceItIsReplayed(t *testing.T) {
	t.Parallel()
	primary := harness.Start(t, "login_failures_per_minute", "0")
	replica, err := primary.NewStandby()
	require.NoError(t, err)
	standby := harness.Adopt(t, replica)
	require.NoError(t, standby.WaitServing())
	standby.Set("reuse_connections", "on")
	replayed := func() {
		standby.Await(fmt.Sprintf("pg_last_wal_replay_lsn() >= '%s'", primary.Value("SELECT pg_current_wal_lsn()")))
	}
	checkLoginChanges(t, primary, standby, replayed)

	primary.Agent("reader")
	primary.Admin(`GRANT CONNECT ON DATABASE postgres TO reader; CREATE TYPE pair AS (a int, b int);
		SELECT aidb.create_sql_tool('pair', 'd', 'SELECT (ROW(1, 2)::pair).a')`)
	replayed()
	reader := standby.As("reader", "sesame")
	reader.OnOneConnection(func() {})
	assert.Equal(t, `[{"a":1}]`, reader.OK("pair", nil))
	primary.Admin("ALTER TYPE pair RENAME ATTRIBUTE a TO z; ALTER TYPE pair RENAME ATTRIBUTE b TO a")
	replayed()
	assert.Equal(t, `[{"a":2}]`, reader.OK("pair", nil))
}

func TestAConnectionOutlivesTwoSecondsButNotItsPassword(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reuse_connections", "on")
	reader := db.Agent("reader")
	harness.Eventually(t, "one connection serves for 2.5 s", func() bool {
		first, since := reader.BackendPID(), time.Now()
		for reader.BackendPID() == first {
			if time.Since(since) > 2500*time.Millisecond {
				return true
			}
			time.Sleep(50 * time.Millisecond)
		}
		return false
	})

	harness.Eventually(t, "a connection is kept as the password ends", func() bool {
		end := time.Now().Add(time.Second)
		db.Admin(fmt.Sprintf("ALTER ROLE reader VALID UNTIL '%s'", end.Format(time.RFC3339Nano)))
		first := reader.Call("query", args{"sql": "SELECT pg_backend_pid()"})
		second := reader.Call("query", args{"sql": "SELECT pg_backend_pid()"})
		time.Sleep(time.Until(end) + time.Millisecond)
		assert.Contains(t, reader.SQLFails("SELECT 1"), "password authentication failed")
		return !first.IsError && first.Text == second.Text
	})
}

// startRADIUS admits everyone while admitting is set.
func startRADIUS(t *testing.T, admitting *atomic.Bool) (port int) {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		const accept, reject = 2, 3
		request := make([]byte, 4096)
		for {
			_, from, err := socket.ReadFrom(request)
			if err != nil {
				return
			}
			header := []byte{reject, request[1], 0, 20}
			if admitting.Load() {
				header[0] = accept
			}
			proof := md5.Sum(slices.Concat(header, request[4:20], []byte("secret")))
			_, _ = socket.WriteTo(append(header, proof[:]...), from)
		}
	}()
	return socket.LocalAddr().(*net.UDPAddr).Port
}

func TestAPasswordThatIsCheckedElsewhereIsCheckedAgain(t *testing.T) {
	t.Parallel()
	var admitting atomic.Bool
	admitting.Store(true)
	db := harness.StartWith(t, sandbox.Options{
		Settings: harness.EndpointSettings([]string{"reuse_connections", "on"}),
		HBA: fmt.Sprintf("local all reader radius radiusservers=127.0.0.1 radiusports=%d radiussecrets=secret\n", startRADIUS(t, &admitting)) +
			sandbox.DefaultHBA,
	})
	reader := db.Agent("reader")
	reader.OnOneConnection(func() {})
	admitting.Store(false)
	// Calling all the while, which would keep another connection for longer than the test waits.
	harness.Eventually(t, "the login is refused", func() bool { return reader.Call("query", args{"sql": "SELECT 1"}).IsError })
}

// callAllTheWhile keeps a connection from ever being idle for long.
func callAllTheWhile(t *testing.T, caller *harness.Agent) {
	caller.OnOneConnection(func() {})
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	go func() {
		for ctx.Err() == nil {
			_, _ = caller.Try(ctx, "query", args{"sql": "SELECT 1"})
			time.Sleep(20 * time.Millisecond)
		}
	}()
}

// Postgres gives other sessions 5 s to leave a database, and the test gives a shutdown half of a connection's life.
func TestABusyConnectionGivesWay(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reuse_connections", "on", "login_failures_per_minute", "0", "database", "postgres, doomed")
	reader := db.Agent("reader")
	db.Admin("CREATE DATABASE doomed")
	callAllTheWhile(t, reader.At(db.URL()+"/doomed"))
	db.Admin("DROP DATABASE doomed")

	callAllTheWhile(t, reader)
	require.NoError(t, db.Stop("smart"))
}

func TestWithoutReuseNoPlanIsDropped(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reuse_connections", "off")
	reader := db.Agent("reader")
	// An IMMUTABLE function runs when its caller is planned, so the sequence counts the plans.
	db.Admin(`CREATE SEQUENCE plans; GRANT ALL ON plans TO reader;
		CREATE FUNCTION planned() RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN nextval('plans'); END$$`)
	reader.SQL(`DO $$BEGIN FOR i IN 1..20 LOOP EXECUTE format('CREATE TEMP TABLE t%s ()', i); PERFORM planned(); END LOOP; END$$`)
	assert.Equal(t, "t", db.Value("SELECT last_value <= 2 FROM plans"), "once more for the new temporary schema, at most")
}
