package e2e

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/transport"
)

const (
	raiseAll     = "UPDATE shop.orders SET total = total + 1"
	raiseAllText = "Allow role clerk to update 100 rows of shop.orders, in database postgres?\n\n" + raiseAll
)

var raiseAllArgs = args{"sql": raiseAll}

func startConfirming(t testing.TB) guardedShop {
	return startGuarded(t, "max_rows_changed", "20", "confirm_changes", "on")
}

// raises is how often raiseAll has committed.
func (s guardedShop) raises() string { return s.value("SELECT total FROM shop.orders WHERE id = 1") }

// confirmingModes are the program's arguments for both of its ways to serve stdio.
func (s guardedShop) confirmingModes() [][]string {
	return [][]string{{"stdio", "--max-rows-changed", "20", "--confirm-changes"}, {"stdio", "--remote", s.URL()}}
}

func TestGoSDKConfirmsAndDeclines(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	for _, version := range []string{"2025-06-18", mcp.LatestHandshakeRevision, mcp.StatelessRevision} {
		transports := []sdk.Transport{&sdk.StreamableClientTransport{Endpoint: shop.URL(), HTTPClient: &http.Client{Transport: authorizing{shop.clerk.token()}}}}
		for _, mode := range shop.confirmingModes() {
			transports = append(transports, &sdk.CommandTransport{Command: program(t, shop.loginEnv("clerk"), mode...)})
		}
		for _, way := range transports {
			shop.admin("UPDATE shop.orders SET total = 0")
			actions := make(chan string, 1)
			client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
				ElicitationHandler: func(_ context.Context, question *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					assert.Equal(t, raiseAllText, question.Params.Message)
					return &sdk.ElicitResult{Action: <-actions}, nil
				},
			})
			session, err := client.Connect(t.Context(), way, &sdk.ClientSessionOptions{ProtocolVersion: version})
			require.NoError(t, err)
			for _, c := range [][3]string{{"decline", "the user declined", "0"}, {"cancel", "without a yes", "0"}, {"accept", `{"rows_affected":100}`, "1"}} {
				actions <- c[0]
				answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_sql", Arguments: raiseAllArgs})
				require.NoError(t, err, "%s over %T", version, way)
				assert.Contains(t, answer.Content[0].(*sdk.TextContent).Text, c[1])
				require.Equal(t, c[2], shop.raises(), "%s in %s over %T", c[0], version, way)
			}
			require.NoError(t, session.Close())
		}
	}
}

// statelessAnswer is the response to a call in the stateless revision.
type statelessAnswer struct {
	Error  mcp.Error
	Result struct {
		ResultType, RequestState string
		InputRequests            map[string]struct{ Params struct{ Message string } }
		Content                  []struct{ Text string }
		IsError                  bool
	}
}

// tryStateless makes a call from a client that can ask. More adds to its params, or replaces them.
func (a *agent) tryStateless(ctx context.Context, tool string, arguments, more args) (reply, error) {
	params := args{"name": tool, "arguments": arguments, "_meta": args{
		"io.modelcontextprotocol/protocolVersion":    mcp.StatelessRevision,
		"io.modelcontextprotocol/clientCapabilities": args{"elicitation": args{"form": args{}}},
	}}
	maps.Copy(params, more)
	return a.with("Mcp-Protocol-Version", mcp.StatelessRevision, "Mcp-Method", "tools/call", "Mcp-Name", tool).send(ctx, message("tools/call", params))
}

func (a *agent) stateless(tool string, arguments, more args) statelessAnswer {
	a.t.Helper()
	answer, err := a.tryStateless(a.t.Context(), tool, arguments, more)
	require.NoError(a.t, err)
	return decode[statelessAnswer](a.t, answer.message())
}

// askedState makes a call that must end in a question, and returns its state.
func (a *agent) askedState(tool string, arguments args) string {
	a.t.Helper()
	answer := a.stateless(tool, arguments, nil)
	require.Equal(a.t, "input_required", answer.Result.ResultType, answer)
	return answer.Result.RequestState
}

