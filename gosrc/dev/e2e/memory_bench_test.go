package e2e

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

func peakMB(t testing.TB, pid int) float64 {
	peak, err := sandbox.MemoryMB(pid, "VmHWM")
	require.NoError(t, err)
	return peak
}

// crashForStacks returns the stack of every goroutine. The Go process shows them only as it dies.
func (c *cluster) crashForStacks() string {
	pid, logged := c.endpointPID(), len(c.Log())
	require.NoError(c.t, syscall.Kill(pid, syscall.SIGSEGV))
	c.awaitNewEndpoint(pid)
	return c.Log()[logged:]
}

// BenchmarkAbuse reports the Go process's peak memory under each load, and checks that it comes back to rest.
func BenchmarkAbuse(b *testing.B) {
	// atOnce makes 32 calls. Each must succeed, or else fail with the refusal.
	atOnce := func(tool string, arguments any, refusal string) func(*testing.B, *cluster, *agent) {
		return func(b *testing.B, db *cluster, reader *agent) {
			agents := []*agent{reader, db.as("second", "sesame")}
			var served atomic.Int32
			inParallel(32, func(worker int) {
				answer := <-agents[worker%2].begin(b.Context(), tool, arguments)
				if !answer.isError {
					served.Add(1)
				} else {
					assert.Regexp(b, refusal, answer.text[:min(len(answer.text), 500)])
				}
			})
			b.ReportMetric(float64(served.Load()), "served")
		}
	}
	sqlAtOnce := func(sql string) func(*testing.B, *cluster, *agent) {
		return atOnce("execute_sql", args{"sql": sql}, "busy")
	}
	withParams := func(count int, value string) string {
		members := make([]string, count)
		for i := range members {
			members[i] = `"` + strconv.FormatInt(int64(i), 36) + `":` + value
		}
		return `{"name":"t","sql":"SELECT 1 AS x","params":{` + strings.Join(members, ",") + `}}`
	}
	for _, load := range []struct {
		name  string
		apply func(*testing.B, *cluster, *agent)
	}{
		{"100000 initialize", func(b *testing.B, _ *cluster, reader *agent) {
			inParallel(2, func(int) {
				for range 50_000 {
					_, err := reader.send(b.Context(), initializeMessage)
					assert.NoError(b, err)
				}
			})
		}},
		{"1000 stalled sockets", func(_ *testing.B, db *cluster, reader *agent) {
			var sockets []net.Conn
			for range 1000 {
				sockets = append(sockets, db.dial("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\r\n{"))
			}
			reader.sql("SELECT 1")
			for _, socket := range sockets {
				_ = socket.Close()
			}
		}},
		{"1 GB row", func(_ *testing.B, _ *cluster, reader *agent) {
			reader.sqlFails("SELECT repeat(repeat('x', 1000), 1000000)")
		}},
		{"million rows", func(_ *testing.B, _ *cluster, reader *agent) {
			reader.sqlFails("SELECT g, repeat('x', 500) FROM generate_series(1, 1000000) g")
		}},
		{"nested JSON", func(b *testing.B, _ *cluster, reader *agent) {
			assert.Equal(b, http.StatusBadRequest, reader.post(strings.Repeat("[", 4<<20)).status)
			reader.sql("SELECT (repeat('[', 10000) || repeat(']', 10000))::json::text")
		}},
		{"32 results at the cap", sqlAtOnce("SELECT repeat('x', 1039) AS s FROM generate_series(1, 10000)")},
		{"32 rows at the cap", sqlAtOnce("SELECT repeat(repeat('x', 1048), 10000) AS s")},
		{"32 bodies at the limit", sqlAtOnce("SELECT 1 -- " + strings.Repeat("x", 4_000_000))},
		{"32 calls with 320000 nulls", atOnce("materialize", withParams(320_000, "null"), "busy|more than 100000 values")},
		{"32 calls with 99000 values", atOnce("materialize", withParams(99_000, "1"), "busy|param")},
		{"parameter used 300 times", func(_ *testing.B, _ *cluster, reader *agent) {
			reader.ok("materialize", args{
				"name": "t", "sql": "SELECT 0" + strings.Repeat(" + length(${param:p})", 300) + " AS n", "params": args{"p": strings.Repeat("x", 1<<20)},
			})
		}},
		{"36 unread lists of 5000 tools", func(b *testing.B, db *cluster, reader *agent) {
			db.admin("SELECT count(aidb.create_sql_tool('tool_' || g, repeat('x', 1000), 'SELECT 1')) FROM generate_series(1, 5000) g")
			for range 36 {
				socket := db.dial(reader.rawPost(message("tools/list", nil)))
				defer socket.Close()
				_, err := socket.Read(make([]byte, 1))
				require.NoError(b, err)
			}
		}},
		{"64 stalled bodies of 4 MB", func(_ *testing.B, db *cluster, reader *agent) {
			defer db.stallBodies(64, "")()
			reader.sql("SELECT repeat('x', 100000)")
		}},
	} {
		b.Run(load.name, func(b *testing.B) {
			db := start(b)
			reader, pid := db.agent("reader"), db.endpointPID()
			db.agent("second")
			db.admin("GRANT CREATE ON SCHEMA materialized TO reader, second")
			descriptors := procEntries(pid, "fd")
			reader.sql("SELECT 1")
			for b.Loop() {
				load.apply(b, db, reader)
			}
			b.ReportMetric(peakMB(b, pid), "peak-MB")
			assert.LessOrEqual(b, peakMB(b, pid), 300.0)

			reader.sql("SELECT 1")
			db.awaitNoBackends()
			http.DefaultClient.CloseIdleConnections()
			eventually(b, "the descriptors are back at rest", func() bool { return procEntries(pid, "fd") <= descriptors })
			assert.Equal(b, pid, db.endpointPID())
			stacks := db.crashForStacks()
			assert.Contains(b, stacks, "gosrc/endpoint.Run")
			assert.NotRegexp(b, `gosrc/(transport|engine|pg)\.|net/http\.\(\*conn`, stacks, "a goroutine of some request is left")
		})
	}
}
