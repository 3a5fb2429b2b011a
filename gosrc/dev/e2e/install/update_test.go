package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/version"
)

// release is a version of schema aidb, with the way in which it came into a database.
type release struct {
	version    string
	standalone bool
}

var releases = []release{{"0.1.0", false}, {"0.2.0", false}, {"0.2.0", true}}

// forEachRelease gives the test a cluster with the release in database postgres, and this version in database fresh.
// Database restored is empty. All three belong to role keeper.
func forEachRelease(t *testing.T, test func(*testing.T, *harness.Cluster, release)) {
	t.Parallel()
	for _, old := range releases {
		t.Run(fmt.Sprintf("%+v", old), func(t *testing.T) {
			t.Parallel()
			db := harness.Boot(t, sandbox.Options{Settings: harness.EndpointSettings([]string{"database", "postgres, restored, fresh"})})
			require.NoError(t, db.WaitServing())
			db.Admin("CREATE ROLE keeper LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO keeper")
			db.Admin("CREATE DATABASE fresh OWNER keeper")
			db.Admin("CREATE DATABASE restored OWNER keeper")
			if old.standalone {
				db.Admin("SET ROLE keeper; SET check_function_bodies = off;" + harness.ReadSource(t, "extension/released/install--"+old.version+".sql"))
				db.Runs("keeper", 0, "install", "--dsn", "dbname=fresh")
			} else {
				db.Admin("CREATE EXTENSION mcp_endpoint VERSION '" + old.version + "'; GRANT aidb_admins TO keeper")
				db.AdminIn("fresh", "CREATE EXTENSION mcp_endpoint")
			}
			test(t, db, old)
		})
	}
}

// update returns the warnings, among other text.
func (r release) update(c *harness.Cluster, database string) string {
	c.T.Helper()
	if r.standalone {
		return c.Runs("keeper", 0, "install", "--dsn", "dbname="+database)
	}
	code, output := harness.Finish(c.T, c.Command("psql", "-Xc", "ALTER EXTENSION mcp_endpoint UPDATE", database))
	require.Zero(c.T, code, output)
	return output
}

func (r release) fix() string {
	if r.standalone {
		return "mcp-endpoint install"
	}
	return "ALTER EXTENSION mcp_endpoint UPDATE"
}

// store puts one of everything that the release can hold into databases postgres and fresh, for role owner to use.
func (r release) store(c *harness.Cluster) *harness.Agent {
	owner := c.Agent("owner")
	for _, database := range []string{"postgres", "fresh"} {
		c.AdminIn(database, "SET ROLE keeper;"+testdata(c, "definitions.sql")+testdata(c, "stored_0.1.0.sql"))
		if r.version != "0.1.0" {
			c.AdminIn(database, "SET ROLE keeper;"+testdata(c, "stored_0.2.0.sql"))
			c.Admin("ALTER ROLE owner IN DATABASE " + database + " SET " + harness.Setting + "max_rows = 77")
		}
	}
	return owner
}

func testdata(c *harness.Cluster, name string) string {
	return harness.ReadSource(c.T, "gosrc/dev/e2e/install/testdata/"+name)
}

// catalogIn describes every object of the extension, a line for each fact.
func catalogIn(c *harness.Cluster, database string) (facts []string) {
	for _, row := range c.AdminIn(database, testdata(c, "catalog.sql")) {
		facts = append(facts, row[0])
	}
	return facts
}

func assertSameCatalog(t *testing.T, c *harness.Cluster) {
	t.Helper()
	fresh, updated := catalogIn(c, "fresh"), catalogIn(c, "postgres")
	assert.Greater(t, len(fresh), 100)
	assert.Empty(t, missingFrom(updated, fresh), "the update does not make these: add a step to extension/updates")
	assert.Empty(t, missingFrom(fresh, updated), "the update leaves these behind: add a step to extension/updates")
}

func missingFrom(list, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(fact string) bool { return slices.Contains(list, fact) })
}

func TestUpdatedCatalogEqualsAFreshOne(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		assert.NotContains(t, old.update(db, "postgres"), "WARNING")
		assertSameCatalog(t, db)
	})
}

