package harness

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/mcp"
)

const (
	RaiseAll     = "UPDATE shop.orders SET total = total + 1"
	RaiseAllText = "Allow role clerk to update 100 rows of shop.orders, in database postgres?\n\n```sql\n" + RaiseAll + "\n```"
)

var RaiseAllArgs = Args{"sql": RaiseAll}

// StatelessAnswer is the response to a call in the stateless revision.
type StatelessAnswer struct {
	Error  mcp.Error
	Result struct {
		ResultType, RequestState string
		InputRequests            map[string]struct{ Params struct{ Message string } }
		Content                  []struct{ Text string }
		IsError                  bool
	}
}

// TryStateless makes a call from a client that can ask. More adds to its params, or replaces them.
func (a *Agent) TryStateless(ctx context.Context, tool string, arguments, more Args) (Reply, error) {
	params := Args{"name": tool, "arguments": arguments, "_meta": Args{
		"io.modelcontextprotocol/protocolVersion":    mcp.StatelessRevision,
		"io.modelcontextprotocol/clientCapabilities": Args{"elicitation": Args{"form": Args{}}},
	}}
	maps.Copy(params, more)
	return a.With("Mcp-Protocol-Version", mcp.StatelessRevision, "Mcp-Method", "tools/call", "Mcp-Name", tool).Send(ctx, Message("tools/call", params))
}

func (a *Agent) Stateless(tool string, arguments, more Args) StatelessAnswer {
	a.T.Helper()
	answer, err := a.TryStateless(a.T.Context(), tool, arguments, more)
	require.NoError(a.T, err)
	return Decode[StatelessAnswer](a.T, answer.Message())
}

// AskedState makes a call that must end in a question, and returns its state.
func (a *Agent) AskedState(tool string, arguments Args) string {
	a.T.Helper()
	answer := a.Stateless(tool, arguments, nil)
	require.Equal(a.T, "input_required", answer.Result.ResultType, answer)
	return answer.Result.RequestState
}

func Answering(state any, action string) Args {
	return Args{"requestState": state, "inputResponses": Args{"confirm": Args{"action": action, "content": Args{"confirm": true}}}}
}

func (s StatelessAnswer) Text() string {
	if len(s.Result.Content) == 0 {
		return fmt.Sprint(s)
	}
	return s.Result.Content[0].Text
}

// AskingSession returns a copy that has shaken hands as a client with these capabilities.
func (a *Agent) AskingSession(ctx context.Context, capabilities string) (*Agent, error) {
	answer, err := a.Send(ctx, strings.Replace(InitializeMessage, `"capabilities":{}`, `"capabilities":`+capabilities, 1))
	return a.With("Mcp-Session-Id", answer.Header.Get("Mcp-Session-Id")), err
}

func (a *Agent) InAskingSession() *Agent {
	a.T.Helper()
	session, err := a.AskingSession(a.T.Context(), `{"elicitation":{}}`)
	require.NoError(a.T, err)
	return session
}

// OpenQuestion is a call whose stream has brought a question, and is still open.
type OpenQuestion struct {
	ID     string
	stream *bufio.Reader
	io.Closer
}

func (a *Agent) TryOpen(ctx context.Context, tool string, arguments Args) (question OpenQuestion, first string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, strings.NewReader(CallMessage(tool, arguments)))
	if err != nil {
		return question, "", err
	}
	request.SetBasicAuth(a.Role, a.Password)
	for i := 0; i < len(a.Headers); i += 2 {
		request.Header.Set(a.Headers[i], a.Headers[i+1])
	}
	response, err := a.Client.Do(request) //nolint:bodyclose // The caller closes the question.
	if err != nil {
		return question, "", err
	}
	question = OpenQuestion{stream: bufio.NewReader(response.Body), Closer: response.Body}
	for !strings.HasPrefix(first, "data: ") && err == nil {
		first, err = question.stream.ReadString('\n')
	}
	question.ID, _ = mcp.QuestionID([]byte(strings.TrimPrefix(first, "data: ")))
	return question, first, err
}

func (a *Agent) Open() OpenQuestion {
	a.T.Helper()
	question, first, err := a.TryOpen(a.T.Context(), "execute_sql", RaiseAllArgs)
	require.NoError(a.T, err)
	a.T.Cleanup(func() { _ = question.Close() })
	require.NotEmpty(a.T, question.ID, first)
	return question
}

func (q OpenQuestion) Yes() string {
	return `{"jsonrpc":"2.0","id":"` + q.ID + `","result":{"action":"accept","content":{"confirm":true}}}`
}

// Rest waits for the end of the stream.
func (q OpenQuestion) Rest() string {
	text, _ := io.ReadAll(q.stream) // A broken stream shows as text that is missing.
	return string(text)
}
