package statements

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/tools"
)

const insertRow = "INSERT INTO t VALUES (2)"

// carelessTools each write a row, and then do something that a tool should not.
var carelessTools = map[string]func(*tools.Call) error{
	"fails": func(*tools.Call) error { return errors.New("failed") },
	"swallows_an_error": func(call *tools.Call) error {
		_, _ = call.Conn.Exec("SELECT 1/0")
		return nil
	},
	"goes_on_after_an_error": func(call *tools.Call) error {
		_, _ = call.Conn.Exec("SELECT 1/0")
		_, _ = call.Conn.Exec("SELECT nextval('ran')")
		return nil
	},
	"leaves_an_error_queued": func(call *tools.Call) error {
		call.Conn.Queue("SELECT 1/0")
		return nil
	},
	"hides_a_queued_error_in_a_savepoint": func(call *tools.Call) error {
		call.Conn.Queue("SELECT 1/0")
		_ = call.Conn.Try(func() error {
			_, err := call.Conn.Exec("SELECT")
			return err
		})
		return nil
	},
	"hides_an_error_by_a_later_savepoint": func(call *tools.Call) error {
		_, _ = call.Conn.Exec("SELECT 1/0")
		_ = call.Conn.Aside(func() error { return nil })
		return nil
	},
	"ignores_a_lost_connection": func(call *tools.Call) error {
		_, _ = call.Conn.Exec("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(10)")
		return nil
	},
	"leaves_a_statement_half_read": func(call *tools.Call) error {
		_, _ = call.Conn.Each(func([][]byte) error { return errors.New("enough") }, "SELECT generate_series(1, 2)")
		return nil
	},
	"commits_and_fails": func(call *tools.Call) error {
		_, _ = call.Conn.Exec("/* done */ COMMIT")
		return errors.New("failed")
	},
	"fails_after_a_statement_that_could_commit": func(call *tools.Call) error {
		return errors.Join(call.WriteObjects("DO 'BEGIN END'"), errors.New("failed"))
	},
	"starts_a_new_transaction": func(call *tools.Call) error {
		call.Conn.Restart()
		return nil
	},
	"ignores_its_cancel": func(call *tools.Call) error {
		call.Cancel(context.Canceled)
		return nil
	},
	"panics": func(*tools.Call) error { panic("secret") },
}

// engineWith serves more tools in this process. It returns how to call one, and the log so far.
// A test that uses it is not parallel, since it changes the list of toolsets for a moment.
func engineWith(db *harness.Cluster, role string, extra []tools.Tool) (call func(tool string) harness.Result, log func() string) {
	var mu sync.Mutex
	var lines []string
	served := engine.New(func(line string) {
		mu.Lock()
		defer mu.Unlock()
		lines = append(lines, line)
	})
	server, err := pg.LocalServer(db.SocketDir, "", db.Port)
	require.NoError(db.T, err)
	calls := settings.Defaults[settings.Calls]()
	calls.Toolsets, calls.ReuseConnections = []string{"extra"}, harness.Reusing()

	released := engine.Toolsets
	engine.Toolsets = append(slices.Clone(released), tools.Toolset{Name: "extra", Tools: extra})
	served.Configure(engine.Settings{Calls: calls, Server: server})
	engine.Toolsets = released

	call = func(tool string) harness.Result {
		caller := engine.Caller{Login: pg.Login{Database: "postgres", Role: role, Password: "sesame"}, Lease: served.Memory.Lease()}
		var body strings.Builder
		answer := served.Answer(db.T.Context(), &caller, &mcp.Request{ID: []byte("1"), Method: mcp.CallTool, Tool: tool})
		require.NoError(db.T, mcp.AsBody.Write(&body, []*mcp.Reply{answer}, false))
		got, err := harness.Reply{Status: 200, Body: body.String()}.Result()
		require.NoError(db.T, err)
		return got
	}
	return call, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(lines, "\n")
	}
}

func TestACarelessToolCommitsNothingAndReportsNoSuccess(t *testing.T) {
	harness.Also(t, harness.WithReuse)
	db, _ := harness.StartWithTable(t)
	db.Admin("CREATE SEQUENCE ran; GRANT ALL ON ran TO writer")
	var extra []tools.Tool
	for name, mistake := range carelessTools {
		for _, inBlock := range []bool{false, true} {
			extra = append(extra, tools.Tool{Name: fmt.Sprint(name, inBlock), Effect: tools.Writes, InBlock: inBlock, Run: func(call *tools.Call) error {
				_, err := call.Conn.Exec(insertRow)
				assert.NoError(t, err)
				return mistake(call)
			}})
		}
	}
	// A tool that only reads has no commit that could still fail.
	for _, name := range []string{"swallows_an_error", "hides_an_error_by_a_later_savepoint", "ignores_a_lost_connection"} {
		extra = append(extra, tools.Tool{Name: "reads_and_" + name, Effect: tools.Reads, Run: carelessTools[name]})
	}

	call, log := engineWith(db, "writer", extra)
	for _, tool := range extra {
		assert.True(t, call(tool.Name).IsError, tool.Name)
		assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"), tool.Name)
	}
	assert.Equal(t, "f", db.Value("SELECT is_called FROM ran"))
	assert.Regexp(t, `(?s)panic of type string.*commit_guards_test.go.*"tool":"panicstrue"[^\n]*"outcome":"error"`, log())
	assert.NotContains(t, log(), "secret")
}

func TestCommitRefusesAFailedTransaction(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, _ := harness.StartWithTable(t)
	server, err := pg.LocalServer(db.SocketDir, "", db.Port)
	require.NoError(t, err)
	var pool pg.Pool
	pool.Configure(pg.Options{Server: server, MaxConnections: 2})
	for _, mode := range []pg.Mode{pg.Implicit, pg.ReadWrite} {
		login := pg.Login{Database: "postgres", Role: "writer", Password: "sesame"}
		loan, err := pool.Acquire(t.Context(), login, "test", engine.New(nil).Memory.Lease(), func() error { return nil })
		require.NoError(t, err)
		loan.Begin(mode)
		_, err = loan.Exec("SELECT 1/0")
		require.Error(t, err)
		require.Error(t, loan.Commit(), "Postgres would answer COMMIT with a rollback, or a warning, and no error")
		loan.Release()
	}
}

func TestMaterializeFailsWhenItsCommitDoes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	site := harness.StartImporting(t)
	site.Maker.OK("materialize", args{"name": "late", "sql": "SELECT 1 AS n"})
	site.Admin("ALTER TABLE materialized.late ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED")
	assert.Contains(t, site.Maker.Fails("materialize", args{"name": "late", "sql": "SELECT 2 AS n UNION ALL SELECT 2"}), "SQLSTATE: 23505")
	assert.Equal(t, "1", site.Value("SELECT n FROM materialized.late"))
}
