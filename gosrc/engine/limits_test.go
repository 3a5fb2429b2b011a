package engine

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

func jobOf(address, role string) *job {
	calls := settings.Calls{Policy: settings.Policy{LogCalls: "all"}}
	return &job{request: new(mcp.Request), setup: &setup{Settings: Settings{Calls: calls}}, caller: &Caller{Login: pg.Login{Role: role}, Address: address}}
}

func TestOnlyLinesOfCallsWithoutALoginAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		audit := newAuditLog(func(line string) { lines = append(lines, line) })
		call := jobOf("192.0.2.1", "a")
		for range 250 {
			audit.record(call, 0, pg.ErrLoginRefused)
		}
		call.session = new(pg.Session)
		audit.record(call, 0, nil)
		require.Len(t, lines, 202)
		assert.Contains(t, lines[200], "50 calls")
	})
}
