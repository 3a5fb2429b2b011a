package schema

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

var updateSnapshot = flag.Bool("update", false, "write testdata/reader_tools.json anew")

const aModel = `CREATE TABLE sales (id int PRIMARY KEY, amount int);
	SELECT aidb.create_semantic_model(aidb.draft_semantic_model('public.sales'));`

func createAgent(db *harness.Cluster, name, options string) *harness.Agent {
	return db.As(name, db.Value(fmt.Sprintf("SELECT password FROM aidb.create_agent('%s', %s)", name, options)))
}

func listingOf(caller *harness.Agent) string {
	return caller.Post(harness.Message("tools/list", nil)).Message()
}

func TestAReadersListIsSmallAndAsCheckedIn(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := createAgent(db, "analyst", "read => '{public}'")
	bare := len(listingOf(reader))
	db.Admin(aModel)
	db.Admin("GRANT SELECT ON sales TO analyst")
	listing := listingOf(reader)
	t.Logf("%d bytes without models, %d with", bare, len(listing))
	assert.LessOrEqual(t, bare, 5000)
	assert.LessOrEqual(t, len(listing), 8000)

	const snapshot = "testdata/reader_tools.json"
	var tools bytes.Buffer
	require.NoError(t, json.Indent(&tools, []byte(harness.ReplyMember(t, harness.ReplyMember(t, listing, "result"), "tools")+"\n"), "", "  "))
	if *updateSnapshot {
		require.NoError(t, os.WriteFile(snapshot, tools.Bytes(), 0o600))
	}
	stored, err := os.ReadFile(snapshot)
	require.NoError(t, err)
	assert.Equal(t, string(stored), tools.String(), "if the change is meant, run this test with -update")
}

func TestOnlyToolsThatCanWorkAreListed(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	caller := db.Agent("caller")
	db.Admin(aModel)
	db.Admin("CREATE SCHEMA addons; CREATE EXTENSION pg_stat_statements SCHEMA addons")
	listed := caller.ToolNames()
	assert.NotContains(t, listed, "suggest_indexes")
	assert.Contains(t, caller.Fails("suggest_indexes", nil), "hypopg is not installed")
	assert.JSONEq(t, `{"models":[],"metrics":[]}`, caller.OK("list_semantic_models", nil))

	for _, step := range []struct {
		sql   string
		gains []string
	}{
		{"GRANT SELECT ON sales TO caller", []string{"list_semantic_models", "describe_semantic_model", "semantic_query"}},
		{"GRANT USAGE ON SCHEMA addons TO caller", []string{"top_queries"}},
		{"CREATE MATERIALIZED VIEW kept AS SELECT 1; ALTER TABLE kept OWNER TO caller", []string{"refresh_table"}},
		{"GRANT CREATE ON SCHEMA materialized TO caller", []string{"materialize", "drop_materialized"}},
	} {
		db.Admin(step.sql)
		before := listed
		listed = caller.ToolNames()
		assert.Equal(t, step.gains, slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return slices.Contains(before, name) }), step.sql)
	}

	for _, step := range []struct {
		sql      string
		isListed bool
	}{
		{"ALTER TABLE sales RENAME TO old_sales", true},
		{"CREATE TABLE sales (LIKE old_sales)", false},
		{"GRANT SELECT (id) ON sales TO caller; DROP TABLE old_sales", true},
		{"DROP TABLE sales", false},
	} {
		db.Admin(step.sql)
		assert.Equal(t, step.isListed, slices.Contains(caller.ToolNames(), "semantic_query"), step.sql)
	}
}

func TestToolsThatWriteStateTheLimits(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin("SELECT aidb.create_sql_tool('restock', 'Restocks.', 'SELECT 1', read_only => false)")
	for words, caller := range map[string]*harness.Agent{
		"at most 7 rows in a call, and may run DDL. A call beyond that is refused.": db.AgentWith("few", "max_rows_changed", "7"),
		"any number of rows in a call, and may not run DDL. A call beyond that commits only if the person confirms": db.AgentWith("asked",
			"allow_ddl", "off", "confirm_changes", "on"),
	} {
		for _, tool := range caller.List() {
			if slices.Contains([]string{"execute_sql", "execute_transaction", "restock"}, tool.Name) {
				assert.Contains(t, tool.Description, words)
			} else {
				assert.NotContains(t, tool.Description, "Your role may")
			}
		}
	}
	assert.NotContains(t, listingOf(db.Agent("free")), "Your role may")
}

func BenchmarkListing(b *testing.B) {
	db := harness.Start(b)
	db.Agent("reader")
	db.Admin("CREATE SCHEMA many")
	for first := 0; first < 10_000; first += 2000 {
		db.Admin(fmt.Sprintf("DO $$BEGIN FOR n IN %d..%d LOOP EXECUTE format('CREATE TABLE many.t%%s (id int)', n); END LOOP; END$$", first, first+1999))
	}
	callers := []*harness.Agent{createAgent(db, "analyst", "read => '{public}'"), db.As("reader", "sesame")}
	for _, step := range [][2]string{{"bare", "VACUUM ANALYZE pg_class"}, {"model", aModel + "GRANT SELECT ON sales TO PUBLIC"}} {
		db.Admin(step[1])
		for _, caller := range callers {
			b.Run(step[0]+"/"+caller.Role, func(b *testing.B) {
				for b.Loop() {
					caller.In(b).List()
				}
			})
		}
	}
}
