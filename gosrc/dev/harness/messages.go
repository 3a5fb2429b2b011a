package harness

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func Statements(sql ...string) Args {
	list := make([]Args, len(sql))
	for i := range sql {
		list[i] = Args{"sql": sql[i]}
	}
	return Args{"statements": list}
}

func WithoutChanges(reply string) string {
	return regexp.MustCompile(`"changes":.*"schema_changed":\w+,`).ReplaceAllString(reply, "")
}

// ReplyMember is the JSON under one key of a reply.
func ReplyMember(t testing.TB, reply, key string) string {
	t.Helper()
	return string(Decode[map[string]json.RawMessage](t, reply)[key])
}

// Pluck gives one member of each object in a list of a reply.
func Pluck(t testing.TB, reply, list, key string) []string {
	t.Helper()
	values := []string{}
	for _, item := range Decode[[]map[string]any](t, ReplyMember(t, reply, list)) {
		values = append(values, fmt.Sprint(item[key]))
	}
	return values
}

// DescribeTable gives the reply with all its keys.
func (a *Agent) DescribeTable(table string) string {
	a.T.Helper()
	return a.OK("describe_table", Args{"table": table, "compact": false})
}

const InitializeMessage = `{"jsonrpc":"2.0","id":1,"method":"initialize",` +
	`"params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func CancelMessage(id string) string {
	return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
}

// InSession returns a copy that has shaken hands.
func (a *Agent) InSession() *Agent {
	a.T.Helper()
	session := a.Post(InitializeMessage).Header.Get("Mcp-Session-Id")
	require.GreaterOrEqual(a.T, len(session), 26, "128 bits in base32")
	return a.With("Mcp-Session-Id", session)
}
