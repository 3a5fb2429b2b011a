package agents

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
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

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/transport"
)

func startConfirming(t testing.TB) guardedShop {
	return startGuarded(t, "max_rows_changed", "20", "confirm_changes", "on")
}

// raises is how often raiseAll has committed.
func (s guardedShop) raises() string { return s.Value("SELECT total FROM shop.orders WHERE id = 1") }

// confirmingModes are the program's arguments for both of its ways to serve stdio.
func (s guardedShop) confirmingModes() [][]string {
	return [][]string{{"stdio", "--max-rows-changed", "20", "--confirm-changes"}, {"stdio", "--remote", s.URL()}}
}

func TestGoSDKConfirmsAndDeclines(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	for _, version := range []string{"2025-06-18", mcp.LatestHandshakeRevision, mcp.StatelessRevision} {
		transports := []sdk.Transport{&sdk.StreamableClientTransport{Endpoint: shop.URL(), HTTPClient: &http.Client{Transport: harness.Authorizing{Token: shop.clerk.Token()}}}}
		for _, mode := range shop.confirmingModes() {
			transports = append(transports, &sdk.CommandTransport{Command: harness.Program(t, shop.LoginEnv("clerk"), mode...)})
		}
		for _, way := range transports {
			shop.Admin("UPDATE shop.orders SET total = 0")
			actions := make(chan string, 1)
			client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
				ElicitationHandler: func(_ context.Context, question *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					assert.Equal(t, harness.RaiseAllText, question.Params.Message)
					answer := &sdk.ElicitResult{Action: <-actions}
					if answer.Action == "accept" {
						answer.Content = args{"confirm": true}
					}
					return answer, nil
				},
			})
			session, err := client.Connect(t.Context(), way, &sdk.ClientSessionOptions{ProtocolVersion: version})
			require.NoError(t, err)
			for _, c := range [][3]string{{"decline", "the user declined", "0"}, {"cancel", "without a yes", "0"}, {"accept", `{"rows_affected":100}`, "1"}} {
				actions <- c[0]
				answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_sql", Arguments: harness.RaiseAllArgs})
				require.NoError(t, err, "%s over %T", version, way)
				assert.Contains(t, answer.Content[0].(*sdk.TextContent).Text, c[1])
				require.Equal(t, c[2], shop.raises(), "%s in %s over %T", c[0], version, way)
			}
			require.NoError(t, session.Close())
		}
	}
}

func TestOnlyAnExplicitYesCommits(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, writer := harness.StartWithTable(t, "max_rows_changed", "0", "confirm_changes", "on")
	write := args{"sql": "DELETE FROM t"}
	for _, c := range [][2]string{
		{`{"action":"accept"}`, "without a yes"},
		{`{"action":"accept","content":{}}`, "without a yes"},
		{`{"action":"accept","content":{"confirm":"true"}}`, "without a yes"},
		{`{"action":"accept","content":{"confirm":null,"other":true}}`, "without a yes"},
		{`{"action":"accept","content":[true]}`, "without a yes"},
		{`{"action":"accept","content":{"confirm":false}}`, "declined"},
		{`{"action":"cancel","content":{"confirm":true}}`, "without a yes"},
		{`{"action":"accept","content":{ "confirm" : true }}`, "rows_affected"},
	} {
		require.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
		question, form, err := writer.InAskingSession().TryOpen(t.Context(), "execute_sql", write)
		require.NoError(t, err)
		assert.Contains(t, form, `"required":["confirm"]`)
		assert.NotContains(t, form, "default")
		answer := args{"requestState": writer.AskedState("execute_sql", write), "inputResponses": args{"confirm": json.RawMessage(c[0])}}
		assert.Contains(t, writer.Stateless("execute_sql", write, answer).Text(), c[1], c[0])
		writer.Post(`{"jsonrpc":"2.0","id":"` + question.ID + `","result":` + c[0] + `}`)
		assert.Contains(t, question.Rest(), c[1], c[0])
		require.NoError(t, question.Close())
	}
	assert.Equal(t, "0", db.Value("SELECT count(*) FROM t"))
}

