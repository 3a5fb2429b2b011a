package e2e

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
)

// startHAProxy runs the documented configuration, with only its addresses and paths replaced.
func startHAProxy(t *testing.T, first *secured, second *cluster) *secured {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	proxy := *first
	proxy.address, proxy.url = free.Addr().String(), "https://"+free.Addr().String()+"/mcp"
	require.NoError(t, free.Close())

	pair, err := exec.Command("cat", first.certFile, strings.TrimSuffix(first.certFile, ".crt")+".key").Output()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "agents.pem"), pair, 0o600))
	config := strings.NewReplacer(
		":8443", proxy.address, "/etc/haproxy/agents.pem", filepath.Join(dir, "agents.pem"), "/etc/haproxy/nodes.pem", first.certFile,
		"db1.example.com:8765", first.address, "db2.example.com:8765", fmt.Sprintf("127.0.0.1:%d", second.EndpointPort),
	).Replace(readSource(t, "docs/haproxy.cfg"))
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
	primary, _ := startWithTable(t, "call_timeout", "10min")
	primary.admin("SELECT aidb.create_sql_tool('where_am_i', 'd', 'SELECT pg_is_in_recovery() AS r')")
	secure := primary.serveTLS("nodes")
	replica, err := primary.NewStandby()
	require.NoError(t, err)
	standby := adopt(t, replica)
	pid := standby.endpointPID()
	proxy := startHAProxy(t, secure, standby)
	writer := proxy.as("writer")

	// Credentials stay on one node, so it takes several roles to reach both.
	agents, roles := map[*cluster]*agent{}, 0
	eventually(t, "both nodes answer", func() bool {
		roles++
		role := primary.agent(fmt.Sprint("agent", roles)).role
		standby.await("to_regrole('" + role + "') IS NOT NULL")
		answer := <-proxy.as(role).begin(t.Context(), "where_am_i", nil)
		if node := map[string]*cluster{`[{"r":false}]`: primary, `[{"r":true}]`: standby}[answer.text]; node != nil {
			agents[node] = proxy.as(role)
		}
		return len(agents) == 2
	})

	for node, caller := range agents {
		var session *agent
		bySessionAlone := func(func()) { session.with("Authorization", "").post(cancelMessage("1")) }
		for _, cancel := range []func(hangUp func()){
			func(func()) { assert.Equal(t, `{"cancelled":true}`, caller.ok("cancel_query", args{"query_id": "q"})) },
			bySessionAlone, bySessionAlone, // Twice, since round robin would find the node once.
			func(hangUp func()) { hangUp() },
		} {
			session = caller.inSession()
			ctx, hangUp := context.WithCancel(t.Context())
			call := session.begin(ctx, "query", args{"sql": "SELECT pg_sleep(60)", "query_id": "q"})
			node.awaitRunning(1, "pg_sleep")
			cancel(hangUp)
			assert.Contains(t, (<-call).text, "cancel")
			node.awaitRunning(0, "pg_sleep")
			hangUp()
		}
	}

	direct := secure.as("writer").at(strings.Replace(standby.URL(), "http:", "https:", 1))
	assert.Contains(t, direct.sqlFails("INSERT INTO t VALUES (2)"), "read-only transaction")
	assert.Contains(t, direct.ok("query", args{"sql": "TABLE t"}), `"rows":[[1]]`)

	sticky := agents[primary].inSession()
	require.NoError(t, primary.Stop("fast"))
	for range 10 {
		assert.Equal(t, `[{"r":true}]`, sticky.ok("where_am_i", nil))
		assert.Equal(t, `[{"n":1}]`, writer.sql("TABLE t"))
	}

	require.NoError(t, standby.Promote())
	assert.Equal(t, `{"rows_affected":1}`, writer.sql("INSERT INTO t VALUES (2)"))
	assert.Equal(t, pid, standby.endpointPID())
}

func TestHAProxyOutwaitsAnImport(t *testing.T) {
	t.Parallel()
	importTimeout, err := time.ParseDuration(start(t).value("SELECT setting || unit FROM pg_settings WHERE name = '" + setting + "import_timeout'"))
	require.NoError(t, err)
	timeouts := regexp.MustCompile(`timeout (?:client|server) (\w+)`).FindAllStringSubmatch(readSource(t, "docs/haproxy.cfg"), -1)
	require.Len(t, timeouts, 2)
	for _, found := range timeouts {
		timeout, err := time.ParseDuration(found[1])
		require.NoError(t, err)
		assert.Greater(t, timeout, importTimeout, found[0])
	}
}
