package engine

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// BenchmarkPolicyStages is all that policy and statistics add to a call of a role that has no policy.
func BenchmarkPolicyStages(b *testing.B) {
	served := New(func(string) {})
	served.KeepStatistics(filepath.Join(b.TempDir(), "calls.json"))
	server := newSetup(Settings{Calls: settings.Defaults[settings.Calls]()})
	session := &pg.Session{Reported: map[string]string{}}
	for name, value := range map[string]string{
		"tools": "*", "call_timeout": "30s", "max_rows": "10000", "max_result_bytes": "10MB", "reply_budget": "0", "ddl_lock_timeout": "2s", "max_rows_changed": "-1",
		"allow_ddl": "on", "confirm_changes": "off", "calls_per_minute": "0", "allowed_addresses": "", "log_calls": "errors", "log_sql": "off",
	} {
		session.Reported[settings.Prefix+name] = value
	}
	j := &job{Engine: served, setup: server, caller: new(Caller), request: &mcp.Request{Method: mcp.CallTool}, session: session, name: "query", tool: server.builtins["query"]}
	j.call.Out, j.call.Cancel = served.Memory.Lease().Text(), func(error) {}
	for b.Loop() {
		j.Calls, j.started = server.configured, time.Now()
		for _, step := range []stage{j.adoptPolicy, j.countCall, j.authorize} {
			if err := step(); err != nil {
				require.NoError(b, err)
			}
		}
		finished := j.record(nil)
		for _, observe := range served.observers {
			observe(finished)
		}
	}
}