func answering(state any, action string) args {
	return args{"requestState": state, "inputResponses": args{"confirm": args{"action": action}}}
}

func (s statelessAnswer) text() string {
	if len(s.Result.Content) == 0 {
		return fmt.Sprint(s)
	}
	return s.Result.Content[0].Text
}

func TestARequestStateIsGoodOnceAndForItsOwnCall(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	shop.admin("CREATE DATABASE other")
	shop.set("database", "postgres, other")
	colleague := shop.agentWith("colleague", "max_rows_changed", "20", "confirm_changes", "on")
	shop.admin("GRANT clerk TO colleague")
	clerk, state := shop.clerk, shop.clerk.askedState("execute_sql", raiseAllArgs)

	payload, signature, _ := strings.Cut(state, ".")
	content, err := base64.RawURLEncoding.DecodeString(payload)
	require.NoError(t, err)
	raised := base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(content), `"updated":100`, `"updated":999`, 1)))
	require.NotEqual(t, payload, raised)
	yes := answering(state, "accept")
	for name, answer := range map[string]statelessAnswer{
		"other counts":    clerk.stateless("execute_sql", raiseAllArgs, answering(raised+"."+signature, "accept")),
		"no signature":    clerk.stateless("execute_sql", raiseAllArgs, answering(payload, "accept")),
		"no string":       clerk.stateless("execute_sql", raiseAllArgs, answering(1, "accept")),
		"other arguments": clerk.stateless("execute_sql", args{"sql": raiseAll + "0"}, yes),
		"other tool":      clerk.stateless("dry_run", raiseAllArgs, yes),
		"other role":      colleague.stateless("execute_sql", raiseAllArgs, yes),
		"other database":  clerk.at(shop.URL()+"/other").stateless("execute_sql", raiseAllArgs, yes),
	} {
		assert.Equal(t, mcp.InvalidParams, answer.Error.Code, name)
	}
	assert.Equal(t, "input_required", clerk.stateless("execute_sql", raiseAllArgs, answering(nil, "accept")).Result.ResultType)
	require.Equal(t, "0", shop.raises())

	var replays sync.WaitGroup
	for range 4 {
		replays.Go(func() {
			_, err := clerk.tryStateless(t.Context(), "execute_sql", raiseAllArgs, yes)
			assert.NoError(t, err)
		})
	}
	replays.Wait()
	assert.Contains(t, clerk.stateless("execute_sql", raiseAllArgs, yes).text(), "answered already")
	require.Equal(t, "1", shop.raises())

	for _, first := range []string{"decline", "cancel", "maybe"} {
		state := clerk.askedState("execute_sql", raiseAllArgs)
		assert.True(t, clerk.stateless("execute_sql", raiseAllArgs, answering(state, first)).Result.IsError, first)
		assert.Contains(t, clerk.stateless("execute_sql", raiseAllArgs, answering(state, "accept")).text(), "answered already")
	}
	unanswered := clerk.stateless("execute_sql", raiseAllArgs, args{"requestState": clerk.askedState("execute_sql", raiseAllArgs)})
	assert.Equal(t, "input_required", unanswered.Result.ResultType)

	pid := shop.endpointPID()
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	shop.awaitNewEndpoint(pid)
	http.DefaultClient.CloseIdleConnections()
	assert.Equal(t, mcp.InvalidParams, clerk.stateless("execute_sql", raiseAllArgs, yes).Error.Code, "a replay after a restart")
	assert.Equal(t, "1", shop.raises())
}

