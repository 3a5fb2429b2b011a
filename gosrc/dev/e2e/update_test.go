package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/sandbox"
)

const createRelease = "CREATE EXTENSION mcp_endpoint VERSION '0.1.0'"

// catalogIn describes every object of the extension, a line for each fact.
func (c *cluster) catalogIn(database string) (facts []string) {
	for _, row := range c.adminIn(database, readSource(c.t, "gosrc/dev/e2e/testdata/catalog.sql")) {
		facts = append(facts, row[0])
	}
	return facts
}

func TestUpdatedCatalogEqualsAFreshOne(t *testing.T) {
	t.Parallel()
	db := boot(t, sandbox.Options{})
	db.admin("CREATE DATABASE fresh")
	db.adminIn("fresh", "CREATE EXTENSION mcp_endpoint")
	db.admin(createRelease)
	db.admin("ALTER EXTENSION mcp_endpoint UPDATE")

	fresh, updated := db.catalogIn("fresh"), db.catalogIn("postgres")
	assert.Greater(t, len(fresh), 100)
	assert.Empty(t, missingFrom(updated, fresh), "the update does not make these: add to extension/updates")
	assert.Empty(t, missingFrom(fresh, updated), "the update leaves these behind: add to extension/updates")
}

func missingFrom(list, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(fact string) bool { return slices.Contains(list, fact) })
}
