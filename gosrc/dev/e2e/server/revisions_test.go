package server

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestHandshakeAgreesOnAVersion(t *testing.T) {
	t.Parallel()
	nobody := harness.Start(t).As("", "")
	for offered, agreed := range map[string]string{
		"2025-03-26": "2025-03-26", "2025-06-18": "2025-06-18", "2025-11-25": "2025-11-25", "2024-11-05": "2025-11-25", "2099-01-01": "2025-11-25",
	} {
		answer := nobody.Post(strings.Replace(harness.InitializeMessage, "2025-06-18", offered, 1))
		assert.Contains(t, answer.Body, `"protocolVersion":"`+agreed+`"`)
		assert.Regexp(t, `"instructions":"[^"_]+"`, answer.Body, "they name no tool")
	}
}

func TestStatelessRevision(t *testing.T) {
	t.Parallel()
	const version = "2026-07-28"
	reader := harness.Start(t).Agent("reader")
	request := func(method, version string, params args) string {
		all := args{"_meta": args{"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": args{}}}
		maps.Copy(all, params)
		return harness.Message(method, all)
	}
	call := request("tools/call", version, args{"name": "execute_sql", "arguments": args{"sql": "SELECT 1/0"}})

	for name, c := range map[string]struct {
		body, version, method, tool string
		status                      int
		want                        []string
	}{
		"discover": {request("server/discover", version, nil), version, "server/discover", "", 200,
			[]string{`"supportedVersions":["2026-07-28","2025-11-25","2025-06-18","2025-03-26"]`, `"resultType":"complete"`, `"ttlMs"`, `"instructions"`, "serverInfo"}},
		"list": {request("tools/list", version, nil), version, "tools/list", "", 200,
			[]string{`"resultType":"complete"`, `"ttlMs":0`, `"cacheScope":"private"`}},
		"call":              {call, version, "tools/call", "execute_sql", 200, []string{`"resultType":"complete"`, "division by zero", "serverInfo"}},
		"encoded name":      {call, version, "tools/call", "=?base64?ZXhlY3V0ZV9zcWw=?=", 200, []string{"division by zero"}},
		"other name":        {call, version, "tools/call", "query", 400, []string{"-32020"}},
		"no name":           {call, version, "tools/call", "", 400, []string{"-32020"}},
		"no method header":  {call, version, "", "execute_sql", 400, []string{"-32020"}},
		"no version header": {call, "", "tools/call", "execute_sql", 400, []string{"-32020"}},
		"older header":      {call, "2025-11-25", "tools/call", "execute_sql", 400, []string{"-32020"}},
		"future version": {request("tools/list", "2099-01-01", nil), "2099-01-01", "tools/list", "", 400,
			[]string{"-32022", `"requested":"2099-01-01"`, `"supported":["2026-07-28"`}},
		"no _meta": {harness.Message("tools/list", nil), version, "tools/list", "", 400, []string{"-32602"}},
		"no capabilities": {request("tools/list", version, args{"_meta": args{"io.modelcontextprotocol/protocolVersion": version}}),
			version, "tools/list", "", 400, []string{"-32602"}},
		"ping is gone":       {request("ping", version, nil), version, "ping", "", 404, []string{"-32601"}},
		"initialize is gone": {request("initialize", version, nil), version, "initialize", "", 404, []string{"-32601"}},
	} {
		answer := reader.With("Mcp-Protocol-Version", c.version, "Mcp-Method", c.method, "Mcp-Name", c.tool).Post(c.body)
		assert.Equal(t, c.status, answer.Status, name)
		assert.Empty(t, answer.Header.Get("Mcp-Session-Id"), name)
		for _, fragment := range append(c.want, `"id":1`) {
			assert.Contains(t, answer.Body, fragment, name)
		}
	}
}
