package server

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

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestCrowdCannotUseUpTheCluster(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"max_connections": "20", harness.Setting + "max_connections": "8"}})
	crowd, other := db.Agent("crowd"), db.Agent("other")
	db.Admin("CREATE ROLE person LOGIN PASSWORD 'sesame'")
	gate := db.HoldOpen("SELECT pg_advisory_lock(1)")

	answers := make(chan harness.Result)
	for range 500 {
		go func() {
			answers <- <-crowd.Begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_advisory_xact_lock_shared(1) AS x"})
		}()
	}
	db.AwaitRunning(6, "pg_advisory")
	assert.Equal(t, `[{"x":1}]`, other.SQL("SELECT 1 AS x"))
	harness.MustRun(t, db.Command("psql", "-Xc", "SELECT", "user=person password=sesame dbname=postgres"))

	for range 494 {
		require.Contains(t, (<-answers).Text, "busy")
	}
	assert.Equal(t, `{"cancelled":false}`, crowd.OK("cancel_query", args{"query_id": "none"}))
	require.NoError(t, gate.Close(t.Context()))
	for range 6 {
		assert.Equal(t, harness.Result{Text: `[{"x":null}]`}, <-answers)
	}
	assert.NotContains(t, db.Log(), "FATAL")
}

func TestWaitingRolesTakeTurns(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "max_connections", "4")
	agents := []*harness.Agent{db.Agent("a"), db.Agent("b"), db.Agent("c")}
	var served [3]atomic.Int32
	harness.InParallel(33, func(worker int) {
		role := min(worker/16, 2)
		for served[2].Load() < 20 {
			answer, err := agents[role].Try(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(0.01)"})
			if !assert.NoError(t, err) || role == 2 && !assert.False(t, answer.IsError, answer.Text) {
				served[2].Store(20)
			}
			if err == nil && !answer.IsError {
				served[role].Add(1)
			}
		}
	})
	assert.Positive(t, served[0].Load())
	assert.Positive(t, served[1].Load())
}

// dial opens a socket to the endpoint and sends it the text.
func dial(c *harness.Cluster, text string) net.Conn {
	c.T.Helper()
	socket, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", c.EndpointPort))
	require.NoError(c.T, err)
	c.T.Cleanup(func() { _ = socket.Close() })
	_, err = io.WriteString(socket, text)
	require.NoError(c.T, err)
	return socket
}

func rawPost(a *harness.Agent, body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic %s\r\nContent-Length: %d\r\n\r\n%s", a.Token(), len(body), body)
}

func TestStalledSocketsGiveWayAndAreClosed(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	var last net.Conn
	for range 2200 {
		last = dial(db, "POST /mcp HTTP/1.1\r\n")
	}
	reader.Client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	assert.Equal(t, `[{"x":1}]`, reader.SQL("SELECT 1 AS x"))
	assert.Less(t, procEntries(db.EndpointPID(), "fd"), 2100)

	require.NoError(t, last.SetReadDeadline(time.Now().Add(harness.Patience)))
	_, err := io.ReadAll(last)
	assert.NoError(t, err, "the server hangs up")
}