func TestAYesCoversNoMoreThanWasShown(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	shop.admin("CREATE TABLE shop.script (command text); INSERT INTO shop.script VALUES (''); GRANT SELECT ON shop.script TO clerk")
	script := args{"sql": "SELECT shop.run(command) FROM shop.script"}
	const shown = "DELETE FROM shop.lines WHERE id <= 50"
	confirm := func(then string) statelessAnswer {
		shop.admin("UPDATE shop.script SET command = '" + shown + "'")
		state := shop.clerk.askedState("execute_sql", script)
		shop.admin("UPDATE shop.script SET command = '" + then + "'")
		before := shop.content()
		answer := shop.clerk.stateless("execute_sql", script, answering(state, "accept"))
		assert.Equal(t, answer.Result.IsError, before == shop.content(), then)
		return answer
	}
	for _, more := range []string{
		"DELETE FROM shop.lines WHERE id <= 51", "UPDATE shop.lines SET order_id = 2 WHERE id = 1", "INSERT INTO shop.lines DEFAULT VALUES",
		"DELETE FROM shop.stock WHERE n = 1", "CREATE TABLE shop.more ()",
	} {
		assert.Contains(t, confirm(more).text(), "more than the user confirmed", more)
	}
	assert.False(t, confirm("DELETE FROM shop.lines WHERE id <= 49").Result.IsError)

	shop.admin("UPDATE shop.script SET command = 'TRUNCATE shop.events'")
	state := shop.clerk.askedState("execute_sql", script)
	shop.admin("UPDATE shop.script SET command = 'TRUNCATE shop.lines'")
	assert.Contains(t, shop.clerk.stateless("execute_sql", script, answering(state, "accept")).text(), "more than the user confirmed")
	assert.Equal(t, "251", shop.value("SELECT count(*) FROM shop.lines"))
}

func TestAYesCountsOnlyWhileThePolicyStillAsks(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	state, question := shop.clerk.askedState("execute_sql", raiseAllArgs), shop.clerk.inAskingSession().open()
	shop.admin("ALTER ROLE clerk RESET " + setting + "confirm_changes")
	shop.awaitNoBackends()
	assert.Contains(t, shop.clerk.stateless("execute_sql", raiseAllArgs, answering(state, "accept")).text(), rowsSetting)
	shop.clerk.post(question.yes())
	assert.Contains(t, question.rest(), rowsSetting)
	assert.Equal(t, "0", shop.raises())
}

func TestAYesIsABoundEvenAfterTheLimitIsLifted(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	state := shop.clerk.askedState("execute_sql", raiseAllArgs)
	shop.admin("ALTER ROLE clerk RESET " + rowsSetting + "; INSERT INTO shop.orders VALUES (101)")
	shop.awaitNoBackends()
	assert.Contains(t, shop.clerk.stateless("execute_sql", raiseAllArgs, answering(state, "accept")).text(), "more than the user confirmed")
	assert.Equal(t, "0", shop.raises())
}

func TestAQuestionShowsTheChangesAndTheCall(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	shop.admin("ALTER ROLE clerk SET " + ddlSetting + " = off")
	for _, c := range []struct {
		tool      string
		arguments args
		want      string
	}{
		{"raise_up_to", args{"last": 30}, "update 30 rows of shop.orders, in database postgres?\n\nraise_up_to {\"last\":30}"},
		{"execute_sql", args{"sql": "/*" + strings.Repeat("é", 5000) + "*/" + raiseAll}, "éé... (8044 more bytes)"},
		{"execute_sql", args{"sql": "CREATE TABLE shop.more ()"}, "to change the system catalogs"},
		{"execute_transaction", statements("DELETE FROM shop.orders", "DROP TABLE shop.events"),
			"to drop shop.events, and delete 300 rows of shop.lines and 100 of shop.orders, and change the system catalogs " +
				"(definitions, grants or roles), in database postgres?\n\n1. DELETE FROM shop.orders\n2. DROP TABLE shop.events"},
	} {
		question := shop.clerk.stateless(c.tool, c.arguments, nil).Result
		assert.Contains(t, question.InputRequests["confirm"].Params.Message, c.want)
		before := shop.content()
		assert.False(t, shop.clerk.stateless(c.tool, c.arguments, answering(question.RequestState, "accept")).Result.IsError)
		assert.NotEqual(t, before, shop.content())
	}
}

