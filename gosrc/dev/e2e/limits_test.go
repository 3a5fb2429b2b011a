package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestCrowdCannotUseUpTheCluster(t *testing.T) {
	t.Parallel()
	db := startWith(t, sandbox.Options{Settings: map[string]string{"max_connections": "20", setting + "max_connections": "8"}})
	crowd, other := db.agent("crowd"), db.agent("other")
	db.admin("CREATE ROLE person LOGIN PASSWORD 'sesame'")
	gate := db.holdOpen("SELECT pg_advisory_lock(1)")

	answers := make(chan result)
	for range 500 {
		go func() {
			answers <- <-crowd.begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_advisory_xact_lock_shared(1) AS x"})
		}()
	}
	db.awaitRunning(6, "pg_advisory")
	assert.Equal(t, `[{"x":1}]`, other.sql("SELECT 1 AS x"))
	mustRun(t, db.Command("psql", "-Xc", "SELECT", "user=person password=sesame dbname=postgres"))

	for range 494 {
		require.Contains(t, (<-answers).text, "busy")
	}
	assert.Equal(t, `{"cancelled":false}`, crowd.ok("cancel_query", args{"query_id": "none"}))
	require.NoError(t, gate.Close(t.Context()))
	for range 6 {
		assert.Equal(t, result{text: `[{"x":null}]`}, <-answers)
	}
	assert.NotContains(t, db.Log(), "FATAL")
}

func TestWaitingRolesTakeTurns(t *testing.T) {
	t.Parallel()
	db := start(t, "max_connections", "4")
	agents := []*agent{db.agent("a"), db.agent("b"), db.agent("c")}
	var served [3]atomic.Int32
	inParallel(33, func(worker int) {
		role := min(worker/16, 2)
		for served[2].Load() < 20 {
			answer, err := agents[role].try(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(0.01)"})
			if !assert.NoError(t, err) || role == 2 && !assert.False(t, answer.isError, answer.text) {
				served[2].Store(20)
			}
			served[role].Add(1)
		}
	})
	assert.Positive(t, served[0].Load())
	assert.Positive(t, served[1].Load())
}

// dial opens a socket to the endpoint and sends it the text.
func (c *cluster) dial(text string) net.Conn {
	c.t.Helper()
	socket, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", c.EndpointPort))
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = socket.Close() })
	_, err = io.WriteString(socket, text)
	require.NoError(c.t, err)
	return socket
}

func (a *agent) rawPost(body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic %s\r\nContent-Length: %d\r\n\r\n%s", a.token(), len(body), body)
}

func TestStalledSocketsGiveWayAndAreClosed(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	var last net.Conn
	for range 2200 {
		last = db.dial("POST /mcp HTTP/1.1\r\n")
	}
	reader.client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	assert.Equal(t, `[{"x":1}]`, reader.sql("SELECT 1 AS x"))
	assert.Less(t, procEntries(db.endpointPID(), "fd"), 2100)

	require.NoError(t, last.SetReadDeadline(time.Now().Add(patience)))
	_, err := io.ReadAll(last)
	assert.NoError(t, err, "the server hangs up")
}

func TestStalledBodiesKeepNoCancelOut(t *testing.T) {
	t.Parallel()
	db := start(t, "call_timeout", "10min")
	reader := db.agent("reader").inSession()
	reader.client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	call := reader.begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
	db.awaitRunning(1, "pg_sleep")
	// With so much unsent, a refused socket lingers for a moment, so that all of them are in use at once.
	for range 2200 {
		db.dial("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n{")
	}
	assert.Equal(t, http.StatusAccepted, reader.post(cancelMessage("1")).status)
	assert.Contains(t, (<-call).text, "was cancelled")
}

