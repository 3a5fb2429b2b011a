package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/sqltext"
)

// withKnownPassword gives a role of the docs, whose password is generated, the placeholder that the docs use for it.
func (c *cluster) withKnownPassword(role string) *agent {
	c.admin("ALTER ROLE " + sqltext.QuoteIdent(role) + " PASSWORD 'PASSWORD'")
	return c.as(role, "PASSWORD")
}

// runCalls runs an example of the kind "calls": a line `role> tool {arguments}`, then its answer, in which ... is any text.
func (c *cluster) runCalls(transcript string) {
	c.awaitNoBackends() // A kept connection would miss the ALTER ROLE of the example before.
	for lines := range slices.Chunk(strings.Split(strings.TrimSpace(transcript), "\n"), 2) {
		call := regexp.MustCompile(`^(\w+)> (\S+) (.+)$`).FindStringSubmatch(lines[0])
		require.NotNil(c.t, call, lines[0])
		answer := c.withKnownPassword(call[1]).call(call[2], call[3])
		if answer.isError {
			answer.text = "error: " + answer.text
		}
		assert.Equal(c.t, strings.HasPrefix(lines[1], "error: "), answer.isError, answer.text)
		assert.Regexp(c.t, "(?s)^"+strings.ReplaceAll(regexp.QuoteMeta(lines[1]), `\.\.\.`, ".*")+"$", answer.text, lines[0])
	}
}

func TestWhatAnAgentChangedIsFoundAcrossRotatedLogs(t *testing.T) {
	t.Parallel()
	db := startWithJSONLog(t)
	db.admin(readSource(t, "gosrc/dev/demo/shop.sql"))
	db.admin(docExample(t, "docs/recipes.md", "create_agent('clerk'"))
	clerk := db.withKnownPassword("clerk")
	const first, second = "DELETE FROM shop.orders WHERE id < 4", `UPDATE shop.products SET name = E'Thé \\ "vert"' WHERE id = 1`

	clerk.sql(first)
	clerk.sql("SELECT 1")
	clerk.sqlFails("DELETE FROM shop.orders")
	db.as("\xff", "bytes that are in no encoding").sqlFails("SELECT 1")
	db.await("SELECT count(*) = 3 FROM mcp_calls")
	oldFile := db.value("SELECT pg_current_logfile('jsonlog')")
	db.await("pg_rotate_logfile() AND pg_current_logfile('jsonlog') <> " + sqltext.QuoteLiteral(oldFile))
	clerk.sql(second)
	db.await("SELECT count(*) = 4 FROM mcp_calls")

	question := docExample(t, "docs/recipes.md", "FROM mcp_calls")
	require.Contains(t, question, "= current_date - 1")
	var answer [][]string
	for _, row := range db.admin(strings.Replace(question, "= current_date - 1", ">= current_date - 1", 1)) {
		answer = append(answer, row[1:])
	}
	assert.Equal(t, [][]string{{"execute_sql", "3", "f", first}, {"execute_sql", "1", "f", second}}, answer)
}
