package program

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/mcp"
)

func TestGoSDKOverStdio(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "call_timeout", "10min")
	db.Agent("reader")
	for _, mode := range db.StdioModes() {
		for _, version := range harness.BothEras {
			harness.ListCallAndCancel(t, db, version, &sdk.CommandTransport{Command: harness.Program(t, db.LoginEnv("reader"), mode...)})
		}
	}
}

func TestStdioCarriesOnlyTheProtocolAndEndsCleanly(t *testing.T) {
	t.Parallel()
	db, _ := harness.StartWithTable(t, "call_timeout", "10min")
	call := func(id int, sql string) string {
		return strings.Replace(harness.CallMessage("execute_sql", args{"sql": sql}), `"id":1`, fmt.Sprintf(`"id":%d`, id), 1)
	}
	for _, mode := range db.StdioModes() {
		command := harness.Program(t, db.LoginEnv("writer"), mode...)
		in, err := command.StdinPipe()
		require.NoError(t, err)
		out, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		replies := bufio.NewReader(out)
		exchange := func(line, want string) {
			t.Helper()
			fmt.Fprintln(in, line)
			answer, err := replies.ReadString('\n')
			require.NoError(t, err)
			assert.Contains(t, harness.Decode[args](t, answer), "jsonrpc")
			assert.Contains(t, answer, want, mode)
		}

		fmt.Fprintf(in, "%s\r\n\n%s\n", call(7, "SELECT pg_sleep(300)"), call(8, harness.StubbornLoop))
		db.AwaitRunning(2, "pg_sleep")
		exchange("{", `{"jsonrpc":"2.0","error":{"code":-32700`)
		exchange(strings.Repeat(" ", 5<<20)+"{}", `{"jsonrpc":"2.0","error":{"code":-32600,"message":"the message is larger than 4 MiB"`)
		exchange(call(10, strings.Repeat("x", 5<<20)), `"id":10,"error"`)
		exchange(`{"params":{"id":1,"x":"`+strings.Repeat(`}\"`, 2<<20)+`"},"jsonrpc":"2.0","id":"last"}`, `"id":"last","error"`)
		exchange(`{"params":{"x":"`+"\xff"+`"},"jsonrpc":"2.0","id":11}`, `"id":11,"error":{"code":-32700`)
		exchange(strings.Replace(harness.InitializeMessage, "2025-06-18", "2024-11-05", 1), `"protocolVersion":"2024-11-05"`)
		exchange(call(9, "TABLE t"), `"id":9,"result"`)
		fmt.Fprintln(in, harness.CancelMessage("7"))
		db.AwaitRunning(1, "pg_sleep")

		require.NoError(t, in.Close())
		rest, err := io.ReadAll(replies)
		require.NoError(t, err)
		assert.Regexp(t, `^\{"jsonrpc":"2.0","id":8,.*"isError":true\}\}\n$`, string(rest), "a cancelled request gets no reply")
		require.NoError(t, command.Wait())
		db.AwaitRunning(0, "pg_sleep")
	}
	assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
}

func TestStdioLinesStayUnderTheCap(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t)
	// As JSON these rows take 6 MB, and twice that as the text of a reply.
	const quotes, rows = `repeat('"', 1000) AS s`, " generate_series(1, 3000)"
	assert.Contains(t, writer.OK("query", args{"sql": "SELECT " + quotes + " FROM" + rows, "max_rows": 3000})[6_000_000:], `"truncated":false`)

	for _, mode := range db.StdioModes() {
		command := harness.Program(t, db.LoginEnv("writer"), mode...)
		in, err := command.StdinPipe()
		require.NoError(t, err)
		out, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		replies := bufio.NewReader(out)
		call := func(tool string, arguments args) harness.Result {
			fmt.Fprintln(in, harness.CallMessage(tool, arguments))
			line, err := replies.ReadString('\n')
			require.NoError(t, err)
			assert.LessOrEqual(t, len(line), mcp.MaxLineSize)
			answer, err := harness.Reply{Status: 200, Body: line}.Result()
			require.NoError(t, err)
			return answer
		}

		cut := harness.Decode[struct {
			Rows      [][]string
			Truncated bool
		}](t, call("query", args{"sql": "SELECT " + quotes + " FROM" + rows, "max_rows": 3000}).Text)
		assert.True(t, cut.Truncated)
		assert.Greater(t, len(cut.Rows), 2500)
		refused := call("execute_sql", args{"sql": "INSERT INTO t SELECT" + rows + " RETURNING " + quotes})
		assert.Regexp(t, "stdio.*nothing was committed", refused.Text[:min(len(refused.Text), 500)])
		require.NoError(t, in.Close())
		require.NoError(t, command.Wait())
	}
	assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
}

func TestStdioServesADatabaseWithoutTheExtension(t *testing.T) {
	t.Parallel()
	db := harness.Boot(t, sandbox.Options{Settings: map[string]string{"shared_preload_libraries": ""}})
	// The login is the user's own here, so one that Postgres trusts is fine.
	dsn := fmt.Sprintf("host=%s port=%d user=postgres", db.SocketDir, db.Port)
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: harness.Program(t, nil, "stdio", "--dsn", dsn)}, nil)
	require.NoError(t, err)
	defer session.Close()

	listing, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	offers := func(name string) bool {
		return slices.ContainsFunc(listing.Tools, func(tool *sdk.Tool) bool { return tool.Name == name })
	}
	assert.True(t, offers("get_schema"))
	assert.False(t, offers("semantic_query") || offers("materialize"))
	answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "list_tables"})
	require.NoError(t, err)
	assert.False(t, answer.IsError)
}

func TestForwardingTellsALostAnswerFromAnUnsentCall(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "restart_max", "0")
	db.Agent("reader")
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: harness.Program(t, db.LoginEnv("reader"), "stdio", "--remote", db.URL())}, nil)
	require.NoError(t, err)
	defer session.Close()
	failures := make(chan string)
	sleep := func() {
		answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_sql", Arguments: args{"sql": "SELECT pg_sleep(300)"}})
		if err != nil {
			failures <- err.Error()
			return
		}
		failures <- answer.Content[0].(*sdk.TextContent).Text
	}

	go sleep()
	db.AwaitRunning(1, "pg_sleep")
	require.NoError(t, syscall.Kill(db.EndpointPID(), syscall.SIGKILL))
	assert.Contains(t, <-failures, "outcome is unknown")
	db.Await("SELECT pid IS NULL FROM aidb.endpoint_status")
	go sleep()
	assert.Contains(t, <-failures, "cannot reach the endpoint")
}