// askingSession returns a copy that has shaken hands as a client with these capabilities.
func (a *agent) askingSession(ctx context.Context, capabilities string) (*agent, error) {
	answer, err := a.send(ctx, strings.Replace(initializeMessage, `"capabilities":{}`, `"capabilities":`+capabilities, 1))
	return a.with("Mcp-Session-Id", answer.header.Get("Mcp-Session-Id")), err
}

func (a *agent) inAskingSession() *agent {
	a.t.Helper()
	session, err := a.askingSession(a.t.Context(), `{"elicitation":{}}`)
	require.NoError(a.t, err)
	return session
}

// openQuestion is a call whose stream has brought a question, and is still open.
type openQuestion struct {
	id     string
	stream *bufio.Reader
	io.Closer
}

func (a *agent) tryOpen(ctx context.Context, tool string, arguments args) (question openQuestion, first string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, strings.NewReader(callMessage(tool, arguments)))
	if err != nil {
		return question, "", err
	}
	request.SetBasicAuth(a.role, a.password)
	for i := 0; i < len(a.headers); i += 2 {
		request.Header.Set(a.headers[i], a.headers[i+1])
	}
	response, err := a.client.Do(request) //nolint:bodyclose // The caller closes the question.
	if err != nil {
		return question, "", err
	}
	question = openQuestion{stream: bufio.NewReader(response.Body), Closer: response.Body}
	for !strings.HasPrefix(first, "data: ") && err == nil {
		first, err = question.stream.ReadString('\n')
	}
	question.id, _ = mcp.QuestionID([]byte(strings.TrimPrefix(first, "data: ")))
	return question, first, err
}

func (a *agent) open() openQuestion {
	a.t.Helper()
	question, first, err := a.tryOpen(a.t.Context(), "execute_sql", raiseAllArgs)
	require.NoError(a.t, err)
	a.t.Cleanup(func() { _ = question.Close() })
	require.NotEmpty(a.t, question.id, first)
	return question
}

func (q openQuestion) yes() string {
	return `{"jsonrpc":"2.0","id":"` + q.id + `","result":{"action":"accept"}}`
}

// rest waits for the end of the stream.
func (q openQuestion) rest() string {
	text, _ := io.ReadAll(q.stream) // A broken stream shows as text that is missing.
	return string(text)
}

func TestAYesAfterACancelOrAHangUpCommitsNothing(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	clerk := shop.clerk.inAskingSession()

	question := clerk.open()
	shop.awaitNoBackends()
	clerk.post(cancelMessage("1"))
	assert.Equal(t, http.StatusAccepted, clerk.post(question.yes()).status)
	assert.Regexp(t, `(?s)notifications/cancelled.*`+question.id+`.*the call was cancelled`, question.rest())

	question = clerk.open()
	clerk.post("[" + cancelMessage("1") + "," + question.yes() + "]")
	assert.Contains(t, question.rest(), "the call was cancelled")

	question = clerk.open()
	require.NoError(t, question.Close())
	eventually(t, "the hang-up is heard", func() bool { return strings.Count(shop.Log(), `"outcome":"cancelled"`) == 3 })
	clerk.post(question.yes())

	question = clerk.open()
	shop.agent("stranger").post(question.yes())
	shop.as("clerk", "wrong").post(question.yes())
	clerk.post(`{"jsonrpc":"2.0","id":"` + question.id + `","error":{"code":-32603,"message":"no user"}}`)
	clerk.post(question.yes())
	assert.Contains(t, question.rest(), "without a yes")
	require.Equal(t, "0", shop.raises())

	question = clerk.open()
	clerk.post(question.yes())
	clerk.post(question.yes())
	assert.Contains(t, question.rest(), `"isError":false`)
	assert.Equal(t, "1", shop.raises())
}

