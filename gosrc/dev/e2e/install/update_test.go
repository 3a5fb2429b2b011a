package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/version"
)

// catalogIn describes every object of the extension, a line for each fact.
func catalogIn(c *harness.Cluster, database string) (facts []string) {
	for _, row := range c.AdminIn(database, harness.ReadSource(c.T, "gosrc/dev/e2e/install/testdata/catalog.sql")) {
		facts = append(facts, row[0])
	}
	return facts
}

func TestUpdatedCatalogEqualsAFreshOne(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Boot(t, sandbox.Options{})
	db.Admin("CREATE DATABASE fresh")
	db.AdminIn("fresh", "CREATE EXTENSION mcp_endpoint")
	db.Admin(harness.CreateRelease)
	db.Admin("ALTER EXTENSION mcp_endpoint UPDATE")

	fresh, updated := catalogIn(db, "fresh"), catalogIn(db, "postgres")
	assert.Greater(t, len(fresh), 100)
	assert.Empty(t, missingFrom(updated, fresh), "the update does not make these: add to extension/updates")
	assert.Empty(t, missingFrom(fresh, updated), "the update leaves these behind: add to extension/updates")
}

func missingFrom(list, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(fact string) bool { return slices.Contains(list, fact) })
}

// answers are what an agent gets from everything that furnish stores.
func answers(c *harness.Cluster, database string) []string {
	c.AdminIn(database, "ANALYZE sales") // A restore changes the estimate of its rows.
	owner := c.As("owner", "sesame").At(c.URL() + "/" + database)
	listing, err := json.Marshal(owner.List())
	require.NoError(c.T, err)
	return []string{
		string(listing), owner.OK("feel", args{"m": "glad"}), owner.OK("twice", args{"n": 21}),
		owner.OK("describe_table", args{"table": "sales"}), owner.OK("list_semantic_models", nil),
		owner.OK("describe_semantic_model", args{"name": "sales"}),
		owner.OK("semantic_query", args{"measures": []string{"sales.total", "doubled"}}),
		owner.OK("semantic_query", args{"measures": []string{"visits.count", "sales.total"}, "dimensions": []string{"visits.day.month"}}),
		owner.SQL("TABLE materialized.kept"), owner.SQL("TABLE aidb.materialized_origins"),
	}
}

func TestWhatTheReleaseStoredGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Boot(t, sandbox.Options{Settings: harness.EndpointSettings([]string{"database", "postgres, restored, outdated"})})
	require.NoError(t, db.WaitServing())
	db.Admin(harness.CreateRelease)
	furnish(db)
	db.Admin(`CREATE TABLE visits (id int PRIMARY KEY, sale int REFERENCES sales, day date); GRANT SELECT ON visits TO owner;
		INSERT INTO visits VALUES (1, 1, '2025-01-05'), (2, 1, '2025-01-06'), (3, 2, '2025-02-01');
		SELECT aidb.create_semantic_model(aidb.draft_semantic_model('visits'))`)
	before := answers(db, "postgres")
	assert.Contains(t, before[7], `"2025-01-01",2,10]`)

	db.AdminIn("template1", "CREATE DATABASE restored")
	db.AdminIn("template1", "CREATE DATABASE outdated")
	harness.MustRun(t, db.Command("pg_dump", "-Fc", "-f", "dump", "postgres"))
	db.AdminIn("outdated", harness.CreateRelease)
	for _, database := range []string{"restored", "outdated"} {
		harness.MustRun(t, db.Command("pg_restore", "--exit-on-error", "-d", database, "dump"))
	}
	db.Admin("ALTER EXTENSION mcp_endpoint UPDATE")

	for database, want := range map[string]string{"postgres": version.Number, "restored": version.Number, "outdated": "0.1.0"} {
		assert.Equal(t, [][]string{{want}}, db.AdminIn(database, "SELECT extversion FROM pg_extension WHERE extname = 'mcp_endpoint'"))
		assert.Equal(t, before, answers(db, database), database)
		checkFurnished(db, database)
	}
}

func TestUpdateKeepsTheAdministratorsGrants(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	const changes = `GRANT SELECT ON aidb.tools TO PUBLIC; REVOKE SELECT ON aidb.table_notes FROM PUBLIC;
		GRANT EXECUTE ON FUNCTION aidb.annotate_table TO writer; REVOKE EXECUTE ON FUNCTION aidb.delete_tool FROM aidb_admins;
		GRANT SELECT ON aidb.note_definitions TO writer; REVOKE DELETE ON aidb.tool_definitions FROM aidb_admins;
		GRANT UPDATE ON aidb.tools TO aidb_users`
	db := harness.Boot(t, sandbox.Options{})
	db.Admin("CREATE DATABASE fresh")
	db.AdminIn("fresh", "CREATE ROLE writer; CREATE EXTENSION mcp_endpoint; "+changes)
	db.Admin(harness.CreateRelease + "; " + changes)
	db.Admin("ALTER EXTENSION mcp_endpoint UPDATE")

	fresh, updated := catalogIn(db, "fresh"), catalogIn(db, "postgres")
	assert.Empty(t, missingFrom(updated, fresh))
	assert.Empty(t, missingFrom(fresh, updated))
}

func TestAToolKeepsItsNameAgainstALaterBuiltIn(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Boot(t, sandbox.Options{Settings: harness.EndpointSettings([]string{"toolsets", "all"})})
	require.NoError(t, db.WaitServing())
	db.Admin(harness.CreateRelease)
	reader := db.Agent("reader")
	released := strings.Fields(db.Value("SELECT array_to_string(aidb.builtin_tool_names(), ' ')"))
	later := missingFrom(released, reader.ToolNames())
	require.Contains(t, later, "execute_transaction")
	define := func(name string) {
		db.Admin(fmt.Sprintf("SELECT aidb.create_sql_tool('%s', 'Mine', 'SELECT 1 AS mine')", name))
	}
	descriptionsOf := func(name string) (descriptions []string) {
		for _, tool := range reader.List() {
			if tool.Name == name {
				descriptions = append(descriptions, tool.Description)
			}
		}
		return descriptions
	}
	expectMine := func(name string) {
		assert.Equal(t, []string{"Mine"}, descriptionsOf(name))
		assert.Equal(t, `[{"mine":1}]`, reader.OK(name, nil))
	}

	for _, name := range later {
		define(name)
		expectMine(name)
	}
	db.Admin("ALTER EXTENSION mcp_endpoint UPDATE")
	assert.ElementsMatch(t, released, strings.Fields(db.Value("SELECT array_to_string(aidb.reserved_tool_names(), ' ')")))
	for _, name := range later {
		expectMine(name)
		db.Admin(fmt.Sprintf("SELECT aidb.delete_tool('%s')", name))
		assert.Len(t, descriptionsOf(name), 1)
		assert.NotRegexp(t, "mine|not found", reader.Call(name, nil).Text)

		// A deployment script that made the tool before the update still does.
		define(name)
		expectMine(name)
		assert.Contains(t, db.Log(), fmt.Sprintf("tool %q hides the built-in tool", name))
	}
}