func TestARequestStateIsGoodOnceAndForItsOwnCall(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	shop.Admin("CREATE DATABASE other")
	shop.Set("database", "postgres, other")
	colleague := shop.AgentWith("colleague", "max_rows_changed", "20", "confirm_changes", "on")
	shop.Admin("GRANT clerk TO colleague")
	clerk, state := shop.clerk, shop.clerk.AskedState("execute_sql", harness.RaiseAllArgs)

	payload, signature, _ := strings.Cut(state, ".")
	content, err := base64.RawURLEncoding.DecodeString(payload)
	require.NoError(t, err)
	raised := base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(content), `"updated":100`, `"updated":999`, 1)))
	require.NotEqual(t, payload, raised)
	yes := harness.Answering(state, "accept")
	for name, answer := range map[string]harness.StatelessAnswer{
		"other counts":    clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(raised+"."+signature, "accept")),
		"no signature":    clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(payload, "accept")),
		"no string":       clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(1, "accept")),
		"other arguments": clerk.Stateless("execute_sql", args{"sql": harness.RaiseAll + "0"}, yes),
		"other tool":      clerk.Stateless("dry_run", harness.RaiseAllArgs, yes),
		"other role":      colleague.Stateless("execute_sql", harness.RaiseAllArgs, yes),
		"other database":  clerk.At(shop.URL()+"/other").Stateless("execute_sql", harness.RaiseAllArgs, yes),
	} {
		assert.Equal(t, mcp.InvalidParams, answer.Error.Code, name)
	}
	assert.Equal(t, "input_required", clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(nil, "accept")).Result.ResultType)
	require.Equal(t, "0", shop.raises())

	var replays sync.WaitGroup
	for range 4 {
		replays.Go(func() {
			_, err := clerk.TryStateless(t.Context(), "execute_sql", harness.RaiseAllArgs, yes)
			assert.NoError(t, err)
		})
	}
	replays.Wait()
	assert.Contains(t, clerk.Stateless("execute_sql", harness.RaiseAllArgs, yes).Text(), "answered already")
	require.Equal(t, "1", shop.raises())

	for _, first := range []string{"decline", "cancel", "maybe"} {
		state := clerk.AskedState("execute_sql", harness.RaiseAllArgs)
		assert.True(t, clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(state, first)).Result.IsError, first)
		assert.Contains(t, clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(state, "accept")).Text(), "answered already")
	}
	unanswered := clerk.Stateless("execute_sql", harness.RaiseAllArgs, args{"requestState": clerk.AskedState("execute_sql", harness.RaiseAllArgs)})
	assert.Equal(t, "input_required", unanswered.Result.ResultType)

	pid := shop.EndpointPID()
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	shop.AwaitNewEndpoint(pid)
	http.DefaultClient.CloseIdleConnections()
	assert.Equal(t, mcp.InvalidParams, clerk.Stateless("execute_sql", harness.RaiseAllArgs, yes).Error.Code, "a replay after a restart")
	assert.Equal(t, "1", shop.raises())
}

func TestAYesCoversNoMoreThanWasShown(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	shop.Admin("CREATE TABLE shop.script (command text); INSERT INTO shop.script VALUES (''); GRANT SELECT ON shop.script TO clerk")
	script := args{"sql": "SELECT shop.run(command) FROM shop.script"}
	const shown = "DELETE FROM shop.lines WHERE id <= 50"
	confirm := func(then string) harness.StatelessAnswer {
		shop.Admin("UPDATE shop.script SET command = '" + shown + "'")
		state := shop.clerk.AskedState("execute_sql", script)
		shop.Admin("UPDATE shop.script SET command = '" + then + "'")
		before := shop.content()
		answer := shop.clerk.Stateless("execute_sql", script, harness.Answering(state, "accept"))
		assert.Equal(t, answer.Result.IsError, before == shop.content(), then)
		return answer
	}
	for _, more := range []string{
		"DELETE FROM shop.lines WHERE id <= 51", "UPDATE shop.lines SET order_id = 2 WHERE id = 1", "INSERT INTO shop.lines DEFAULT VALUES",
		"DELETE FROM shop.stock WHERE n = 1", "CREATE TABLE shop.more ()",
	} {
		assert.Contains(t, confirm(more).Text(), "more than the user confirmed", more)
	}
	assert.False(t, confirm("DELETE FROM shop.lines WHERE id <= 49").Result.IsError)

	shop.Admin("UPDATE shop.script SET command = 'TRUNCATE shop.events'")
	state := shop.clerk.AskedState("execute_sql", script)
	shop.Admin("UPDATE shop.script SET command = 'TRUNCATE shop.lines'")
	assert.Contains(t, shop.clerk.Stateless("execute_sql", script, harness.Answering(state, "accept")).Text(), "more than the user confirmed")
	assert.Equal(t, "251", shop.Value("SELECT count(*) FROM shop.lines"))
}

