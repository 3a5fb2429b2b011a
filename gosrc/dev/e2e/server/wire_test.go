package server

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestFiveCurlSteps(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Agent("reader")
	db.Admin("SELECT aidb.create_sql_tool('nap', 'Sleeps', 'SELECT pg_sleep(60)')")
	t.Run("loopback", func(t *testing.T) { curlSteps(t, db, db.URL()) })

	secure := db.ServeTLS("first")
	t.Run("TLS", func(t *testing.T) { curlSteps(t, db, "--cacert", secure.CertFile, "--http2", secure.URL) })
}

func curlSteps(t *testing.T, db *harness.Cluster, target ...string) {
	curl := func(body string, extra ...string) string {
		arguments := []string{"-sSi", "-H", "Content-Type: application/json", "-H", "Accept: application/json, text/event-stream", "-d", body}
		output, err := exec.Command("curl", append(append(arguments, extra...), target...)...).CombinedOutput()
		assert.NoError(t, err, "%s", output)
		return string(output)
	}
	header := regexp.MustCompile(`(?i)mcp-session-id: \w+`).FindString(curl(harness.InitializeMessage))
	require.NotEmpty(t, header)
	asReader := []string{"-H", header, "-u", "reader:sesame"}

	assert.Regexp(t, `(?s)^HTTP/\S+ 202.*\r\n\r\n$`, curl(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, "-H", header))
	assert.Regexp(t, `"tools":\[\{"name":"execute_sql","description":"Run a single SQL statement.*"name":"nap"`,
		curl(harness.Message("tools/list", nil), asReader...))
	answer := curl(harness.CallMessage("execute_sql", args{"sql": "SELECT 41 + 1 AS answer"}), asReader...)
	assert.Equal(t, 1, strings.Count(answer, "data:"))
	assert.Contains(t, answer, `"content":[{"type":"text","text":"[{\"answer\":42}]"}]`)

	napping := make(chan string)
	go func() { napping <- curl(harness.CallMessage("nap", nil), asReader...) }()
	db.AwaitRunning(1, "pg_sleep")
	assert.Contains(t, curl(harness.CancelMessage("1"), "-H", header), " 202")
	assert.Contains(t, <-napping, `"isError":true`)
	db.AwaitRunning(0, "pg_sleep")
}

func TestWhatRealClientsSend(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader, list := db.Agent("reader"), harness.Message("tools/list", nil)

	for accept, want := range map[string]string{
		"application/json": "application/json", "*/*": "text/event-stream", "": "text/event-stream", "text/html": "text/event-stream",
		"application/json, text/event-stream": "text/event-stream", "Application/JSON;q=0.9, text/plain": "application/json",
	} {
		answer := reader.With("Accept", accept).Post(list)
		assert.Equal(t, http.StatusOK, answer.Status, accept)
		assert.Equal(t, want, answer.Header.Get("Content-Type"), accept)
		assert.Contains(t, answer.Message(), "execute_sql")
	}

	noRedirects := *reader
	noRedirects.Client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	assert.NotEmpty(t, noRedirects.At(db.URL()+"/").List())
	assert.NotEmpty(t, reader.With("Authorization", "Bearer "+reader.Token()).List())
	assert.NotEmpty(t, reader.With("Mcp-Protocol-Version", "2025-11-25").List())
	assert.Contains(t, reader.Post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute_sql"}}`).Body,
		"missing required argument 'sql'")
	assert.Equal(t, `[{"x":1}]`, reader.OK("execute_sql", `"{\"sql\":\"SELECT 1 AS x\"}"`))

	for _, body := range []string{list, harness.CallMessage("execute_sql", args{"sql": "SELECT 1"}), harness.CallMessage("execute_sql", args{"sql": "SELECT 1/0"})} {
		assert.NotRegexp(t, "structuredContent|outputSchema|nextCursor", reader.Post(body).Body)
	}

	stale := reader.InSession()
	require.NoError(t, db.Restart())
	require.NoError(t, db.WaitServing())
	assert.Equal(t, `[{"x":1}]`, stale.SQL("SELECT 1 AS x"))
}

