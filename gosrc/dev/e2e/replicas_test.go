package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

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
	writer := startHAProxy(t, secure, standby).as("writer")

	nodes := map[bool]*cluster{false: primary, true: standby}
	awaitBothNodes := func() {
		seen := map[string]bool{}
		eventually(t, "both nodes answer", func() bool {
			seen[(<-writer.begin(t.Context(), "where_am_i", nil)).text] = true
			return seen[`[{"r":true}]`] && seen[`[{"r":false}]`]
		})
	}
	awaitBothNodes()

	for i := range 4 {
		session := writer.inSession()
		node := nodes[session.ok("where_am_i", nil) == `[{"r":true}]`]
		ctx, hangUp := context.WithCancel(t.Context())
		call := session.begin(ctx, "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
		node.awaitRunning(1, "pg_sleep")
		if i < 3 {
			session.post(cancelMessage("1"))
			assert.Contains(t, (<-call).text, "was cancelled")
		}
		hangUp()
		node.awaitRunning(0, "pg_sleep")
	}

	direct := secure.as("writer").at(strings.Replace(standby.URL(), "http:", "https:", 1))
	assert.Contains(t, direct.sqlFails("INSERT INTO t VALUES (2)"), "read-only transaction")
	assert.Contains(t, direct.ok("query", args{"sql": "TABLE t"}), `"rows":[[1]]`)

	sticky := writer.inSession()
	for sticky.ok("where_am_i", nil) != `[{"r":false}]` {
		sticky = writer.inSession()
		writer.post(initializeMessage) // Shifts the round robin.
	}
	require.NoError(t, primary.Stop("fast"))
	for range 10 {
		assert.Equal(t, `[{"r":true}]`, sticky.ok("where_am_i", nil))
		assert.Equal(t, `[{"n":1}]`, writer.sql("TABLE t"))
	}

	require.NoError(t, standby.Promote())
	assert.Equal(t, `{"rows_affected":1}`, writer.sql("INSERT INTO t VALUES (2)"))
	assert.Equal(t, pid, standby.endpointPID())
}