func TestAYesCountsOnlyWhileThePolicyStillAsks(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	state, question := shop.clerk.AskedState("execute_sql", harness.RaiseAllArgs), shop.clerk.InAskingSession().Open()
	shop.Admin("SELECT aidb.set_policy('clerk', 'confirm_changes', NULL)")
	shop.AwaitNoBackends()
	assert.Contains(t, shop.clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(state, "accept")).Text(), rowsSetting)
	shop.clerk.Post(question.Yes())
	assert.Contains(t, question.Rest(), rowsSetting)
	assert.Equal(t, "0", shop.raises())
}

func TestAYesIsABoundEvenAfterTheLimitIsLifted(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	state := shop.clerk.AskedState("execute_sql", harness.RaiseAllArgs)
	shop.Admin("SELECT aidb.set_policy('clerk', 'max_rows_changed', NULL); INSERT INTO shop.orders VALUES (101)")
	shop.AwaitNoBackends()
	assert.Contains(t, shop.clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(state, "accept")).Text(), "more than the user confirmed")
	assert.Equal(t, "0", shop.raises())
}

func TestAQuestionShowsTheChangesAndTheCall(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	shop.Admin("SELECT aidb.set_policy('clerk', 'allow_ddl', false)")
	for _, c := range []struct {
		tool      string
		arguments args
		want      string
	}{
		{"raise_up_to", args{"last": 30}, "update 30 rows of shop.orders, in database postgres?\n\n```\nraise_up_to {\"last\":30}\n```"},
		{"execute_sql", args{"sql": harness.RaiseAll + "\r\n/*\n```\n\u202e\x1b\u200b\r*/"}, "\n````sql\n" + harness.RaiseAll + "\n/*\n```\n" + `\u202e\x1b\u200b\r*/` + "\n````"},
		{"execute_sql", args{"sql": "CREATE TABLE shop.\"<!--\n\u202e\" AS SELECT 1"}, `insert 1 row into shop."\<!--\n\u202e", and`},
		{"execute_sql", args{"sql": "/*" + strings.Repeat("é", 5000) + "*/" + harness.RaiseAll}, "éé... (8044 more bytes)"},
		{"execute_sql", args{"sql": "CREATE TABLE shop.more ()"}, "to change the system catalogs"},
		{"execute_transaction", harness.Statements("DELETE FROM shop.orders", "DROP TABLE shop.events"),
			"to drop shop.events, and delete 300 rows of shop.lines and 100 of shop.orders, and change the system catalogs " +
				"(definitions, grants or roles), in database postgres?\n\n```sql\n1. DELETE FROM shop.orders\n2. DROP TABLE shop.events"},
	} {
		question := shop.clerk.Stateless(c.tool, c.arguments, nil).Result
		assert.Contains(t, question.InputRequests["confirm"].Params.Message, c.want)
		before := shop.content()
		assert.False(t, shop.clerk.Stateless(c.tool, c.arguments, harness.Answering(question.RequestState, "accept")).Result.IsError)
		assert.NotEqual(t, before, shop.content())
	}
}

func TestAYesAfterACancelOrAHangUpCommitsNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	clerk := shop.clerk.InAskingSession()

	question := clerk.Open()
	shop.AwaitNoBackends()
	clerk.Post(harness.CancelMessage("1"))
	assert.Equal(t, http.StatusAccepted, clerk.Post(question.Yes()).Status)
	assert.Regexp(t, `(?s)notifications/cancelled.*`+question.ID+`.*the call was cancelled`, question.Rest())

	question = clerk.Open()
	clerk.Post("[" + harness.CancelMessage("1") + "," + question.Yes() + "]")
	assert.Contains(t, question.Rest(), "the call was cancelled")

	question = clerk.Open()
	require.NoError(t, question.Close())
	harness.Eventually(t, "the hang-up is heard", func() bool { return strings.Count(shop.Log(), `"outcome":"cancelled"`) == 3 })
	clerk.Post(question.Yes())

	question = clerk.Open()
	shop.Agent("stranger").Post(question.Yes())
	shop.As("clerk", "wrong").Post(question.Yes())
	clerk.Post(`{"jsonrpc":"2.0","id":"` + question.ID + `","error":{"code":-32603,"message":"no user"}}`)
	clerk.Post(question.Yes())
	assert.Contains(t, question.Rest(), "without a yes")
	require.Equal(t, "0", shop.raises())

	question = clerk.Open()
	clerk.Post(question.Yes())
	clerk.Post(question.Yes())
	assert.Contains(t, question.Rest(), `"isError":false`)
	assert.Equal(t, "1", shop.raises())
}

