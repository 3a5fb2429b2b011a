package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const initializeMessage = `{"jsonrpc":"2.0","id":1,"method":"initialize",` +
	`"params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func cancelMessage(id string) string {
	return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
}

// inSession returns a copy that has shaken hands.
func (a *agent) inSession() *agent {
	a.t.Helper()
	session := a.post(initializeMessage).header.Get("Mcp-Session-Id")
	require.GreaterOrEqual(a.t, len(session), 26, "128 bits in base32")
	return a.with("Mcp-Session-Id", session)
}

func TestFiveCurlSteps(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.agent("reader")
	db.admin("SELECT aidb.create_sql_tool('nap', 'Sleeps', 'SELECT pg_sleep(60)')")
	t.Run("loopback", func(t *testing.T) { curlSteps(t, db, db.URL()) })

	secure := db.serveTLS("first")
	t.Run("TLS", func(t *testing.T) { curlSteps(t, db, "--cacert", secure.certFile, "--http2", secure.url) })
}

func curlSteps(t *testing.T, db *cluster, target ...string) {
	curl := func(body string, extra ...string) string {
		arguments := []string{"-sSi", "-H", "Content-Type: application/json", "-H", "Accept: application/json, text/event-stream", "-d", body}
		output, err := exec.Command("curl", append(append(arguments, extra...), target...)...).CombinedOutput()
		assert.NoError(t, err, "%s", output)
		return string(output)
	}
	header := regexp.MustCompile(`(?i)mcp-session-id: \w+`).FindString(curl(initializeMessage))
	require.NotEmpty(t, header)
	asReader := []string{"-H", header, "-u", "reader:sesame"}

	assert.Regexp(t, `(?s)^HTTP/\S+ 202.*\r\n\r\n$`, curl(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, "-H", header))
	assert.Regexp(t, `"tools":\[\{"name":"execute_sql","description":"Run a single SQL statement.*"name":"nap"`,
		curl(message("tools/list", nil), asReader...))
	answer := curl(callMessage("execute_sql", args{"sql": "SELECT 41 + 1 AS answer"}), asReader...)
	assert.Equal(t, 1, strings.Count(answer, "data:"))
	assert.Contains(t, answer, `"content":[{"type":"text","text":"[{\"answer\":42}]"}]`)

	napping := make(chan string)
	go func() { napping <- curl(callMessage("nap", nil), asReader...) }()
	db.awaitRunning(1, "pg_sleep")
	assert.Contains(t, curl(cancelMessage("1"), "-H", header), " 202")
	assert.Contains(t, <-napping, `"isError":true`)
	db.awaitRunning(0, "pg_sleep")
}

func TestWhatRealClientsSend(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader, list := db.agent("reader"), message("tools/list", nil)

	for accept, want := range map[string]string{
		"application/json": "application/json", "*/*": "text/event-stream", "": "text/event-stream", "text/html": "text/event-stream",
		"application/json, text/event-stream": "text/event-stream", "Application/JSON;q=0.9, text/plain": "application/json",
	} {
		answer := reader.with("Accept", accept).post(list)
		assert.Equal(t, http.StatusOK, answer.status, accept)
		assert.Equal(t, want, answer.header.Get("Content-Type"), accept)
		assert.Contains(t, answer.message(), "execute_sql")
	}

	noRedirects := *reader
	noRedirects.client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	assert.NotEmpty(t, noRedirects.at(db.URL()+"/").list())
	assert.NotEmpty(t, reader.with("Authorization", "Bearer "+reader.token()).list())
	assert.NotEmpty(t, reader.with("Mcp-Protocol-Version", "2025-11-25").list())
	assert.Contains(t, reader.post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute_sql"}}`).body,
		"missing required argument 'sql'")
	assert.Equal(t, `[{"x":1}]`, reader.ok("execute_sql", `"{\"sql\":\"SELECT 1 AS x\"}"`))

	for _, body := range []string{list, callMessage("execute_sql", args{"sql": "SELECT 1"}), callMessage("execute_sql", args{"sql": "SELECT 1/0"})} {
		assert.NotRegexp(t, "structuredContent|outputSchema|nextCursor", reader.post(body).body)
	}

	stale := reader.inSession()
	require.NoError(t, db.Restart())
	require.NoError(t, db.WaitServing())
	assert.Equal(t, `[{"x":1}]`, stale.sql("SELECT 1 AS x"))
}

