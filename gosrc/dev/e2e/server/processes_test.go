package server

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const supervisorPID = "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'mcp_endpoint%'"

func procEntries(pid int, directory string) int {
	entries, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s/*", pid, directory))
	return len(entries)
}

// isGone counts a zombie as gone: reaping an orphan is init's job.
func isGone(pid int) bool {
	stat := harness.ProcFile(pid, "stat")
	return stat == "" || strings.Contains(stat, ") Z ")
}

func TestEndpointReturnsAndTheClusterCarriesOn(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t)
	session := db.HoldOpen("SELECT")
	pid := db.EndpointPID()

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGABRT, 0} {
		call := writer.Begin(t.Context(), "execute_sql", args{"sql": harness.StubbornLoop})
		db.AwaitRunning(1, "pg_sleep")
		if signal == 0 {
			db.Admin("SELECT pg_terminate_backend((" + supervisorPID + "))")
		} else {
			require.NoError(t, syscall.Kill(pid, signal))
		}
		assert.True(t, (<-call).IsError)
		pid = db.AwaitNewEndpoint(pid)
		db.AwaitRunning(0, "pg_sleep")
		assert.Equal(t, `[{"n":1}]`, writer.SQL("TABLE t"))
		require.NoError(t, session.Ping(t.Context()), signal)
	}

	require.NoError(t, syscall.Kill(pid, syscall.SIGHUP))
	db.Admin("SELECT pg_cancel_backend((" + supervisorPID + "))")
	assert.Equal(t, `[{"n":1}]`, writer.SQL("TABLE t"))
	assert.Equal(t, [][]string{{strconv.Itoa(pid), db.URL(), "4", "t"}},
		db.Admin("SELECT pid, url, restarts, started_at > pg_postmaster_start_time() FROM aidb.endpoint_status"))
	assert.NoFileExists(t, filepath.Join(db.DataDir, "core"))

	require.NoError(t, syscall.Kill(db.PostmasterPID(), syscall.SIGKILL))
	harness.Eventually(t, "the endpoint follows the postmaster", func() bool { return isGone(pid) })
}

func TestRestartBudget(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "restart_max", "2")
	pid := db.EndpointPID()
	for range 2 {
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		pid = db.AwaitNewEndpoint(pid)
	}
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	db.Await("SELECT state = 'idle' AND pid IS NULL AND reason LIKE '%restart_max%' FROM aidb.endpoint_status")
	assert.Regexp(t, "WARNING: .*restart_max", db.Log())
	db.Admin("SELECT pg_reload_conf()")
	db.AwaitNewEndpoint(pid)
}

func TestStopsLeaveNothing(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	for _, mode := range []string{"fast", "immediate", "smart"} {
		pid := db.EndpointPID()
		idle := dial(db, "")
		reader.SQL("SELECT 1")
		if mode != "smart" {
			reader.Begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
			db.AwaitRunning(1, "pg_sleep")
		}
		db.Admin("CREATE DATABASE scratch")
		db.Admin("DROP DATABASE scratch")

		require.NoError(t, db.Stop(mode))
		harness.Eventually(t, "the endpoint is gone", func() bool { return isGone(pid) && sandbox.PortIsFree(db.EndpointPort) })
		require.NoError(t, idle.Close())
		require.NoError(t, db.Start())
	}
	assert.NotContains(t, db.Log(), "ProcSignalBarrier")
}

func TestGoStaysOutOfPostgresProcesses(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	harness.InParallel(4, func(int) {
		for range 250 {
			answer, err := reader.Try(t.Context(), "execute_sql", args{"sql": "SELECT 1 AS x"})
			assert.NoError(t, err)
			assert.Equal(t, `[{"x":1}]`, answer.Text)
		}
	})
	session := db.HoldOpen("SELECT")
	supervisor, err := strconv.Atoi(db.Value(supervisorPID))
	require.NoError(t, err)
	for _, pid := range []int{db.PostmasterPID(), supervisor, int(session.PID())} {
		assert.Equal(t, 1, procEntries(pid, "task"))
		assert.Contains(t, harness.ProcFile(pid, "maps"), "mcp_endpoint.so")
		assert.NotContains(t, harness.ProcFile(pid, "maps"), "mcp_endpoint_go.so")
	}

	endpoint := db.EndpointPID()
	assert.Contains(t, harness.ProcFile(endpoint, "maps"), "mcp_endpoint_go.so")
	assert.NotRegexp(t, "/SYSV|/dev/zero|/PostgreSQL\\.", harness.ProcFile(endpoint, "maps"), "shared memory")
	assert.Equal(t, "1000\n", harness.ProcFile(endpoint, "oom_score_adj"))
}