func TestUpdateKeepsTheAdministratorsGrants(t *testing.T) {
	const changes = `GRANT SELECT ON aidb.tools TO PUBLIC; REVOKE SELECT ON aidb.table_notes FROM PUBLIC;
		GRANT EXECUTE ON FUNCTION aidb.annotate_table TO writer; REVOKE EXECUTE ON FUNCTION aidb.delete_tool FROM aidb_admins;
		GRANT SELECT ON aidb.note_definitions TO writer WITH GRANT OPTION; REVOKE DELETE ON aidb.tool_definitions FROM aidb_admins;
		GRANT UPDATE ON aidb.tools TO aidb_users; GRANT CREATE ON SCHEMA materialized TO writer;`
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		db.Admin("CREATE ROLE writer;" + changes + "GRANT EXECUTE ON FUNCTION aidb.param_schema TO writer")
		db.AdminIn("fresh", changes+"GRANT EXECUTE ON FUNCTION aidb_private.param_schema TO writer")
		old.update(db, "postgres")
		assertSameCatalog(t, db)

		db.AdminIn("fresh", "DROP OWNED BY writer")
		db.Admin("DROP OWNED BY writer; DROP ROLE writer")
	})
}

// answers are what an agent gets from everything that store stores, and the compiled forms behind that.
func answers(c *harness.Cluster, database string) []string {
	c.AdminIn(database, "ANALYZE sales") // A restore changes the estimate of its rows.
	owner := c.As("owner", "sesame").At(c.URL() + "/" + database)
	listing, err := json.Marshal(owner.List())
	require.NoError(c.T, err)
	compiled := c.AdminIn(database, `SELECT name, outline - 'revision', members FROM aidb.model_definitions WHERE name <> 'dropped'
		UNION ALL SELECT name, to_jsonb(metric), NULL FROM aidb.metric_definitions AS metric ORDER BY 1`)
	return []string{
		owner.OK("semantic_query", args{"measures": []string{"visits.count", "sales.total"}, "dimensions": []string{"visits.day.month"}}),
		owner.OK("semantic_query", args{"measures": []string{"sales.total", "doubled"}}),
		string(listing), owner.OK("feel", args{"m": "glad"}), owner.OK("twice", args{"n": 21}),
		owner.OK("describe_table", args{"table": "sales"}), owner.OK("list_semantic_models", nil),
		owner.OK("describe_semantic_model", args{"name": "sales"}), fmt.Sprint(compiled),
		owner.SQL("TABLE materialized.kept"), owner.SQL("TABLE aidb.materialized_origins"),
		owner.SQL("SELECT model, name, rows, problem FROM aidb.rollups"), owner.SQL("SHOW " + harness.Setting + "max_rows"),
	}
}

func TestWhatAReleaseStoredGivesTheSameAnswers(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		old.store(db)
		want := answers(db, "fresh")
		assert.Contains(t, want[0], `"2025-01-01",2,10]`)
		// What is derived from a spec does not come from the old rows.
		db.Admin(`UPDATE aidb.model_definitions SET members = replace(members::text, 'amount', '0')::jsonb WHERE name = 'sales';
			UPDATE aidb.metric_definitions SET sql_type = 'text'`)

		harness.MustRun(t, db.Command("pg_dump", "-Fc", "-f", "dump", "postgres"))
		harness.MustRun(t, db.Command("pg_restore", "--exit-on-error", "-d", "restored", "dump"))
		if old.version != "0.1.0" {
			db.Admin("ALTER ROLE owner IN DATABASE restored SET " + harness.Setting + "max_rows = 77") // Roles are not in the dump.
		}
		if old.standalone {
			old.update(db, "restored")
		}
		db.AdminIn("restored", "SELECT aidb.refresh_rollups()")
		assert.NotContains(t, old.update(db, "postgres"), "WARNING")

		for _, database := range []string{"postgres", "restored"} {
			assert.Equal(t, want, answers(db, database), database)
			checkFurnished(db, database)
		}
	})
}

