package program

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestWhatSucceedsLogsNoError(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "log_calls", "all")
	db.AgentWith("reader", "tools", "query, schema")
	db.Admin("CREATE ROLE outsider LOGIN PASSWORD 'sesame'")

	code, output := harness.Finish(t, harness.Program(t, db.LoginEnv("reader"), "check", db.URL()))
	assert.Zero(t, code, output)
	db.As("outsider", "sesame").OK("execute_transaction", harness.Statements("SELECT 1"))

	harness.Eventually(t, "the last call is logged", func() bool { return strings.Contains(db.Log(), `"tool":"execute_transaction"`) })
	assert.NotRegexp(t, `ERROR|"outcome":"error"`, db.Log())
}
