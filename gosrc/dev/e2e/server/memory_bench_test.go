package server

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

	"mcp_endpoint/gosrc/dev/harness"
)

// crashForStacks returns the stack of every goroutine. The Go process shows them only as it dies.
func crashForStacks(c *harness.Cluster) string {
	pid, logged := c.EndpointPID(), len(c.Log())
	require.NoError(c.T, syscall.Kill(pid, syscall.SIGSEGV))
	c.AwaitNewEndpoint(pid)
	return c.Log()[logged:]
}

// BenchmarkAbuse reports the Go process's peak memory under each load, and checks that it comes back to rest.
func BenchmarkAbuse(b *testing.B) {
	// atOnce makes 32 calls. Each must succeed, or else fail with the refusal.
	atOnce := func(tool string, arguments any, refusal string) func(*testing.B, *harness.Cluster, *harness.Agent) {
		return func(b *testing.B, db *harness.Cluster, reader *harness.Agent) {
			agents := []*harness.Agent{reader, db.As("second", "sesame")}
			var served atomic.Int32
			harness.InParallel(32, func(worker int) {
				answer := <-agents[worker%2].Begin(b.Context(), tool, arguments)
				if !answer.IsError {
					served.Add(1)
				} else {
					assert.Regexp(b, refusal, answer.Text[:min(len(answer.Text), 500)])
				}
			})
			b.ReportMetric(float64(served.Load()), "served")
		}
	}
	sqlAtOnce := func(sql string) func(*testing.B, *harness.Cluster, *harness.Agent) {
		return atOnce("execute_sql", args{"sql": sql}, "busy")
	}
	dotted, longName := strings.Repeat("a.", 1_900_000)+"a", strings.Repeat("A", 3_800_000)
	swelling := args{"sql": "SELECT repeat(chr(1), 2700000) FROM pg_sleep(0.5)"}
	withParams := func(count int, value string) string {
		members := make([]string, count)
		for i := range members {
			members[i] = `"` + strconv.FormatInt(int64(i), 36) + `":` + value
		}
		return `{"name":"t","sql":"SELECT 1 AS x","params":{` + strings.Join(members, ",") + `}}`
	}
	for _, load := range []struct {
		name  string
		apply func(*testing.B, *harness.Cluster, *harness.Agent)
	}{
		{"100000 initialize", func(b *testing.B, _ *harness.Cluster, reader *harness.Agent) {
			harness.InParallel(2, func(int) {
				for range 50_000 {
					_, err := reader.Send(b.Context(), harness.InitializeMessage)
					assert.NoError(b, err)
				}
			})
		}},
		{"1000 stalled sockets", func(_ *testing.B, db *harness.Cluster, reader *harness.Agent) {
			var sockets []net.Conn
			for range 1000 {
				sockets = append(sockets, dial(db, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\r\n{"))
			}
			reader.SQL("SELECT 1")
			for _, socket := range sockets {
				_ = socket.Close()
			}
		}},
		{"1 GB row", func(_ *testing.B, _ *harness.Cluster, reader *harness.Agent) {
			reader.SQLFails("SELECT repeat(repeat('x', 1000), 1000000)")
		}},
		{"million rows", func(_ *testing.B, _ *harness.Cluster, reader *harness.Agent) {
			reader.SQLFails("SELECT g, repeat('x', 500) FROM generate_series(1, 1000000) g")
		}},
		{"nested JSON", func(b *testing.B, _ *harness.Cluster, reader *harness.Agent) {
			assert.Equal(b, http.StatusBadRequest, reader.Post(strings.Repeat("[", 4<<20)).Status)
			reader.SQL("SELECT (repeat('[', 10000) || repeat(']', 10000))::json::text")
		}},
		{"32 results at the cap", sqlAtOnce("SELECT repeat('x', 1039) AS s FROM generate_series(1, 10000)")},
		{"32 rows at the cap", sqlAtOnce("SELECT repeat(repeat('x', 1048), 10000) AS s")},
		{"32 bodies at the limit", sqlAtOnce("SELECT 1 -- " + strings.Repeat("x", 4_000_000))},
		{"32 dotted names", atOnce("query", args{"sql": "SELECT " + dotted}, "busy|too many dotted names")},
		{"32 dotted names after an error", atOnce("query", args{"sql": "SELECT nn, " + dotted + " FROM pg_class"}, "busy|does not exist")},
		{"32 dotted table names", atOnce("describe_table", args{"table": dotted}, "busy|does not exist")},
		{"32 long aliases", atOnce("query", args{"sql": "SELECT relnamx FROM pg_class " + longName}, "busy|does not exist")},
		{"32 long plans", atOnce("explain_query", args{"sql": "SELECT FROM pg_class WHERE relname::text = '" + longName + "'"}, "busy")},
		{"32 rows of escapes", atOnce("execute_sql", swelling, "busy|max_result_bytes")},
		{"32 rows of escapes in query", atOnce("query", swelling, "busy")},
		{"32 rows of escapes to cut", atOnce("query", args{"sql": swelling["sql"], "max_bytes": 10 << 20}, "busy")},
		{"32 arrays of huge numbers", atOnce("query", args{"sql": "SELECT array_fill(1e131071::numeric, ARRAY[125]) FROM pg_sleep(0.5)"}, "busy")},
		{"32 results to cut", atOnce("query", args{"sql": "SELECT repeat('x', 30000) FROM generate_series(1, 1000)", "max_bytes": 10 << 20}, "busy")},
		{"32 calls with 320000 nulls", atOnce("materialize", withParams(320_000, "null"), "busy|more than 100000 values")},
		{"32 calls with 99000 values", atOnce("materialize", withParams(99_000, "1"), "busy|param")},
		{"parameter used 300 times", func(_ *testing.B, _ *harness.Cluster, reader *harness.Agent) {
			reader.OK("materialize", args{
				"name": "t", "sql": "SELECT 0" + strings.Repeat(" + length(${param:p})", 300) + " AS n", "params": args{"p": strings.Repeat("x", 1<<20)},
			})
		}},
		{"36 unread lists of 5000 tools", func(b *testing.B, db *harness.Cluster, reader *harness.Agent) {
			db.Admin("SELECT count(aidb.create_sql_tool('tool_' || g, repeat('x', 1000), 'SELECT 1')) FROM generate_series(1, 5000) g")
			for range 36 {
				socket := dial(db, rawPost(reader, harness.Message("tools/list", nil)))
				defer socket.Close()
				_, err := socket.Read(make([]byte, 1))
				require.NoError(b, err)
			}
		}},
		{"64 stalled bodies of 4 MB", func(_ *testing.B, db *harness.Cluster, reader *harness.Agent) {
			defer stallBodies(db, 64, "")()
			reader.SQL("SELECT repeat('x', 100000)")
		}},
	} {
		b.Run(load.name, func(b *testing.B) {
			db := harness.Start(b)
			reader, pid := db.Agent("reader"), db.EndpointPID()
			db.Agent("second")
			db.Admin("GRANT CREATE ON SCHEMA materialized TO reader, second")
			descriptors := procEntries(pid, "fd")
			reader.SQL("SELECT 1")
			for b.Loop() {
				load.apply(b, db, reader)
			}
			b.ReportMetric(harness.PeakMB(b, pid), "peak-MB")
			assert.LessOrEqual(b, harness.PeakMB(b, pid), 250.0)

			reader.SQL("SELECT 1")
			db.AwaitNoBackends()
			http.DefaultClient.CloseIdleConnections()
			harness.Eventually(b, "the descriptors are back at rest", func() bool { return procEntries(pid, "fd") <= descriptors })
			assert.Equal(b, pid, db.EndpointPID())
			stacks := crashForStacks(db)
			assert.Contains(b, stacks, "gosrc/endpoint.Run")
			assert.NotRegexp(b, `gosrc/(transport|engine|pg)\.|net/http\.\(\*conn`, stacks, "a goroutine of some request is left")
		})
	}
}