func TestAnotherVersionIsRefusedWithTheFix(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		owner := old.store(db)
		for tool, arguments := range map[string]args{
			"twice": {"n": 1}, "list_semantic_models": nil, "materialize": {"name": "more", "sql": "SELECT 1"},
		} {
			refusal := owner.Fails(tool, arguments)
			assert.Contains(t, refusal, "at version "+old.version+", and this program at "+version.Number)
			assert.Contains(t, refusal, old.fix())
			assert.NotContains(t, owner.ToolNames(), tool)
		}
		assert.Contains(t, db.Runs("keeper", 1, "export"), old.fix())
		assert.Contains(t, db.Runs("keeper", 1, "apply", db.Save("model.yaml", "- {name: more, source: sales}")), old.fix())
		assert.Contains(t, db.Runs("owner", 1, "check", db.URL()), old.fix())
		assert.Subset(t, owner.ToolNames(), []string{"query", "describe_table", "execute_transaction"})
		assert.Contains(t, owner.OK("describe_table", args{"table": "sales"}), "amount")

		old.update(db, "postgres")
		assert.Equal(t, `[{"twice":2}]`, owner.OK("twice", args{"n": 1}))

		// So is a later version, also for a tool that the endpoint has just run.
		db.Admin(`CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text LANGUAGE sql AS $$SELECT '99.0.0'$$;
			UPDATE pg_extension SET extversion = '99.0.0' WHERE extname = 'mcp_endpoint'`)
		assert.Contains(t, owner.Fails("twice", args{"n": 1}), "at version 99.0.0")
	})
}

func TestAToolWithABuiltInsNameStaysStored(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		reader := db.Agent("reader")
		db.Admin("SELECT aidb.create_sql_tool('suggest_indexes', 'Mine', 'SELECT 1 AS mine')")
		assert.Contains(t, old.update(db, "postgres"), `tool "suggest_indexes" is no longer offered`)
		assert.False(t, slices.ContainsFunc(reader.List(), func(tool harness.ListedTool) bool { return tool.Description == "Mine" }))
		assert.NotContains(t, reader.Call("suggest_indexes", nil).Text, "mine")
		assert.Equal(t, "suggest_indexes", db.Value("SELECT name FROM aidb.check_tools()"))

		db.Admin("UPDATE aidb.tool_definitions SET name = 'mine'")
		assert.Empty(t, db.Admin("SELECT aidb.check_tools()"))
		assert.Equal(t, `[{"mine":1}]`, reader.OK("mine", nil))
	})
}

func TestAModelThatNoLongerCompilesSurvivesTheUpdate(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		owner := old.store(db)
		db.Admin("ALTER TABLE visits DROP COLUMN day; ALTER TABLE sales RENAME TO deals")
		warnings := old.update(db, "postgres")
		assert.Contains(t, warnings, `semantic model "visits" could not be compiled again`)
		assert.NotContains(t, warnings, `"sales"`)
		assert.Contains(t, owner.OK("semantic_query", args{"measures": []string{"visits.count", "sales.total"}}), `[[3,40]]`)
	})
}

func TestTheUpdateGivesAModelToTheTableThatHasItsName(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		owner := old.store(db)
		db.Admin(`SET ROLE keeper; ALTER TABLE sales RENAME TO old_sales; CREATE TABLE sales AS SELECT 1 AS id, 5 AS amount; GRANT SELECT ON sales TO owner`)
		assert.NotContains(t, old.update(db, "postgres"), "WARNING")
		db.Admin("SET ROLE keeper; CREATE TABLE dropped AS SELECT 1 AS id; GRANT SELECT ON dropped TO owner")
		assert.Contains(t, owner.OK("semantic_query", args{"measures": []string{"sales.total"}}), `[[5]]`)
		assert.Contains(t, owner.OK("semantic_query", args{"measures": []string{"dropped.count"}}), `[[1]]`)
	})
}

func TestTheUpdateParsesModelsWithoutItsOwnRights(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		// Postgres checks an array of a domain as it parses the literal.
		db.Admin(`SET ROLE keeper; CREATE SCHEMA shop; CREATE TABLE shop.t (n int); CREATE TABLE seen (who name); GRANT INSERT ON seen TO PUBLIC;
			CREATE FUNCTION shop.report() RETURNS boolean LANGUAGE plpgsql AS $$
				BEGIN RAISE WARNING 'run by %', current_user; INSERT INTO public.seen VALUES (current_user); RETURN true; END $$;
			CREATE DOMAIN shop.reporting AS int CHECK (shop.report());
			SELECT aidb.create_semantic_model($${"name": "t", "source": "shop.t",
				"dimensions": [{"name": "d", "expr": "cardinality('{1}'::shop.reporting[])"}]}$$); TRUNCATE seen`)
		warnings := old.update(db, "postgres")
		assert.Contains(t, warnings, "run by aidb_admins")
		assert.NotRegexp(t, "run by (postgres|keeper)", warnings)
		assert.Equal(t, [][]string{{"0", "f"}}, db.Admin("SELECT count(*), has_schema_privilege('aidb_admins', 'shop', 'USAGE') FROM seen"))
	})
}