func TestReplyTooLongForOneEventIsPlainJSON(t *testing.T) {
	t.Parallel()
	reader := harness.Start(t).Agent("reader")
	const both, events, plain = "application/json, text/event-stream", "text/event-stream", "application/json"
	for _, c := range []struct {
		version, accept, letter string
		count                   int
		want                    string
	}{
		{"2025-11-25", both, "x", 900_000, events}, {"2025-11-25", both, "x", 1 << 20, plain}, {"2025-11-25", both, `"`, 300_000, plain},
		{"", both, "x", 1 << 20, events}, {"2025-11-25", events, "x", 1 << 20, events},
	} {
		sql := fmt.Sprintf("SELECT repeat('%s', %d) AS s", c.letter, c.count)
		answer := reader.With("Mcp-Protocol-Version", c.version, "Accept", c.accept).Post(harness.CallMessage("execute_sql", args{"sql": sql}))
		assert.Equal(t, c.want, answer.Header.Get("Content-Type"), c)
		got, err := answer.Result()
		require.NoError(t, err)
		assert.Len(t, harness.Decode[[]struct{ S string }](t, got.Text)[0].S, c.count)
	}
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	for _, c := range []struct {
		method, path string
		status       int
	}{
		{"GET", "/health", 200}, {"GET", "/healthz", 200}, {"GET", "/ready", 200}, {"POST", "/health", 405},
		{"GET", "/mcp", 405}, {"DELETE", "/mcp", 405}, {"GET", "/", 404}, {"POST", "/mcp/template1", 404},
		{"GET", "/.well-known/oauth-authorization-server", 404}, {"GET", "/.well-known/oauth-protected-resource", 404},
	} {
		for _, session := range []string{"", "abc"} {
			answer, err := harness.Send(t.Context(), http.DefaultClient, c.method, db.Base()+c.path, "", "Accept", "text/event-stream", "Mcp-Session-Id", session)
			require.NoError(t, err)
			assert.Equal(t, c.status, answer.Status, c)
			assert.Equal(t, c.status == 405, answer.Header.Get("Allow") != "", c)
		}
	}
}

func TestOriginAndHostChecks(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "allowed_origins", "https://App.example.com")
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", "http://localhost:6274", 200}, {"Origin", "http://[::1]", 200}, {"Origin", "https://app.example.com:443", 200},
		{"Origin", "http://app.example.com", 403}, {"Origin", "https://app.example.com.evil.test", 403},
		{"Origin", "http://localhost.evil.test", 403}, {"Origin", "null", 403},
		{"Host", "localhost:1", 200}, {"Host", "app.example.com:8765", 200}, {"Host", "evil.test", 403}, {"Host", "127.0.0.1.evil.test", 403},
	} {
		assert.Equal(t, c.status, db.As("", "").With(c.header, c.value).Post(harness.InitializeMessage).Status, c)
	}
	preflight, err := harness.Send(t.Context(), http.DefaultClient, http.MethodOptions, db.URL(), "", "Origin", "https://app.example.com")
	require.NoError(t, err)
	assert.Equal(t, http.StatusNoContent, preflight.Status)
	assert.Equal(t, "https://app.example.com", preflight.Header.Get("Access-Control-Allow-Origin"))
	assert.Contains(t, preflight.Header.Get("Access-Control-Allow-Methods"), "POST")
}

