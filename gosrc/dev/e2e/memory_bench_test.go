package e2e

import (
	"net"
	"net/http"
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
	atOnce := func(sql string) func(*testing.B, *cluster, *agent) {
		return func(b *testing.B, db *cluster, reader *agent) {
			agents := []*agent{reader, db.as("second", "sesame")}
			var served atomic.Int32
			inParallel(32, func(worker int) {
				answer := <-agents[worker%2].begin(b.Context(), "execute_sql", args{"sql": sql})
				if !answer.isError {
					served.Add(1)
				} else {
					assert.Contains(b, answer.text, "busy")
				}
			})
			b.ReportMetric(float64(served.Load()), "served")
		}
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
		{"32 results at the cap", atOnce("SELECT repeat('x', 1039) AS s FROM generate_series(1, 10000)")},
		{"32 rows at the cap", atOnce("SELECT repeat(repeat('x', 1048), 10000) AS s")},
		{"32 bodies at the limit", atOnce("SELECT 1 -- " + strings.Repeat("x", 4_000_000))},
	} {
		b.Run(load.name, func(b *testing.B) {
			db := start(b)
			reader, pid := db.agent("reader"), db.endpointPID()
			db.agent("second")
			descriptors := procEntries(pid, "fd")
			reader.sql("SELECT 1")
			for b.Loop() {
				load.apply(b, db, reader)
			}
			b.ReportMetric(peakMB(b, pid), "peak-MB")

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
