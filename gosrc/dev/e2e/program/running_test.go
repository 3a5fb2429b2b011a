package program

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// secondAddress is free for the test, since its cluster has the endpoint's port to itself.
func secondAddress(c *harness.Cluster) string { return fmt.Sprint("127.0.0.2:", c.EndpointPort) }

func get(t *testing.T, url string) harness.Reply {
	t.Helper()
	reply, err := harness.Send(t.Context(), http.DefaultClient, http.MethodGet, url, "")
	require.NoError(t, err)
	return reply
}

func TestMetricsCountTheCallsThatWereMade(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, writer := harness.StartWithTable(t, "max_connections", "1", "call_timeout", "10min")
	odd := db.Agent("o\"dd\\\n")
	db.Set("metrics_addr", secondAddress(db))
	metrics := "http://" + secondAddress(db) + "/metrics"
	for range 3 {
		writer.SQL("INSERT INTO t VALUES (2), (3)")
	}
	writer.SQLFails("INSERT INTO t VALUES (4), (1 / 0)")
	writer.List()
	odd.OK("query", args{"sql": "SELECT 1"})
	for i := range 4 {
		madeUp := fmt.Sprint("made_up_", i)
		writer.Post(harness.CallMessage(madeUp, nil))
		db.As(madeUp, "guess").Post(harness.CallMessage(madeUp, nil))
		writer.At(db.URL() + "/" + madeUp).Post(harness.CallMessage("query", nil))
	}

	text := get(t, metrics).Body
	assert.ElementsMatch(t, []string{
		`calls_total{database="postgres",outcome="ok",role="writer",tool="execute_sql"} 3`,
		`calls_total{database="postgres",outcome="error",role="writer",tool="execute_sql"} 1`,
		`calls_total{database="postgres",outcome="ok",role="o\"dd\\\n",tool="query"} 1`,
		`calls_total{database="postgres",outcome="error",role="writer",tool=""} 4`,
		`calls_total{database="postgres",outcome="login_refused",role="",tool=""} 4`,
		`rows_changed_total{database="postgres",role="writer",tool="execute_sql"} 6`,
	}, regexp.MustCompile(`(calls|rows_changed)_total\{.*`).FindAllString(text, -1))
	assert.Contains(t, text, `mcp_endpoint_call_duration_seconds_count{database="postgres",tool="execute_sql"} 4`+"\n")
	assert.Regexp(t, "(?m)^mcp_endpoint_memory_budget_bytes [1-9]", text)
	assert.NotContains(t, text, "made_up")
	promtool := exec.Command("promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(text)
	harness.MustRun(t, promtool)

	awaitConnections := func(inUse, waiting int) {
		want := regexp.MustCompile(fmt.Sprintf(`(?ms)^mcp_endpoint_connections_in_use %d$.*^mcp_endpoint_connections_waiting %d$`, inUse, waiting))
		harness.Eventually(t, want.String(), func() bool { return want.MatchString(get(t, metrics).Body) })
	}
	finish := db.Hold(writer)
	queued := writer.Begin(t.Context(), "execute_sql", args{"sql": "SELECT 1"})
	awaitConnections(1, 1)
	finish()
	<-queued
	awaitConnections(0, 0)

	assert.Equal(t, http.StatusNotFound, get(t, db.Base()+"/metrics").Status)
	assert.Equal(t, http.StatusNotFound, writer.At("http://"+secondAddress(db)+"/mcp").Post(harness.InitializeMessage).Status)
	db.Set("metrics_addr", "")
	_, err := net.Dial("tcp", secondAddress(db))
	assert.ErrorContains(t, err, "refused")
}

func TestTheLibraryServesOnWithABadMetricsAddress(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "metrics_addr", "9187")
	db.Agent("reader").SQL("SELECT 1")
	harness.Eventually(t, "a warning", func() bool { return regexp.MustCompile("WARNING.*metrics_addr.*missing port").MatchString(db.Log()) })
}

func TestAuditLinesNameTheTablesThatChanged(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, writer := harness.StartWithTable(t, "log_calls", "all")
	db.Admin(`CREATE TABLE "Odd one" (n int); GRANT INSERT ON "Odd one" TO writer`)
	writer.SQL(`WITH first AS (INSERT INTO t VALUES (2)) INSERT INTO "Odd one" VALUES (1), (2)`)
	writer.SQL("TABLE t")
	writer.SQLFails("INSERT INTO t VALUES (1 / 0)")
	want := regexp.MustCompile(`(?s)"tables":\["public.\\"Odd one\\"","public.t"\].*"tables":\[\].*"tables":null`)
	harness.Eventually(t, "three lines", func() bool { return want.MatchString(db.Log()) })
}

func TestServeBehindAnIngressClosesOtherPeers(t *testing.T) {
	t.Parallel()
	db, writer := harness.BootPlain(t, sandbox.Options{})
	db.Admin("CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame'")
	program := db.Serve(db.DSN(), "--plain-http-from=127.0.0.3,127.0.0.4/31", "--trusted-proxies=127.0.0.5", "--log-calls=all", "--allow-any-role")
	from := func(address string, caller *harness.Agent) *harness.Agent {
		dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}
		caller = caller.With("Host", "mcp.example.test", "X-Forwarded-For", "192.0.2.7")
		caller.Client = &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
		return caller
	}
	for peer, client := range map[string]string{"127.0.0.3": "127.0.0.3", "127.0.0.5": "192.0.2.7"} {
		assert.Equal(t, `[{"n":1}]`, from(peer, writer).SQL("TABLE t"))
		program.AwaitLog(`"client":"` + client + `"`)
	}
	assert.Contains(t, from("127.0.0.3", db.As("boss", "sesame")).SQLFails("SELECT 1"), "only from loopback")
	_, err := from("127.0.0.1", writer).Send(t.Context(), harness.InitializeMessage)
	require.Error(t, err)
	program.AwaitLog("closed a connection from 127.0.0.1:.*--plain-http-from")
}

func TestAnAnswerAtTheWrongReplicaSaysSo(t *testing.T) {
	t.Parallel()
	db, writer := harness.BootPlain(t, sandbox.Options{})
	db.Admin("CREATE SCHEMA shop AUTHORIZATION writer CREATE TABLE orders (total int); INSERT INTO shop.orders VALUES (0)")
	db.Serve(db.DSN(), "--max-rows-changed=0", "--confirm-changes")
	other := db.Serve(db.DSN(), "--max-rows-changed=0", "--confirm-changes", "--addr=127.0.0.1:0")

	yes := harness.Answering(writer.AskedState("execute_sql", harness.RaiseAllArgs), "accept")
	assert.Contains(t, writer.At(other.URL).Stateless("execute_sql", harness.RaiseAllArgs, yes).Error.Message, "another replica")
	question := writer.InAskingSession().Open()
	astray := writer.At(other.URL).Post(question.Yes())
	assert.Equal(t, http.StatusBadRequest, astray.Status)
	assert.Contains(t, astray.Body, "another replica")
	other.AwaitLog("(?s)(answered a confirmation that another replica.*){2}")
	assert.Equal(t, "0", db.Value("TABLE shop.orders"))

	writer.Post(question.Yes())
	assert.Contains(t, question.Rest(), `"isError":false`)
	writer.Stateless("execute_sql", harness.RaiseAllArgs, yes)
	assert.Equal(t, "2", db.Value("TABLE shop.orders"))
}
