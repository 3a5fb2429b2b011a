package server

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// startHAProxy runs the documented configuration, with only its addresses and paths replaced.
func startHAProxy(t *testing.T, first *harness.Secured, second *harness.Cluster) *harness.Secured {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	proxy := *first
	proxy.Address, proxy.URL = free.Addr().String(), "https://"+free.Addr().String()+"/mcp"
	require.NoError(t, free.Close())

	pair, err := exec.Command("cat", first.CertFile, strings.TrimSuffix(first.CertFile, ".crt")+".key").Output()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "agents.pem"), pair, 0o600))
	config := strings.NewReplacer(
		":8443", proxy.Address, "/etc/haproxy/agents.pem", filepath.Join(dir, "agents.pem"), "/etc/haproxy/nodes.pem", first.CertFile,
		"db1.example.com:8765", first.Address, "db2.example.com:8765", fmt.Sprintf("127.0.0.1:%d", second.EndpointPort),
	).Replace(harness.ReadSource(t, "docs/haproxy.cfg"))
	require.NotContains(t, config, "example.com")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "haproxy.cfg"), []byte(config), 0o600))

	haproxy := exec.CommandContext(t.Context(), "/usr/sbin/haproxy", "-db", "-f", filepath.Join(dir, "haproxy.cfg"))
	haproxy.Stderr, haproxy.SysProcAttr = t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, haproxy.Start())
	t.Cleanup(func() { _ = haproxy.Wait() })
	return &proxy
}

func TestPrimaryAndStandbyBehindHAProxy(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	primary, _ := harness.StartWithTable(t, "call_timeout", "10min")
	primary.Admin("SELECT aidb.create_sql_tool('where_am_i', 'd', 'SELECT pg_is_in_recovery() AS r')")
	secure := primary.ServeTLS("nodes")
	replica, err := primary.NewStandby()
	require.NoError(t, err)
	standby := harness.Adopt(t, replica)
	pid := standby.EndpointPID()
	proxy := startHAProxy(t, secure, standby)
	writer := proxy.As("writer")

	// Credentials stay on one node, so it takes several roles to reach both.
	agents, roles := map[*harness.Cluster]*harness.Agent{}, 0
	harness.Eventually(t, "both nodes answer", func() bool {
		roles++
		role := primary.Agent(fmt.Sprint("agent", roles)).Role
		standby.Await("to_regrole('" + role + "') IS NOT NULL")
		answer := <-proxy.As(role).Begin(t.Context(), "where_am_i", nil)
		if node := map[string]*harness.Cluster{`[{"r":false}]`: primary, `[{"r":true}]`: standby}[answer.Text]; node != nil {
			agents[node] = proxy.As(role)
		}
		return len(agents) == 2
	})

	for node, caller := range agents {
		var session *harness.Agent
		bySessionAlone := func(func()) { session.With("Authorization", "").Post(harness.CancelMessage("1")) }
		for _, cancel := range []func(hangUp func()){
			func(func()) { assert.Equal(t, `{"cancelled":true}`, caller.OK("cancel_query", args{"query_id": "q"})) },
			bySessionAlone, bySessionAlone, // Twice, since round robin would find the node once.
			func(hangUp func()) { hangUp() },
		} {
			session = caller.InSession()
			ctx, hangUp := context.WithCancel(t.Context())
			call := session.Begin(ctx, "query", args{"sql": "SELECT pg_sleep(60)", "query_id": "q"})
			node.AwaitRunning(1, "pg_sleep")
			cancel(hangUp)
			assert.Contains(t, (<-call).Text, "cancel")
			node.AwaitRunning(0, "pg_sleep")
			hangUp()
		}
	}

	direct := secure.As("writer").At(strings.Replace(standby.URL(), "http:", "https:", 1))
	assert.Contains(t, direct.SQLFails("INSERT INTO t VALUES (2)"), "read-only transaction")
	assert.Contains(t, direct.OK("query", args{"sql": "TABLE t"}), `"rows":[[1]]`)

	sticky := agents[primary].InSession()
	require.NoError(t, primary.Stop("fast"))
	for range 10 {
		assert.Equal(t, `[{"r":true}]`, sticky.OK("where_am_i", nil))
		assert.Equal(t, `[{"n":1}]`, writer.SQL("TABLE t"))
	}

	require.NoError(t, standby.Promote())
	assert.Equal(t, `{"rows_affected":1}`, writer.SQL("INSERT INTO t VALUES (2)"))
	assert.Equal(t, pid, standby.EndpointPID())
}

func TestHAProxyOutwaitsAnImport(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	importTimeout, err := time.ParseDuration(harness.Start(t).Value("SELECT setting || unit FROM pg_settings WHERE name = '" + harness.Setting + "import_timeout'"))
	require.NoError(t, err)
	timeouts := regexp.MustCompile(`timeout (?:client|server) (\w+)`).FindAllStringSubmatch(harness.ReadSource(t, "docs/haproxy.cfg"), -1)
	require.Len(t, timeouts, 2)
	for _, found := range timeouts {
		timeout, err := time.ParseDuration(found[1])
		require.NoError(t, err)
		assert.Greater(t, timeout, importTimeout, found[0])
	}
}
