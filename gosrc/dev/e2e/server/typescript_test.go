//go:build node

package server

import (
	"bufio"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestTypeScriptClientOverHTTP(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "call_timeout", "10min")
	token := db.Agent("reader").Token()
	for _, version := range harness.BothEras {
		driveTypeScript(t, db, version, []string{"TOKEN=" + token}, db.URL())
	}
}

func TestTypeScriptClientOverStdio(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "call_timeout", "10min")
	db.Agent("reader")
	for _, mode := range db.StdioModes() {
		for _, version := range harness.BothEras {
			driveTypeScript(t, db, version, db.LoginEnv("reader"), append([]string{harness.ProgramPath()}, mode...)...)
		}
	}
}

func driveTypeScript(t *testing.T, db *harness.Cluster, version string, env []string, target ...string) {
	client := harness.Node(t, "client.mjs", append([]string{version}, target...)...)
	client.Env, client.Stderr = append(os.Environ(), env...), t.Output()
	signals, err := client.StdinPipe()
	require.NoError(t, err)
	output, err := client.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, client.Start())
	lines := bufio.NewScanner(output)
	expect := func(want ...string) {
		for _, line := range want {
			require.True(t, lines.Scan(), "the client ended before it printed %s", line)
			assert.Equal(t, line, lines.Text())
		}
	}

	expect(version, "execute_sql")
	db.AwaitRunning(1, "pg_sleep")
	fmt.Fprintln(signals)
	expect(`[{"answer":42}]`, "aborted")
	db.AwaitRunning(0, "pg_sleep")
	fmt.Fprintln(signals)
	expect("true")
	require.NoError(t, client.Wait())
}
