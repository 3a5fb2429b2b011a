package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/version"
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

// answers are what an agent gets from everything that furnish stores.
func (c *cluster) answers(database string) []string {
	c.adminIn(database, "ANALYZE sales") // A restore changes the estimate of its rows.
	owner := c.as("owner", "sesame").at(c.URL() + "/" + database)
	listing, err := json.Marshal(owner.list())
	require.NoError(c.t, err)
	return []string{
		string(listing), owner.ok("feel", args{"m": "glad"}), owner.ok("twice", args{"n": 21}),
		owner.ok("describe_table", args{"table": "sales"}), owner.ok("list_semantic_models", nil),
		owner.ok("describe_semantic_model", args{"name": "sales"}),
		owner.ok("semantic_query", args{"measures": []string{"sales.total", "doubled"}}),
		owner.ok("semantic_query", args{"measures": []string{"visits.count", "sales.total"}, "dimensions": []string{"visits.day.month"}}),
		owner.sql("TABLE materialized.kept"), owner.sql("TABLE aidb.materialized_origins"),
	}
}

func TestWhatTheReleaseStoredGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	db := boot(t, sandbox.Options{Settings: endpointSettings([]string{"database", "postgres, restored, outdated"})})
	require.NoError(t, db.WaitServing())
	db.admin(createRelease)
	db.furnish()
	db.admin(`CREATE TABLE visits (id int PRIMARY KEY, sale int REFERENCES sales, day date); GRANT SELECT ON visits TO owner;
		INSERT INTO visits VALUES (1, 1, '2025-01-05'), (2, 1, '2025-01-06'), (3, 2, '2025-02-01');
		SELECT aidb.create_semantic_model(aidb.draft_semantic_model('visits'))`)
	before := db.answers("postgres")
	assert.Contains(t, before[7], `"2025-01-01",2,10]`)

	db.adminIn("template1", "CREATE DATABASE restored")
	db.adminIn("template1", "CREATE DATABASE outdated")
	mustRun(t, db.Command("pg_dump", "-Fc", "-f", "dump", "postgres"))
	db.adminIn("outdated", createRelease)
	for _, database := range []string{"restored", "outdated"} {
		mustRun(t, db.Command("pg_restore", "--exit-on-error", "-d", database, "dump"))
	}
	db.admin("ALTER EXTENSION mcp_endpoint UPDATE")

	for database, want := range map[string]string{"postgres": version.Number, "restored": version.Number, "outdated": "0.1.0"} {
		assert.Equal(t, [][]string{{want}}, db.adminIn(database, "SELECT extversion FROM pg_extension WHERE extname = 'mcp_endpoint'"))
		assert.Equal(t, before, db.answers(database), database)
		db.checkFurnished(database)
	}
}

func TestUpdateKeepsTheAdministratorsGrants(t *testing.T) {
	t.Parallel()
	const changes = `GRANT SELECT ON aidb.tools TO PUBLIC; REVOKE SELECT ON aidb.table_notes FROM PUBLIC;
		GRANT EXECUTE ON FUNCTION aidb.annotate_table TO writer; REVOKE EXECUTE ON FUNCTION aidb.delete_tool FROM aidb_admins;
		GRANT SELECT ON aidb.note_definitions TO writer; REVOKE DELETE ON aidb.tool_definitions FROM aidb_admins;
		GRANT UPDATE ON aidb.tools TO aidb_users`
	db := boot(t, sandbox.Options{})
	db.admin("CREATE DATABASE fresh")
	db.adminIn("fresh", "CREATE ROLE writer; CREATE EXTENSION mcp_endpoint; "+changes)
	db.admin(createRelease + "; " + changes)
	db.admin("ALTER EXTENSION mcp_endpoint UPDATE")

	fresh, updated := db.catalogIn("fresh"), db.catalogIn("postgres")
	assert.Empty(t, missingFrom(updated, fresh))
	assert.Empty(t, missingFrom(fresh, updated))
}

func TestAToolKeepsItsNameAgainstALaterBuiltIn(t *testing.T) {
	t.Parallel()
	db := boot(t, sandbox.Options{Settings: endpointSettings([]string{"toolsets", "all"})})
	require.NoError(t, db.WaitServing())
	db.admin(createRelease)
	reader := db.agent("reader")
	released := strings.Fields(db.value("SELECT array_to_string(aidb.builtin_tool_names(), ' ')"))
	later := missingFrom(released, reader.toolNames())
	require.Contains(t, later, "execute_transaction")
	define := func(name string) {
		db.admin(fmt.Sprintf("SELECT aidb.create_sql_tool('%s', 'Mine', 'SELECT 1 AS mine')", name))
	}
	descriptionsOf := func(name string) (descriptions []string) {
		for _, tool := range reader.list() {
			if tool.Name == name {
				descriptions = append(descriptions, tool.Description)
			}
		}
		return descriptions
	}
	expectMine := func(name string) {
		assert.Equal(t, []string{"Mine"}, descriptionsOf(name))
		assert.Equal(t, `[{"mine":1}]`, reader.ok(name, nil))
	}

	for _, name := range later {
		define(name)
		expectMine(name)
	}
	db.admin("ALTER EXTENSION mcp_endpoint UPDATE")
	assert.ElementsMatch(t, released, strings.Fields(db.value("SELECT array_to_string(aidb.reserved_tool_names(), ' ')")))
	for _, name := range later {
		expectMine(name)
		db.admin(fmt.Sprintf("SELECT aidb.delete_tool('%s')", name))
		assert.Len(t, descriptionsOf(name), 1)
		assert.NotRegexp(t, "mine|not found", reader.call(name, nil).text)

		// A deployment script that made the tool before the update still does.
		define(name)
		expectMine(name)
		assert.Contains(t, db.Log(), fmt.Sprintf("tool %q hides the built-in tool", name))
	}
}
