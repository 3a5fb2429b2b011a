package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/sqltext"
)

// agent calls the endpoint over HTTP, the way curl would.
type agent struct {
	t                   testing.TB
	url, role, password string
	client              *http.Client
	// headers are pairs of name and value, sent after the usual ones. An empty value removes one.
	headers []string
}

// args are a tool's arguments. A string in their place is sent as raw JSON.
type args = map[string]any

// agent creates a member of aidb_users, with no other rights, and returns its client.
func (c *cluster) agent(role string) *agent {
	c.t.Helper()
	c.admin(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'sesame' IN ROLE aidb_users", sqltext.QuoteIdent(role)))
	return c.as(role, "sesame")
}

// as returns a client that sends these credentials, or none for an empty role.
func (c *cluster) as(role, password string) *agent {
	return &agent{t: c.t, url: c.URL(), role: role, password: password, client: http.DefaultClient}
}

// in returns a copy that reports to a subtest.
func (a agent) in(t testing.TB) *agent {
	a.t = t
	return &a
}

// at returns a copy for another URL.
func (a agent) at(url string) *agent {
	a.url = url
	return &a
}

// with returns a copy that sends more headers.
func (a agent) with(headers ...string) *agent {
	a.headers = slices.Concat(a.headers, headers)
	return &a
}

func (a *agent) token() string {
	return base64.StdEncoding.EncodeToString([]byte(a.role + ":" + a.password))
}

// ok calls a tool that must succeed and returns its text.
func (a *agent) ok(tool string, arguments any) string {
	a.t.Helper()
	result := a.call(tool, arguments)
	require.False(a.t, result.isError, "%s %v: %s", tool, arguments, result.text)
	return result.text
}

// fails calls a tool that must fail and returns the error's text.
func (a *agent) fails(tool string, arguments any) string {
	a.t.Helper()
	result := a.call(tool, arguments)
	require.True(a.t, result.isError, "%s %v succeeded: %.500s", tool, arguments, result.text)
	return result.text
}

func (a *agent) sql(statement string) string {
	a.t.Helper()
	return a.ok("execute_sql", args{"sql": statement})
}

func (a *agent) sqlFails(statement string) string {
	a.t.Helper()
	return a.fails("execute_sql", args{"sql": statement})
}

// result is a tool's answer.
type result struct {
	text, notices string
	isError       bool
}

func (a *agent) call(tool string, arguments any) result {
	a.t.Helper()
	answer, err := a.try(a.t.Context(), tool, arguments)
	require.NoError(a.t, err)
	return answer
}

// begin makes a call in the background. A call that gets no answer gives an error result that says so.
func (a *agent) begin(ctx context.Context, tool string, arguments any) <-chan result {
	done := make(chan result, 1)
	go func() {
		answer, err := a.try(ctx, tool, arguments)
		if err != nil {
			answer = result{text: "no answer: " + err.Error(), isError: true}
		}
		done <- answer
	}()
	return done
}

// try makes a call with request id 1. It is safe in any goroutine.
func (a *agent) try(ctx context.Context, tool string, arguments any) (result, error) {
	reply, err := a.send(ctx, callMessage(tool, arguments))
	if err != nil {
		return result{}, err
	}
	return reply.result()
}

func callMessage(tool string, arguments any) string {
	if raw, isRaw := arguments.(string); isRaw {
		arguments = json.RawMessage(raw)
	}
	return message("tools/call", args{"name": tool, "arguments": arguments})
}

func message(method string, params any) string {
	text, err := json.Marshal(args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		panic(err)
	}
	return string(text)
}

type listedTool struct {
	Name, Description string
	InputSchema       json.RawMessage
	Annotations       map[string]bool
}

func (a *agent) list() []listedTool {
	a.t.Helper()
	reply := a.post(message("tools/list", nil))
	listing := decode[struct{ Result *struct{ Tools []listedTool } }](a.t, reply.message())
	require.NotNil(a.t, listing.Result, reply.body)
	return listing.Result.Tools
}

func (a *agent) toolNames() (names []string) {
	a.t.Helper()
	for _, tool := range a.list() {
		names = append(names, tool.Name)
	}
	return names
}

func (a *agent) post(body string) reply {
	a.t.Helper()
	answer, err := a.send(a.t.Context(), body)
	require.NoError(a.t, err)
	return answer
}

func (a *agent) send(ctx context.Context, body string) (reply, error) {
	headers := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	if a.role != "" {
		headers = append(headers, "Authorization", "Basic "+a.token())
	}
	return send(ctx, a.client, http.MethodPost, a.url, body, append(headers, a.headers...)...)
}

// reply is an HTTP response, read to its end.
type reply struct {
	status      int
	proto, body string
	header      http.Header
}

func send(ctx context.Context, client *http.Client, method, url, body string, headers ...string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, proto: response.Proto, body: string(text), header: response.Header}, err
}

// events are the data lines of a stream, or else the whole body.
func (r reply) events() (data []string) {
	for line := range strings.Lines(r.body) {
		if event, found := strings.CutPrefix(line, "data: "); found {
			data = append(data, strings.TrimSpace(event))
		}
	}
	if data == nil {
		return []string{strings.TrimSpace(r.body)}
	}
	return data
}

// message is the JSON-RPC response.
func (r reply) message() string {
	events := r.events()
	return events[len(events)-1]
}

func (r reply) result() (result, error) {
	var response struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if err := json.Unmarshal([]byte(r.message()), &response); err != nil || r.status != http.StatusOK || len(response.Result.Content) == 0 {
		return result{}, fmt.Errorf("not a tool result: HTTP %d: %.500s", r.status, r.body)
	}
	answer := result{text: response.Result.Content[0].Text, isError: response.Result.IsError}
	if *throughServe && answer.isError {
		answer.text = asSettings(answer.text)
	}
	if len(response.Result.Content) > 1 {
		answer.notices = response.Result.Content[1].Text
	}
	return answer, nil
}

// decode unmarshals text, keeping numbers in an "any" as json.Number.
func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), "%.500s", text)
	return value
}