func TestSocketThatNeverReadsIsClosed(t *testing.T) {
	t.Parallel()
	socket := start(t).dial("")
	require.NoError(t, socket.SetWriteDeadline(time.Now().Add(2*patience)))
	var err error
	for requests := strings.Repeat("GET /nope HTTP/1.1\r\nHost: localhost\r\n\r\n", 1000); err == nil; {
		_, err = io.WriteString(socket, requests)
	}
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestEveryCallInABatchCounts(t *testing.T) {
	t.Parallel()
	db := start(t, "max_connections", "1")
	reader := db.agent("reader")
	finish := db.hold(reader)
	batch := "[" + strings.Join(slices.Repeat([]string{callMessage("execute_sql", args{"sql": "SELECT 1"})}, 32), ",") + "]"
	var refused atomic.Int32
	inParallel(100, func(int) {
		answer, err := reader.send(t.Context(), batch)
		assert.NoError(t, err)
		assert.Contains(t, answer.body, "busy")
		if answer.status == http.StatusServiceUnavailable {
			refused.Add(1)
		}
	})
	assert.Positive(t, refused.Load())
	assert.Equal(t, heldResult, finish())
}

func TestOneRolesBatchesLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	db := start(t, "max_connections", "40", "call_timeout", "10min")
	crowd, other := db.agent("crowd"), db.agent("other")
	gate := db.holdOpen("SELECT pg_advisory_lock(1)")
	// A batch counts whole until its last call ends.
	batch := "[" + callMessage("query", args{"sql": "SELECT pg_advisory_xact_lock_shared(1)", "query_id": "q"}) + strings.Repeat(","+message("ping", nil), 31) + "]"
	statuses := make(chan int)
	for range 34 {
		go func() {
			answer, err := crowd.send(t.Context(), batch)
			assert.NoError(t, err)
			statuses <- answer.status
		}()
	}
	for range 10 {
		require.Equal(t, http.StatusServiceUnavailable, <-statuses)
	}
	db.awaitRunning(24, "pg_advisory")

	assert.Equal(t, `[{"x":1}]`, other.sql("SELECT 1 AS x"))
	assert.Equal(t, `{"cancelled":false}`, other.ok("cancel_query", args{"query_id": "q"}))
	assert.Equal(t, `{"cancelled":true}`, crowd.ok("cancel_query", args{"query_id": "q"}))
	for range 24 {
		assert.Equal(t, http.StatusOK, <-statuses)
	}
	require.NoError(t, gate.Close(t.Context()))
}

// stallBodies sends bodies of the largest size, all but their last byte. The server may hang up on any of them.
func (c *cluster) stallBodies(count int, header string) (hangUp func()) {
	var sockets []net.Conn
	body := strings.Repeat(" ", 4<<20-1)
	for range count {
		socket := c.dial(fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %d\r\n\r\n", header, len(body)+1))
		_, _ = io.WriteString(socket, body)
		sockets = append(sockets, socket)
	}
	return func() {
		for _, socket := range sockets {
			_ = socket.Close()
		}
	}
}

func TestCallersThatLogInComeBeforeStalledBodies(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	largeCall := args{"sql": "SELECT 1 -- " + strings.Repeat("x", 3<<20)}
	const largeResult = "SELECT repeat('x', 1000) FROM generate_series(1, 9000)"

	hangUp := db.stallBodies(34, "")
	reader.sql(largeResult)
	reader.ok("execute_sql", largeCall)
	hangUp()

	db.stallBodies(34, "Authorization: Basic "+db.as("reader", "a guess").token()+"\r\n")
	reader.sql(largeResult)
	eventually(t, "slow bodies give way", func() bool { return !(<-reader.begin(t.Context(), "execute_sql", largeCall)).isError })
}

func TestCapsStopRecordsOfUserTypes(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	db.admin("CREATE TYPE mood AS ENUM ('sad')")
	const endless = "SELECT (generate_series(1, 2000000000), 'sad'::mood)"
	assert.Contains(t, reader.sqlFails(endless), "10000 rows")
	assert.Contains(t, reader.fails("query", args{"sql": endless}), "Add a LIMIT")
	assert.Contains(t, reader.ok("query", args{"sql": endless + " LIMIT 5", "max_rows": 1}), `"rows":[[{"f1":1,"f2":"sad"}]],"row_count":1,"truncated":true`)
}

func TestUnreadRepliesSpendOnlyTheirBudget(t *testing.T) {
	t.Parallel()
	db, writer := startWithTable(t, "max_result_bytes", "64MB")
	const large = "SELECT repeat('x', 10000) FROM generate_series(1, 6000)"
	var unread []net.Conn
	for range 2 {
		socket := db.dial(writer.rawPost(callMessage("execute_sql", args{"sql": large})))
		_, err := socket.Read(make([]byte, 1))
		require.NoError(t, err)
		unread = append(unread, socket)
	}
	db.awaitNoBackends()

	assert.Contains(t, writer.sqlFails("WITH gone AS (DELETE FROM t) "+large), "busy")
	assert.Equal(t, `[{"n":1}]`, writer.sql("TABLE t"))
	for _, socket := range unread {
		require.NoError(t, socket.Close())
	}
	eventually(t, "the memory is free", func() bool { return !writer.call("execute_sql", args{"sql": large}).isError })
}

func TestHugeValuesAreRefused(t *testing.T) {
	t.Parallel()
	reader := start(t).agent("reader")
	for _, statement := range []string{
		"SELECT repeat('x', 100000000)", "SELECT repeat(chr(1), 5000000)", "SELECT array_fill(1e131071, ARRAY[100000])",
	} {
		assert.Contains(t, reader.sqlFails(statement), "max_result_bytes", statement)
	}
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	assert.Equal(t, `[{"j":`+deep+`}]`, reader.sql("SELECT '"+deep+"'::json AS j"))
}