func TestReplyTooLongForOneEventIsPlainJSON(t *testing.T) {
	t.Parallel()
	reader := start(t).agent("reader")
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
		answer := reader.with("Mcp-Protocol-Version", c.version, "Accept", c.accept).post(callMessage("execute_sql", args{"sql": sql}))
		assert.Equal(t, c.want, answer.header.Get("Content-Type"), c)
		got, err := answer.result()
		require.NoError(t, err)
		assert.Len(t, decode[[]struct{ S string }](t, got.text)[0].S, c.count)
	}
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	db := start(t)
	for _, c := range []struct {
		method, path string
		status       int
	}{
		{"GET", "/health", 200}, {"GET", "/healthz", 200}, {"GET", "/ready", 200}, {"POST", "/health", 405},
		{"GET", "/mcp", 405}, {"DELETE", "/mcp", 405}, {"GET", "/", 404}, {"POST", "/mcp/template1", 404},
		{"GET", "/.well-known/oauth-authorization-server", 404}, {"GET", "/.well-known/oauth-protected-resource", 404},
	} {
		for _, session := range []string{"", "abc"} {
			answer, err := send(t.Context(), http.DefaultClient, c.method, db.base()+c.path, "", "Accept", "text/event-stream", "Mcp-Session-Id", session)
			require.NoError(t, err)
			assert.Equal(t, c.status, answer.status, c)
			assert.Equal(t, c.status == 405, answer.header.Get("Allow") != "", c)
		}
	}
}

func TestOriginAndHostChecks(t *testing.T) {
	t.Parallel()
	db := start(t, "allowed_origins", "https://App.example.com")
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", "http://localhost:6274", 200}, {"Origin", "http://[::1]", 200}, {"Origin", "https://app.example.com:443", 200},
		{"Origin", "http://app.example.com", 403}, {"Origin", "https://app.example.com.evil.test", 403},
		{"Origin", "http://localhost.evil.test", 403}, {"Origin", "null", 403},
		{"Host", "localhost:1", 200}, {"Host", "app.example.com:8765", 200}, {"Host", "evil.test", 403}, {"Host", "127.0.0.1.evil.test", 403},
	} {
		assert.Equal(t, c.status, db.as("", "").with(c.header, c.value).post(initializeMessage).status, c)
	}
	preflight, err := send(t.Context(), http.DefaultClient, http.MethodOptions, db.URL(), "", "Origin", "https://app.example.com")
	require.NoError(t, err)
	assert.Equal(t, http.StatusNoContent, preflight.status)
	assert.Equal(t, "https://app.example.com", preflight.header.Get("Access-Control-Allow-Origin"))
	assert.Contains(t, preflight.header.Get("Access-Control-Allow-Methods"), "POST")
}

func TestMalformedAndOversizedRequests(t *testing.T) {
	t.Parallel()
	nobody := start(t).as("", "")
	padded := func(size int) string {
		ping := message("ping", nil)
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
		answer := nobody.post(c.body)
		assert.Equal(t, c.status, answer.status, "%.60s", c.body)
		assert.Contains(t, answer.body, c.want, "%.60s", c.body)
	}
	assert.Equal(t, 200, nobody.with("X-Pad", strings.Repeat("x", 31<<10)).post(initializeMessage).status)
	assert.Equal(t, 431, nobody.with("X-Pad", strings.Repeat("x", 32<<10)).post(initializeMessage).status)
	assert.Equal(t, 431, nobody.with("X-Pad", strings.Repeat("x", 64<<10)).post(initializeMessage).status)

	for _, id := range []string{"0", "-1", "9007199254740993", "123456789012345678901234567890", "1.50", `""`, `"\u00e9<\""`} {
		assert.Equal(t, `{"jsonrpc":"2.0","id":`+id+`,"result":{}}`, nobody.post(`{"jsonrpc":"2.0","id":`+id+`,"method":"ping"}`).message())
	}
}

func TestBatches(t *testing.T) {
	t.Parallel()
	reader := start(t).agent("reader")
	batch := func(size int) string {
		messages := []string{`{"jsonrpc":"2.0","method":"notifications/initialized"}`}
		for i := range size - 1 {
			call := callMessage("execute_sql", args{"sql": fmt.Sprintf("SELECT %d AS i", i)})
			messages = append(messages, strings.Replace(call, `"id":1`, fmt.Sprintf(`"id":%d`, i), 1))
		}
		return "[" + strings.Join(messages, ",") + "]"
	}
	replies := decode[[]struct {
		ID     int
		Result struct{ Content []struct{ Text string } }
	}](t, reader.post(batch(9)).message())
	require.Len(t, replies, 8)
	for i, answer := range replies {
		assert.Equal(t, i, answer.ID)
		assert.Equal(t, fmt.Sprintf(`[{"i":%d}]`, i), answer.Result.Content[0].Text)
	}
	assert.Equal(t, http.StatusAccepted, reader.post(batch(1)).status)
	assert.Equal(t, http.StatusOK, reader.post(batch(32)).status)
	assert.Equal(t, http.StatusBadRequest, reader.post(batch(33)).status)
	assert.Equal(t, http.StatusBadRequest, reader.with("Mcp-Protocol-Version", "2025-06-18").post(batch(2)).status)
}

func TestLongCallsSendKeepAliveComments(t *testing.T) {
	t.Parallel()
	reader := start(t).agent("reader").with("Mcp-Protocol-Version", "2025-11-25")
	// Once a stream has begun, even a long reply must be an event.
	answer := reader.post(callMessage("execute_sql", args{"sql": "SELECT pg_sleep(16) AS slept, repeat('x', 2000000)"}))
	assert.Regexp(t, `^: keep-alive\n\nevent: message\ndata: .*slept.*\n\n$`, answer.body)
}
