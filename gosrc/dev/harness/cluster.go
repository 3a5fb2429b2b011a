package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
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
	Setting = "edb.endpoints_mcp_"
	// Patience only bounds a wait for something that must happen. No test measures speed with it.
	Patience = 30 * time.Second
)

// Cluster is a test's own Postgres, with helpers that fail the test on any error.
type Cluster struct {
	*sandbox.Cluster
	T       testing.TB
	origins string
	// Beside is set in the serve pass.
	Beside *beside
}

// Start returns a serving cluster with the extension in database postgres. Settings are pairs of short name and value.
func Start(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	return StartWith(t, sandbox.Options{Settings: EndpointSettings(settings)})
}

func StartWith(t testing.TB, options sandbox.Options) *Cluster {
	t.Helper()
	if Serving() {
		return startBeside(t, options)
	}
	options.Contents = sandbox.Extension
	c := Boot(t, options)
	require.NoError(t, c.WaitServing())
	return c
}

// Boot starts a cluster and assumes nothing about its endpoint.
func Boot(t testing.TB, options sandbox.Options) *Cluster {
	t.Helper()
	settings := EndpointSettings([]string{"reuse_connections", strconv.FormatBool(Reusing())})
	if _, benchmark := t.(*testing.B); !benchmark {
		options.InMemory = true
		settings["shared_buffers"] = "16MB" // It starts sooner.
	}
	maps.Copy(settings, options.Settings)
	options.Settings = settings
	started, err := Installation.NewCluster(options)
	require.NoError(t, err)
	c := Adopt(t, started)
	c.origins = settings[Setting+"allowed_origins"]
	return c
}

func Adopt(t testing.TB, started *sandbox.Cluster) *Cluster {
	t.Cleanup(func() {
		if log := started.Log(); t.Failed() {
			t.Logf("the end of the server log:\n%s", log[max(0, len(log)-1500):])
		}
		require.NoError(t, started.Remove())
	})
	return &Cluster{Cluster: started, T: t}
}

func EndpointSettings(pairs []string) map[string]string {
	settings := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		settings[Setting+pairs[i]] = pairs[i+1]
	}
	return settings
}

// Admin runs statements as the superuser in database postgres and returns the last one's rows.
func (c *Cluster) Admin(sql string) [][]string {
	c.T.Helper()
	return c.AdminIn("postgres", sql)
}

func (c *Cluster) AdminIn(database, sql string) [][]string {
	c.T.Helper()
	if c.Beside != nil {
		sql = asKeeper(sql)
	}
	rows, err := c.Exec(database, sql)
	require.NoError(c.T, err, sql)
	return rows
}

// Value returns the one value of a query run as the superuser.
func (c *Cluster) Value(sql string) string {
	c.T.Helper()
	rows := c.Admin(sql)
	require.Len(c.T, rows, 1, sql)
	return rows[0][0]
}

// HoldOpen runs statements as the superuser on a connection that stays open until the test ends.
func (c *Cluster) HoldOpen(sql string) *pgconn.PgConn {
	c.T.Helper()
	conn, err := c.Connect("postgres")
	require.NoError(c.T, err)
	c.T.Cleanup(func() { _ = conn.Close(context.Background()) })
	require.NoError(c.T, conn.Exec(c.T.Context(), sql).Close())
	return conn
}

// Await waits until a boolean query, run as the superuser, is true.
func (c *Cluster) Await(condition string) {
	c.T.Helper()
	Eventually(c.T, condition, func() bool {
		rows, err := c.Exec("postgres", "SELECT ("+condition+")")
		return err == nil && rows[0][0] == "t"
	})
}

// AwaitRunning waits until just that many statements which hold the fragment are running.
func (c *Cluster) AwaitRunning(count int, fragment string) {
	c.T.Helper()
	c.Await(fmt.Sprintf(`SELECT count(*) = %d FROM pg_stat_activity
		WHERE application_name LIKE 'mcp_endpoint:%%' AND backend_type = 'client backend' AND state = 'active'
		AND wait_event IS DISTINCT FROM 'ClientRead' AND strpos(query, %s) > 0`, count, sqltext.QuoteLiteral(fragment)))
}

// AwaitNoBackends waits until the endpoint holds no connection.
func (c *Cluster) AwaitNoBackends() {
	c.T.Helper()
	c.Await("NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name LIKE 'mcp_endpoint:%')")
}

// Set changes settings, given as pairs of short name and value, and waits until the endpoint serves with them.
func (c *Cluster) Set(pairs ...string) {
	c.T.Helper()
	if c.Beside != nil {
		c.serveWith(EndpointSettings(pairs))
		return
	}
	// A new allowed origin travels with the settings, and shows from outside when they have arrived.
	marker, settings := "http://"+strings.ToLower(rand.Text())+".test", EndpointSettings(pairs)
	if origins, given := settings[Setting+"allowed_origins"]; given {
		c.origins = origins
	}
	settings[Setting+"allowed_origins"] = marker + ", " + c.origins
	require.NoError(c.T, c.Configure(settings))
	Eventually(c.T, "the settings apply", func() bool {
		reply, err := Send(c.T.Context(), http.DefaultClient, http.MethodGet, c.Base()+"/health", "", "Origin", marker)
		return err == nil && reply.Status == http.StatusOK
	})
}

func (c *Cluster) Base() string { return strings.TrimSuffix(c.URL(), "/mcp") }

// EndpointPID is the pid of the Go process, once it serves.
func (c *Cluster) EndpointPID() int {
	c.T.Helper()
	if c.Beside != nil {
		return c.Beside.program.Process.Pid
	}
	c.Await("SELECT state = 'serving' FROM aidb.endpoint_status")
	pid, err := strconv.Atoi(c.Value("SELECT pid FROM aidb.endpoint_status"))
	require.NoError(c.T, err)
	return pid
}

func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until: %s", what)
	}
}