func TestOnStdioAYesAfterACancelCommitsNothing(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	// This proxy stands for a network that is slow to pass a hang-up on, and loses the notification.
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), mcp.Cancelled) {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		ctx, hangUp := context.WithCancel(t.Context())
		context.AfterFunc(r.Context(), func() { time.AfterFunc(time.Second, hangUp) })
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		proxyTo(shop.base()).ServeHTTP(w, r)
	}))
	defer slow.Close()

	for _, mode := range [][]string{shop.confirmingModes()[0], {"stdio", "--remote", slow.URL + "/mcp"}} {
		command := program(t, shop.loginEnv("clerk"), mode...)
		in, err := command.StdinPipe()
		require.NoError(t, err)
		out, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		lines := bufio.NewScanner(out)
		fmt.Fprintln(in, strings.Replace(initializeMessage, `"capabilities":{}`, `"capabilities":{"elicitation":{}}`, 1))
		require.True(t, lines.Scan())
		fmt.Fprintln(in, callMessage("execute_sql", raiseAllArgs))
		require.True(t, lines.Scan())
		id, asked := mcp.QuestionID(lines.Bytes())
		require.True(t, asked, lines.Text())
		fmt.Fprintf(in, "%s\n%s\n", cancelMessage("1"), openQuestion{id: id}.yes())
		require.NoError(t, in.Close())
		for lines.Scan() {
			assert.NotContains(t, lines.Text(), `"result"`)
		}
		require.NoError(t, command.Wait())
	}
	eventually(t, "the relayed call has ended", func() bool { return strings.Contains(shop.Log(), `"outcome":"cancelled"`) || shop.raises() != "0" })
	assert.Equal(t, "0", shop.raises())
}

func proxyTo(base string) http.Handler {
	target, _ := url.Parse(base) // The sandbox has made it.
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

func TestAConfirmationExpires(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	server, err := pg.LocalServer(shop.SocketDir, "", shop.Port)
	require.NoError(t, err)
	calls := settings.Defaults[settings.Calls]()
	calls.ReuseConnections = *reuse
	hasty := engine.New(func(string) {})
	hasty.ConfirmWithin = time.Nanosecond
	hasty.Configure(engine.Settings{Calls: calls, Server: server})
	handler := transport.NewHTTP(hasty, func() bool { return true })
	handler.Configure(transport.Site{Databases: []string{"postgres"}})
	site := httptest.NewServer(handler)
	defer site.Close()

	clerk := shop.clerk.at(site.URL + "/mcp")
	assert.Contains(t, clerk.stateless("execute_sql", raiseAllArgs, answering(clerk.askedState("execute_sql", raiseAllArgs), "accept")).text(), "expired")
	clerk = clerk.inAskingSession()
	question := clerk.open()
	assert.Regexp(t, "(?s)notifications/cancelled.*expired", question.rest())
	clerk.post(question.yes())
	assert.Equal(t, "0", shop.raises())
}

func TestAClientThatCannotAskGetsThePlainRefusal(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	onlyURLs, err := shop.clerk.askingSession(t.Context(), `{"elicitation":{"url":{}}}`)
	require.NoError(t, err)
	for _, client := range []*agent{shop.clerk, shop.clerk.inSession(), onlyURLs, shop.clerk.inAskingSession().with("Accept", "application/json")} {
		assert.Regexp(t, rowsSetting+" allows 20.*\n.*supports elicitation", client.sqlFails(raiseAll))
	}
	unable := args{"_meta": args{"io.modelcontextprotocol/protocolVersion": mcp.StatelessRevision, "io.modelcontextprotocol/clientCapabilities": args{}}}
	assert.Contains(t, shop.clerk.stateless("execute_sql", raiseAllArgs, unable).text(), rowsSetting)

	shop.admin("ALTER ROLE clerk RESET " + setting + "confirm_changes")
	shop.awaitNoBackends()
	assert.Contains(t, shop.clerk.stateless("execute_sql", raiseAllArgs, nil).text(), rowsSetting, "nor is one asked without confirm_changes")
	assert.Equal(t, "0", shop.raises())
}
