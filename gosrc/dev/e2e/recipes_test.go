package e2e

import (
	"regexp"
	"slices"
	"strings"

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
