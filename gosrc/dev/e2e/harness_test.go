package e2e

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
)

const (
	setting = "edb.endpoints_mcp_"
	// patience only bounds a wait for something that must happen. No test measures speed with it.
	patience = 30 * time.Second
)

var (
	reuse        = flag.Bool("reuse", false, "run every cluster with reuse_connections on")
	installation *sandbox.Installation
)

func TestMain(m *testing.M) {
	flag.Parse()
	// Property tests draw the same cases on every run, unless -rapid.seed asks for others.
	if seed := flag.Lookup("rapid.seed"); seed != nil && seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	err := selectServedTests()
	if err == nil {
		installation, err = sandbox.Install()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = installation.Remove() }()
	m.Run()
}

// cluster is a test's own Postgres, with helpers that fail the test on any error.
type cluster struct {
	*sandbox.Cluster
	t       testing.TB
	origins string
	// beside is set under -serve.
	beside *beside
}

// start returns a serving cluster with the extension in database postgres. Settings are pairs of short name and value.
func start(t testing.TB, settings ...string) *cluster {
	t.Helper()
	return startWith(t, sandbox.Options{Settings: endpointSettings(settings)})
}

func startWith(t testing.TB, options sandbox.Options) *cluster {
	t.Helper()
	if *throughServe {
		return startBeside(t, options)
	}
	c := boot(t, options)
	c.admin("CREATE EXTENSION mcp_endpoint")
	require.NoError(t, c.WaitServing())
	return c
}

// boot starts a cluster and assumes nothing about its endpoint.
func boot(t testing.TB, options sandbox.Options) *cluster {
	t.Helper()
	settings := endpointSettings([]string{"reuse_connections", strconv.FormatBool(*reuse)})
	maps.Copy(settings, options.Settings)
	options.Settings = settings
	started, err := installation.NewCluster(options)
	require.NoError(t, err)
	c := adopt(t, started)
	c.origins = settings[setting+"allowed_origins"]
	return c
}

func adopt(t testing.TB, started *sandbox.Cluster) *cluster {
	t.Cleanup(func() {
		if log := started.Log(); t.Failed() {
			t.Logf("the end of the server log:\n%s", log[max(0, len(log)-1500):])
		}
		require.NoError(t, started.Remove())
	})
	return &cluster{Cluster: started, t: t}
}

func endpointSettings(pairs []string) map[string]string {
	settings := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		settings[setting+pairs[i]] = pairs[i+1]
	}
	return settings
}

// admin runs statements as the superuser in database postgres and returns the last one's rows.
func (c *cluster) admin(sql string) [][]string {
	c.t.Helper()
	return c.adminIn("postgres", sql)
}

func (c *cluster) adminIn(database, sql string) [][]string {
	c.t.Helper()
	exec := c.Exec
	if c.beside != nil {
		exec = c.execBeside
	}
	rows, err := exec(database, sql)
	require.NoError(c.t, err, sql)
	return rows
}

// value returns the one value of a query run as the superuser.
func (c *cluster) value(sql string) string {
	c.t.Helper()
	rows := c.admin(sql)
	require.Len(c.t, rows, 1, sql)
	return rows[0][0]
}

// holdOpen runs statements as the superuser on a connection that stays open until the test ends.
func (c *cluster) holdOpen(sql string) *pgconn.PgConn {
	c.t.Helper()
	conn, err := c.Connect("postgres")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	require.NoError(c.t, conn.Exec(c.t.Context(), sql).Close())
	return conn
}

// await waits until a boolean query, run as the superuser, is true.
func (c *cluster) await(condition string) {
	c.t.Helper()
	eventually(c.t, condition, func() bool {
		rows, err := c.Exec("postgres", "SELECT ("+condition+")")
		return err == nil && rows[0][0] == "t"
	})
}

// awaitRunning waits until just that many statements which hold the fragment are running.
func (c *cluster) awaitRunning(count int, fragment string) {
	c.t.Helper()
	c.await(fmt.Sprintf(`SELECT count(*) = %d FROM pg_stat_activity
		WHERE application_name LIKE 'mcp_endpoint:%%' AND backend_type = 'client backend' AND state = 'active'
		AND wait_event IS DISTINCT FROM 'ClientRead' AND strpos(query, %s) > 0`, count, sqltext.QuoteLiteral(fragment)))
}

// awaitNoBackends waits until the endpoint holds no connection.
func (c *cluster) awaitNoBackends() {
	c.t.Helper()
	c.await("NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name LIKE 'mcp_endpoint:%')")
}

// set changes settings, given as pairs of short name and value, and waits until the endpoint serves with them.
func (c *cluster) set(pairs ...string) {
	c.t.Helper()
	if c.beside != nil {
		c.serveWith(endpointSettings(pairs))
		return
	}
	// A new allowed origin travels with the settings, and shows from outside when they have arrived.
	marker, settings := "http://"+strings.ToLower(rand.Text())+".test", endpointSettings(pairs)
	if origins, given := settings[setting+"allowed_origins"]; given {
		c.origins = origins
	}
	settings[setting+"allowed_origins"] = marker + ", " + c.origins
	require.NoError(c.t, c.Configure(settings))
	eventually(c.t, "the settings apply", func() bool {
		reply, err := send(c.t.Context(), http.DefaultClient, http.MethodGet, c.base()+"/health", "", "Origin", marker)
		return err == nil && reply.status == http.StatusOK
	})
}

func (c *cluster) base() string { return strings.TrimSuffix(c.URL(), "/mcp") }

// endpointPID is the pid of the Go process, once it serves.
func (c *cluster) endpointPID() int {
	c.t.Helper()
	if c.beside != nil {
		return c.beside.program.Process.Pid
	}
	c.await("SELECT state = 'serving' FROM aidb.endpoint_status")
	pid, err := strconv.Atoi(c.value("SELECT pid FROM aidb.endpoint_status"))
	require.NoError(c.t, err)
	return pid
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until: %s", what)
	}
}
