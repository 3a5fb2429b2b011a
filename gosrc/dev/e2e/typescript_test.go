//go:build node

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// node prepares a script from where "make conformance" has installed it.
func node(t *testing.T, script string, arguments ...string) *exec.Cmd {
	tools := filepath.Join(installation.SourceDir, ".tools")
	command := exec.CommandContext(t.Context(), filepath.Join(tools, "node/bin/node"), append([]string{script}, arguments...)...)
	command.Dir = filepath.Join(tools, "conformance")
	return command
}

func TestTypeScriptClientOverHTTP(t *testing.T) {
	t.Parallel()
	db := start(t, "call_timeout", "10min")
	token := db.agent("reader").token()
	for _, version := range bothEras {
		driveTypeScript(t, db, version, []string{"TOKEN=" + token}, db.URL())
	}
}

func TestTypeScriptClientOverStdio(t *testing.T) {
	t.Parallel()
	db := start(t, "call_timeout", "10min")
	db.agent("reader")
	for _, mode := range db.stdioModes() {
		for _, version := range bothEras {
			driveTypeScript(t, db, version, db.loginEnv("reader"), append([]string{programPath()}, mode...)...)
		}
	}
}

func driveTypeScript(t *testing.T, db *cluster, version string, env []string, target ...string) {
	client := node(t, "client.mjs", append([]string{version}, target...)...)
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
	db.awaitRunning(1, "pg_sleep")
	fmt.Fprintln(signals)
	expect(`[{"answer":42}]`, "aborted")
	db.awaitRunning(0, "pg_sleep")
	fmt.Fprintln(signals)
	expect("true")
	require.NoError(t, client.Wait())
}