func TestStalledBodiesKeepNoCancelOut(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "call_timeout", "10min")
	reader := db.Agent("reader").InSession()
	reader.Client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	call := reader.Begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
	db.AwaitRunning(1, "pg_sleep")
	// With so much unsent, a refused socket lingers for a moment, so that all of them are in use at once.
	for range 2200 {
		dial(db, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n{")
	}
	assert.Equal(t, http.StatusAccepted, reader.Post(harness.CancelMessage("1")).Status)
	assert.Contains(t, (<-call).Text, "was cancelled")
}

func TestSocketThatNeverReadsIsClosed(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	socket := dial(harness.Start(t), "")
	require.NoError(t, socket.SetWriteDeadline(time.Now().Add(2*harness.Patience)))
	var err error
	for requests := strings.Repeat("GET /nope HTTP/1.1\r\nHost: localhost\r\n\r\n", 1000); err == nil; {
		_, err = io.WriteString(socket, requests)
	}
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestEveryCallInABatchCounts(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "max_connections", "1")
	reader := db.Agent("reader")
	finish := db.Hold(reader)
	batch := "[" + strings.Join(slices.Repeat([]string{harness.CallMessage("execute_sql", args{"sql": "SELECT 1"})}, 32), ",") + "]"
	var refused atomic.Int32
	harness.InParallel(100, func(int) {
		answer, err := reader.Send(t.Context(), batch)
		assert.NoError(t, err)
		assert.Contains(t, answer.Body, "busy")
		if answer.Status == http.StatusServiceUnavailable {
			refused.Add(1)
		}
	})
	assert.Positive(t, refused.Load())
	assert.Equal(t, harness.HeldResult, finish())
}

func TestOneRolesBatchesLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "max_connections", "40", "call_timeout", "10min")
	crowd, other := db.Agent("crowd"), db.Agent("other")
	gate := db.HoldOpen("SELECT pg_advisory_lock(1)")
	// A batch counts whole until its last call ends.
	batch := "[" + harness.CallMessage("query", args{"sql": "SELECT pg_advisory_xact_lock_shared(1)", "query_id": "q"}) + strings.Repeat(","+harness.Message("ping", nil), 31) + "]"
	statuses := make(chan int)
	for range 34 {
		go func() {
			answer, err := crowd.Send(t.Context(), batch)
			assert.NoError(t, err)
			statuses <- answer.Status
		}()
	}
	for range 10 {
		require.Equal(t, http.StatusServiceUnavailable, <-statuses)
	}
	db.AwaitRunning(24, "pg_advisory")

	assert.Equal(t, `[{"x":1}]`, other.SQL("SELECT 1 AS x"))
	assert.Equal(t, `{"cancelled":false}`, other.OK("cancel_query", args{"query_id": "q"}))
	assert.Equal(t, `{"cancelled":true}`, crowd.OK("cancel_query", args{"query_id": "q"}))
	for range 24 {
		assert.Equal(t, http.StatusOK, <-statuses)
	}
	require.NoError(t, gate.Close(t.Context()))
}

// stallBodies sends bodies of the largest size, all but their last byte. The server may hang up on any of them.
func stallBodies(c *harness.Cluster, count int, header string) (hangUp func()) {
	var sockets []net.Conn
	body := strings.Repeat(" ", 4<<20-1)
	for range count {
		socket := dial(c, fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %d\r\n\r\n", header, len(body)+1))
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
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	largeCall := args{"sql": "SELECT 1 -- " + strings.Repeat("x", 3<<20)}
	const largeResult = "SELECT repeat('x', 1000) FROM generate_series(1, 9000)"

	hangUp := stallBodies(db, 34, "")
	reader.SQL(largeResult)
	reader.OK("execute_sql", largeCall)
	hangUp()

	stallBodies(db, 34, "Authorization: Basic "+db.As("reader", "a guess").Token()+"\r\n")
	reader.SQL(largeResult)
	harness.Eventually(t, "slow bodies give way", func() bool { return !(<-reader.Begin(t.Context(), "execute_sql", largeCall)).IsError })
}

func TestCapsStopRecordsOfUserTypes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin("CREATE TYPE mood AS ENUM ('sad')")
	const endless = "SELECT (generate_series(1, 2000000000), 'sad'::mood)"
	assert.Contains(t, reader.SQLFails(endless), "10000 rows")
	assert.Contains(t, reader.Fails("query", args{"sql": endless}), "Add a LIMIT")
	assert.Contains(t, reader.OK("query", args{"sql": endless + " LIMIT 5", "max_rows": 1}), `"rows":[[{"f1":1,"f2":"sad"}]],"row_count":1,"truncated":true`)
}

func TestUnreadRepliesSpendOnlyTheirBudget(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.StartWithTable(t, "max_result_bytes", "64MB")
	const large = "SELECT repeat('x', 10000) FROM generate_series(1, 6000)"
	var unread []net.Conn
	for range 2 {
		socket := dial(db, rawPost(writer, harness.CallMessage("execute_sql", args{"sql": large})))
		_, err := socket.Read(make([]byte, 1))
		require.NoError(t, err)
		unread = append(unread, socket)
	}
	db.AwaitNoBackends()

	assert.Contains(t, writer.SQLFails("WITH gone AS (DELETE FROM t) "+large), "busy")
	assert.Equal(t, `[{"n":1}]`, writer.SQL("TABLE t"))
	for _, socket := range unread {
		require.NoError(t, socket.Close())
	}
	harness.Eventually(t, "the memory is free", func() bool { return !writer.Call("execute_sql", args{"sql": large}).IsError })
}

func TestHugeValuesAreRefused(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	reader := harness.Start(t).Agent("reader")
	for _, statement := range []string{
		"SELECT repeat('x', 100000000)", "SELECT repeat(chr(1), 5000000)", "SELECT array_fill(1e131071, ARRAY[100000])",
	} {
		assert.Contains(t, reader.SQLFails(statement), "max_result_bytes", statement)
	}
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	assert.Equal(t, `[{"j":`+deep+`}]`, reader.SQL("SELECT '"+deep+"'::json AS j"))
}