func TestMalformedAndOversizedRequests(t *testing.T) {
	t.Parallel()
	nobody := harness.Start(t).As("", "")
	padded := func(size int) string {
		ping := harness.Message("ping", nil)
		return ping + strings.Repeat(" ", size-len(ping))
	}
	nested := func(depth int) string {
		return `{"jsonrpc":"2.0","id":1,"method":"ping","x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{padded(4 << 20), 200, `"result":{}`}, {padded(4<<20 + 1), 413, "4 MiB"},
		{nested(128), 200, `"result":{}`}, {nested(129), 400, `"id":1,"error":{"code":-32700`},
		{"", 400, `"id":null,"error":{"code":-32700`}, {"{", 400, "-32700"}, {"\"\xff\"", 400, "-32700"}, {"[]", 400, "-32600"}, {"7", 400, "-32600"},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, 400, "-32600"},
		{`{"jsonrpc":"2.0","id":1,"Method":"ping"}`, 400, "-32600"},
		{`{"jsonrpc":"2.0","id":1,"method":"resources/list"}`, 200, "-32601"},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{}}`, 200, "-32602"},
		{`{"jsonrpc":"2.0","id":1,"result":{}}`, 202, ""},
	} {
		answer := nobody.Post(c.body)
		assert.Equal(t, c.status, answer.Status, "%.60s", c.body)
		assert.Contains(t, answer.Body, c.want, "%.60s", c.body)
	}
	assert.Equal(t, 200, nobody.With("X-Pad", strings.Repeat("x", 31<<10)).Post(harness.InitializeMessage).Status)
	assert.Equal(t, 431, nobody.With("X-Pad", strings.Repeat("x", 32<<10)).Post(harness.InitializeMessage).Status)
	assert.Equal(t, 431, nobody.With("X-Pad", strings.Repeat("x", 64<<10)).Post(harness.InitializeMessage).Status)

	for _, id := range []string{"0", "-1", "9007199254740993", "123456789012345678901234567890", "1.50", `""`, `"\u00e9<\""`} {
		assert.Equal(t, `{"jsonrpc":"2.0","id":`+id+`,"result":{}}`, nobody.Post(`{"jsonrpc":"2.0","id":`+id+`,"method":"ping"}`).Message())
	}
}

func TestBatches(t *testing.T) {
	t.Parallel()
	reader := harness.Start(t).Agent("reader")
	batch := func(size int) string {
		messages := []string{`{"jsonrpc":"2.0","method":"notifications/initialized"}`}
		for i := range size - 1 {
			call := harness.CallMessage("execute_sql", args{"sql": fmt.Sprintf("SELECT %d AS i", i)})
			messages = append(messages, strings.Replace(call, `"id":1`, fmt.Sprintf(`"id":%d`, i), 1))
		}
		return "[" + strings.Join(messages, ",") + "]"
	}
	replies := harness.Decode[[]struct {
		ID     int
		Result struct{ Content []struct{ Text string } }
	}](t, reader.Post(batch(9)).Message())
	require.Len(t, replies, 8)
	for i, answer := range replies {
		assert.Equal(t, i, answer.ID)
		assert.Equal(t, fmt.Sprintf(`[{"i":%d}]`, i), answer.Result.Content[0].Text)
	}
	assert.Equal(t, http.StatusAccepted, reader.Post(batch(1)).Status)
	assert.Equal(t, http.StatusOK, reader.Post(batch(32)).Status)
	assert.Equal(t, http.StatusBadRequest, reader.Post(batch(33)).Status)
	assert.Equal(t, http.StatusBadRequest, reader.With("Mcp-Protocol-Version", "2025-06-18").Post(batch(2)).Status)
}

func TestLongCallsSendKeepAliveComments(t *testing.T) {
	t.Parallel()
	reader := harness.Start(t).Agent("reader").With("Mcp-Protocol-Version", "2025-11-25")
	// Once a stream has begun, even a long reply must be an event.
	answer := reader.Post(harness.CallMessage("execute_sql", args{"sql": "SELECT pg_sleep(16) AS slept, repeat('x', 2000000)"}))
	assert.Regexp(t, `^: keep-alive\n\nevent: message\ndata: .*slept.*\n\n$`, answer.Body)
}