func TestOnStdioAYesAfterACancelCommitsNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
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
		proxyTo(shop.Base()).ServeHTTP(w, r)
	}))
	defer slow.Close()

	for _, mode := range [][]string{shop.confirmingModes()[0], {"stdio", "--remote", slow.URL + "/mcp"}} {
		command := harness.Program(t, shop.LoginEnv("clerk"), mode...)
		in, err := command.StdinPipe()
		require.NoError(t, err)
		out, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		lines := bufio.NewScanner(out)
		fmt.Fprintln(in, strings.Replace(harness.InitializeMessage, `"capabilities":{}`, `"capabilities":{"elicitation":{}}`, 1))
		require.True(t, lines.Scan())
		fmt.Fprintln(in, harness.CallMessage("execute_sql", harness.RaiseAllArgs))
		require.True(t, lines.Scan())
		id, asked := mcp.QuestionID(lines.Bytes())
		require.True(t, asked, lines.Text())
		fmt.Fprintf(in, "%s\n%s\n", harness.CancelMessage("1"), harness.OpenQuestion{ID: id}.Yes())
		require.NoError(t, in.Close())
		for lines.Scan() {
			assert.NotContains(t, lines.Text(), `"result"`)
		}
		require.NoError(t, command.Wait())
	}
	harness.Eventually(t, "the relayed call has ended", func() bool { return strings.Contains(shop.Log(), `"outcome":"cancelled"`) || shop.raises() != "0" })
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
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	server, err := pg.LocalServer(shop.SocketDir, "", shop.Port)
	require.NoError(t, err)
	calls := settings.Defaults[settings.Calls]()
	calls.ReuseConnections = harness.Reusing()
	hasty := engine.New(func(string) {})
	hasty.ConfirmWithin = time.Nanosecond
	hasty.Configure(engine.Settings{Calls: calls, Server: server})
	handler := transport.NewHTTP(hasty, func() bool { return true })
	handler.Configure(transport.Site{Databases: []string{"postgres"}})
	site := httptest.NewServer(handler)
	defer site.Close()

	clerk := shop.clerk.At(site.URL + "/mcp")
	assert.Contains(t, clerk.Stateless("execute_sql", harness.RaiseAllArgs, harness.Answering(clerk.AskedState("execute_sql", harness.RaiseAllArgs), "accept")).Text(), "expired")
	clerk = clerk.InAskingSession()
	question := clerk.Open()
	assert.Regexp(t, "(?s)notifications/cancelled.*expired", question.Rest())
	clerk.Post(question.Yes())
	assert.Equal(t, "0", shop.raises())
}

func TestAClientThatCannotAskGetsThePlainRefusal(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startConfirming(t)
	onlyURLs, err := shop.clerk.AskingSession(t.Context(), `{"elicitation":{"url":{}}}`)
	require.NoError(t, err)
	for _, client := range []*harness.Agent{shop.clerk, shop.clerk.InSession(), onlyURLs, shop.clerk.InAskingSession().With("Accept", "application/json")} {
		assert.Regexp(t, rowsSetting+" allows 20.*\n.*supports elicitation", client.SQLFails(harness.RaiseAll))
	}
	unable := args{"_meta": args{"io.modelcontextprotocol/protocolVersion": mcp.StatelessRevision, "io.modelcontextprotocol/clientCapabilities": args{}}}
	assert.Contains(t, shop.clerk.Stateless("execute_sql", harness.RaiseAllArgs, unable).Text(), rowsSetting)

	shop.Admin("SELECT aidb.set_policy('clerk', 'confirm_changes', NULL)")
	shop.AwaitNoBackends()
	assert.Contains(t, shop.clerk.Stateless("execute_sql", harness.RaiseAllArgs, nil).Text(), rowsSetting, "nor is one asked without confirm_changes")
	assert.Equal(t, "0", shop.raises())
}
