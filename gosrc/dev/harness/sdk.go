package harness

import (
	"context"
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/mcp"
)

type Authorizing struct{ Token string }

func (a Authorizing) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Basic "+a.Token)
	return http.DefaultTransport.RoundTrip(request)
}

// ListCallAndCancel drives the official Go client through one session.
func ListCallAndCancel(t *testing.T, db *Cluster, version string, transport sdk.Transport) {
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err, version)
	defer session.Close()
	assert.Equal(t, version, session.InitializeResult().ProtocolVersion)
	run := func(ctx context.Context, sql string) (*sdk.CallToolResult, error) {
		return session.CallTool(ctx, &sdk.CallToolParams{Name: "execute_sql", Arguments: Args{"sql": sql}})
	}

	listing, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err, version)
	assert.Equal(t, "execute_sql", listing.Tools[0].Name)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sleeping := make(chan error)
	go func() {
		_, err := run(ctx, "SELECT pg_sleep(60)")
		sleeping <- err
	}()
	db.AwaitRunning(1, "pg_sleep")
	answer, err := run(t.Context(), "SELECT 41 + 1 AS answer")
	require.NoError(t, err, version)
	assert.Equal(t, []sdk.Content{&sdk.TextContent{Text: `[{"answer":42}]`}}, answer.Content)

	cancel()
	require.ErrorIs(t, <-sleeping, context.Canceled)
	db.AwaitRunning(0, "pg_sleep")
	answer, err = run(t.Context(), "SELECT 1/0")
	require.NoError(t, err, version)
	assert.True(t, answer.IsError)
}

var BothEras = []string{mcp.LatestHandshakeRevision, mcp.StatelessRevision}

// StdioModes are the program's arguments for running the tools itself, and for forwarding over TLS.
func (c *Cluster) StdioModes() [][]string {
	secure := c.ServeTLS("stdio")
	return [][]string{{"stdio", "--call-timeout", "10m"}, {"stdio", "--remote", secure.URL, "--cacert", secure.CertFile}}
}
