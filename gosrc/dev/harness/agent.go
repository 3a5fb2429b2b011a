package harness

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

// Agent calls the endpoint over HTTP, the way curl would.
type Agent struct {
	T                   testing.TB
	url, Role, Password string
	Client              *http.Client
	// Headers are pairs of name and value, sent after the usual ones. An empty value removes one.
	Headers []string
}

// Args are a tool's arguments. A string in their place is sent as raw JSON.
type Args = map[string]any

// Agent creates a member of aidb_users, with no other rights, and returns its client.
func (c *Cluster) Agent(role string) *Agent {
	c.T.Helper()
	c.Admin(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'sesame' IN ROLE aidb_users", sqltext.QuoteIdent(role)))
	return c.As(role, "sesame")
}

// As returns a client that sends these credentials, or none for an empty role.
func (c *Cluster) As(role, password string) *Agent {
	return &Agent{T: c.T, url: c.URL(), Role: role, Password: password, Client: http.DefaultClient}
}

// In returns a copy that reports to a subtest.
func (a Agent) In(t testing.TB) *Agent {
	a.T = t
	return &a
}

// At returns a copy for another URL.
func (a Agent) At(url string) *Agent {
	a.url = url
	return &a
}

// With returns a copy that sends more headers.
func (a Agent) With(headers ...string) *Agent {
	a.Headers = slices.Concat(a.Headers, headers)
	return &a
}

func (a *Agent) Token() string {
	return base64.StdEncoding.EncodeToString([]byte(a.Role + ":" + a.Password))
}

// OK calls a tool that must succeed and returns its text.
func (a *Agent) OK(tool string, arguments any) string {
	a.T.Helper()
	result := a.Call(tool, arguments)
	require.False(a.T, result.IsError, "%s %v: %s", tool, arguments, result.Text)
	return result.Text
}

// Fails calls a tool that must fail and returns the error's text.
func (a *Agent) Fails(tool string, arguments any) string {
	a.T.Helper()
	result := a.Call(tool, arguments)
	require.True(a.T, result.IsError, "%s %v succeeded: %.500s", tool, arguments, result.Text)
	return result.Text
}

func (a *Agent) SQL(statement string) string {
	a.T.Helper()
	return a.OK("execute_sql", Args{"sql": statement})
}

func (a *Agent) SQLFails(statement string) string {
	a.T.Helper()
	return a.Fails("execute_sql", Args{"sql": statement})
}

// Result is a tool's answer.
type Result struct {
	Text, Notices string
	IsError       bool
}

func (a *Agent) Call(tool string, arguments any) Result {
	a.T.Helper()
	answer, err := a.Try(a.T.Context(), tool, arguments)
	require.NoError(a.T, err)
	return answer
}

// Begin makes a call in the background. A call that gets no answer gives an error result that says so.
func (a *Agent) Begin(ctx context.Context, tool string, arguments any) <-chan Result {
	done := make(chan Result, 1)
	go func() {
		answer, err := a.Try(ctx, tool, arguments)
		if err != nil {
			answer = Result{Text: "no answer: " + err.Error(), IsError: true}
		}
		done <- answer
	}()
	return done
}

// Try makes a call with request id 1. It is safe in any goroutine.
func (a *Agent) Try(ctx context.Context, tool string, arguments any) (Result, error) {
	reply, err := a.Send(ctx, CallMessage(tool, arguments))
	if err != nil {
		return Result{}, err
	}
	return reply.Result()
}

func CallMessage(tool string, arguments any) string {
	if raw, isRaw := arguments.(string); isRaw {
		arguments = json.RawMessage(raw)
	}
	return Message("tools/call", Args{"name": tool, "arguments": arguments})
}

func Message(method string, params any) string {
	text, err := json.Marshal(Args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		panic(err)
	}
	return string(text)
}

type ListedTool struct {
	Name, Description string
	InputSchema       json.RawMessage
	Annotations       map[string]bool
}

func (a *Agent) List() []ListedTool {
	a.T.Helper()
	reply := a.Post(Message("tools/list", nil))
	listing := Decode[struct{ Result *struct{ Tools []ListedTool } }](a.T, reply.Message())
	require.NotNil(a.T, listing.Result, reply.Body)
	return listing.Result.Tools
}

func (a *Agent) ToolNames() (names []string) {
	a.T.Helper()
	for _, tool := range a.List() {
		names = append(names, tool.Name)
	}
	return names
}

func (a *Agent) Post(body string) Reply {
	a.T.Helper()
	answer, err := a.Send(a.T.Context(), body)
	require.NoError(a.T, err)
	return answer
}

func (a *Agent) Send(ctx context.Context, body string) (Reply, error) {
	headers := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	if a.Role != "" {
		headers = append(headers, "Authorization", "Basic "+a.Token())
	}
	return Send(ctx, a.Client, http.MethodPost, a.url, body, append(headers, a.Headers...)...)
}

// Reply is an HTTP response, read to its end.
type Reply struct {
	Status      int
	Proto, Body string
	Header      http.Header
}

func Send(ctx context.Context, client *http.Client, method, url, body string, headers ...string) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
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
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Proto: response.Proto, Body: string(text), Header: response.Header}, err
}

// Events are the data lines of a stream, or else the whole body.
func (r Reply) Events() (data []string) {
	for line := range strings.Lines(r.Body) {
		if event, found := strings.CutPrefix(line, "data: "); found {
			data = append(data, strings.TrimSpace(event))
		}
	}
	if data == nil {
		return []string{strings.TrimSpace(r.Body)}
	}
	return data
}

// Message is the JSON-RPC response.
func (r Reply) Message() string {
	events := r.Events()
	return events[len(events)-1]
}

func (r Reply) Result() (Result, error) {
	var response struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if err := json.Unmarshal([]byte(r.Message()), &response); err != nil || r.Status != http.StatusOK || len(response.Result.Content) == 0 {
		return Result{}, fmt.Errorf("not a tool result: HTTP %d: %.500s", r.Status, r.Body)
	}
	answer := Result{Text: response.Result.Content[0].Text, IsError: response.Result.IsError}
	if Serving() && answer.IsError {
		answer.Text = asSettings(answer.Text)
	}
	if len(response.Result.Content) > 1 {
		answer.Notices = response.Result.Content[1].Text
	}
	return answer, nil
}

// Decode unmarshals text, keeping numbers in an "any" as json.Number.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), "%.500s", text)
	return value
}
