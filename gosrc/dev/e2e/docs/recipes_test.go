package docs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
)

func TestWhatAnAgentChangedIsFoundAcrossRotatedLogs(t *testing.T) {
	t.Parallel()
	db := harness.StartWithJSONLog(t)
	db.Admin(harness.ReadSource(t, "gosrc/dev/demo/shop.sql"))
	db.Admin(harness.DocExample(t, "docs/recipes.md", "create_agent('clerk'"))
	clerk := withKnownPassword(db, "clerk")
	const first, second = "DELETE FROM shop.orders WHERE id < 4", `UPDATE shop.products SET name = E'Thé \\ "vert"' WHERE id = 1`

	clerk.SQL(first)
	clerk.SQL("SELECT 1")
	clerk.SQLFails("DELETE FROM shop.orders")
	db.As("\xff", "bytes that are in no encoding").SQLFails("SELECT 1")
	db.Await("SELECT count(*) = 3 FROM mcp_calls")
	oldFile := db.Value("SELECT pg_current_logfile('jsonlog')")
	db.Await("pg_rotate_logfile() AND pg_current_logfile('jsonlog') <> " + sqltext.QuoteLiteral(oldFile))
	clerk.SQL(second)
	db.Await("SELECT count(*) = 4 FROM mcp_calls")

	question := harness.DocExample(t, "docs/audit.md", "FROM mcp_calls")
	require.Contains(t, question, "= current_date - 1")
	var answer [][]string
	for _, row := range db.Admin(strings.Replace(question, "= current_date - 1", ">= current_date - 1", 1)) {
		answer = append(answer, row[1:])
	}
	assert.Equal(t, [][]string{{"execute_sql", "3", "f", first}, {"execute_sql", "1", "f", second}}, answer)
}

// The test of all pages runs the recipes with the library.
func TestTheRecipesWorkOnAManagedDatabase(t *testing.T) {
	t.Parallel()
	db := harness.BootWithoutLibrary(t, sandbox.Options{Contents: sandbox.Managed})
	db.Serve(db.DSN())
	db.Admin("GRANT SET ON PARAMETER temp_file_limit TO keeper; SET ROLE keeper;" + harness.ReadSource(t, "gosrc/dev/demo/shop.sql"))
	for _, example := range harness.ExamplesOn(t, "docs/recipes.md") {
		switch example.Language {
		case "calls":
			runCalls(db, example.Text)
		case "sql":
			const handOver = "ALTER TABLE shop.orders OWNER"
			db.Admin("SET SESSION AUTHORIZATION keeper;" + strings.Replace(example.Text, handOver, "GRANT developer TO keeper;"+handOver, 1))
		}
	}
}
