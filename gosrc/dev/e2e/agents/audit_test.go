package agents

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestAuditLinesInEveryLogFormat(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{
		"logging_collector": "on", "log_destination": "stderr,csvlog,jsonlog", "log_min_error_statement": "panic", harness.Setting + "log_calls": "all",
	}})
	const role = "zoë\",\n%s😀"
	reader := db.Agent(role).InSession()
	db.Admin(harness.DocExample(t, "docs/audit.md", "CREATE VIEW mcp_calls"))

	assert.Equal(t, `[{"name":"mcp_endpoint: execute_sql"}]`, reader.SQL("SELECT current_setting('application_name') AS name -- secret"))
	assert.Contains(t, reader.OK("query", args{"sql": "SHOW application_name"}), `"mcp_endpoint: query"`)
	reader.SQLFails("SELECT 1/0 -- secret")
	reader.Fails("x\n\x00"+strings.Repeat("y", 500), nil)
	db.As(role, "secret").SQLFails("SELECT 1")
	reader.SQL(`DO $$ BEGIN RAISE LOG 'mcp_endpoint call: {"role":"forged"} "backend_type":"mcp_endpoint supervisor"'; END $$`)
	call := reader.Begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(60)"})
	db.AwaitRunning(1, "pg_sleep")
	reader.Post(harness.CancelMessage("1"))
	<-call
	db.Set("log_calls", "none")
	reader.SQLFails("SELECT 1/0")
	db.Set("log_calls", "errors", "call_timeout", "2s")
	reader.List()
	reader.SQLFails("SELECT pg_sleep(60)")

	db.Await("SELECT count(*) >= 8 FROM mcp_calls")
	assert.Equal(t, [][]string{
		{"execute_sql", "1", "ok", ""}, {"query", "1", "ok", ""}, {"execute_sql", "0", "error", "22012"},
		{"x\n?" + strings.Repeat("y", 61) + "...", "0", "error", "22021"}, {"execute_sql", "0", "login_refused", "28P01"},
		{"execute_sql", "0", "ok", ""}, {"execute_sql", "0", "cancelled", ""}, {"execute_sql", "0", "timeout", ""},
	}, db.Admin("SELECT tool, rows, outcome, sqlstate FROM mcp_calls"))
	assert.Equal(t, [][]string{{role, "postgres", "127.0.0.1", "t"}}, db.Admin("SELECT DISTINCT role, database, client, duration_ms > 0 FROM mcp_calls"))

	logged := func(format string) string {
		content, err := os.ReadFile(filepath.Join(db.DataDir, db.Value("SELECT pg_current_logfile('"+format+"')")))
		require.NoError(t, err)
		assert.NotRegexp(t, "secret|sesame|"+reader.Headers[1], string(content))
		return string(content)
	}
	plain := regexp.MustCompile(`(?m)mcp_endpoint call: \{"role":"zo.*$`).FindAllString(logged("stderr"), -1)
	assert.Len(t, plain, 8)
	records, err := csv.NewReader(strings.NewReader(logged("csvlog"))).ReadAll()
	require.NoError(t, err)
	var messages []string
	for _, record := range records {
		messages = append(messages, record[13])
	}
	assert.Subset(t, messages, plain)
}

func TestCallsWithoutALoginCannotFloodTheLog(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "log_calls", "all")
	for range 2000 {
		db.As("", "").SQLFails("SELECT 1")
	}
	db.Agent("reader").SQL("SELECT 1")
	harness.Eventually(t, "the real call is logged", func() bool { return strings.Contains(db.Log(), `"role":"reader"`) })
	assert.Contains(t, db.Log(), "left out of the log")
	assert.Less(t, strings.Count(db.Log(), "login_refused"), 2000)
}
