package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

const supervisorPID = "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'mcp_endpoint%'"

func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

func procEntries(pid int, directory string) int {
	entries, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s/*", pid, directory))
	return len(entries)
}

// isGone counts a zombie as gone: reaping an orphan is init's job.
func isGone(pid int) bool {
	stat := procFile(pid, "stat")
	return stat == "" || strings.Contains(stat, ") Z ")
}

// awaitNewEndpoint waits until a Go process other than the old one serves.
func (c *cluster) awaitNewEndpoint(old int) int {
	c.t.Helper()
	if c.beside != nil {
		c.serveWith(nil) // As its service manager would.
	} else {
		c.await(fmt.Sprintf("SELECT state = 'serving' AND pid <> %d FROM aidb.endpoint_status", old))
	}
	return c.endpointPID()
}

func TestEndpointReturnsAndTheClusterCarriesOn(t *testing.T) {
	t.Parallel()
	db, writer := startWithTable(t)
	session := db.holdOpen("SELECT")
	pid := db.endpointPID()

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGABRT, 0} {
		call := writer.begin(t.Context(), "execute_sql", args{"sql": stubbornLoop})
		db.awaitRunning(1, "pg_sleep")
		if signal == 0 {
			db.admin("SELECT pg_terminate_backend((" + supervisorPID + "))")
		} else {
			require.NoError(t, syscall.Kill(pid, signal))
		}
		assert.True(t, (<-call).isError)
		pid = db.awaitNewEndpoint(pid)
		db.awaitRunning(0, "pg_sleep")
		assert.Equal(t, `[{"n":1}]`, writer.sql("TABLE t"))
		require.NoError(t, session.Ping(t.Context()), signal)
	}

	require.NoError(t, syscall.Kill(pid, syscall.SIGHUP))
	db.admin("SELECT pg_cancel_backend((" + supervisorPID + "))")
	assert.Equal(t, `[{"n":1}]`, writer.sql("TABLE t"))
	assert.Equal(t, [][]string{{strconv.Itoa(pid), db.URL(), "4", "t"}},
		db.admin("SELECT pid, url, restarts, started_at > pg_postmaster_start_time() FROM aidb.endpoint_status"))
	assert.NoFileExists(t, filepath.Join(db.DataDir, "core"))

	require.NoError(t, syscall.Kill(db.PostmasterPID(), syscall.SIGKILL))
	eventually(t, "the endpoint follows the postmaster", func() bool { return isGone(pid) })
}

func TestRestartBudget(t *testing.T) {
	t.Parallel()
	db := start(t, "restart_max", "2")
	pid := db.endpointPID()
	for range 2 {
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		pid = db.awaitNewEndpoint(pid)
	}
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	db.await("SELECT state = 'idle' AND pid IS NULL AND reason LIKE '%restart_max%' FROM aidb.endpoint_status")
	assert.Regexp(t, "WARNING: .*restart_max", db.Log())
	db.admin("SELECT pg_reload_conf()")
	db.awaitNewEndpoint(pid)
}

func TestStopsLeaveNothing(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	for _, mode := range []string{"fast", "immediate", "smart"} {
		pid := db.endpointPID()
		idle := db.dial("")
		reader.sql("SELECT 1")
		if mode != "smart" {
			reader.begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
			db.awaitRunning(1, "pg_sleep")
		}
		db.admin("CREATE DATABASE scratch")
		db.admin("DROP DATABASE scratch")

		require.NoError(t, db.Stop(mode))
		eventually(t, "the endpoint is gone", func() bool { return isGone(pid) && sandbox.PortIsFree(db.EndpointPort) })
		require.NoError(t, idle.Close())
		require.NoError(t, db.Start())
	}
	assert.NotContains(t, db.Log(), "ProcSignalBarrier")
}

func TestGoStaysOutOfPostgresProcesses(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	inParallel(4, func(int) {
		for range 250 {
			answer, err := reader.try(t.Context(), "execute_sql", args{"sql": "SELECT 1 AS x"})
			assert.NoError(t, err)
			assert.Equal(t, `[{"x":1}]`, answer.text)
		}
	})
	session := db.holdOpen("SELECT")
	supervisor, err := strconv.Atoi(db.value(supervisorPID))
	require.NoError(t, err)
	for _, pid := range []int{db.PostmasterPID(), supervisor, int(session.PID())} {
		assert.Equal(t, 1, procEntries(pid, "task"))
		assert.Contains(t, procFile(pid, "maps"), "mcp_endpoint.so")
		assert.NotContains(t, procFile(pid, "maps"), "mcp_endpoint_go.so")
	}

	endpoint := db.endpointPID()
	assert.Contains(t, procFile(endpoint, "maps"), "mcp_endpoint_go.so")
	assert.NotRegexp(t, "/SYSV|/dev/zero|/PostgreSQL\\.", procFile(endpoint, "maps"), "shared memory")
	assert.Equal(t, "1000\n", procFile(endpoint, "oom_score_adj"))
}

func inParallel(workers int, work func(worker int)) {
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() { work(worker) })
	}
	group.Wait()
}
