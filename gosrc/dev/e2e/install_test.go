package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/version"
)

// bootOwned returns a cluster whose database postgres belongs to role keeper, who has CREATEROLE and is no superuser.
// The library is there only to serve the tests' calls.
func bootOwned(t testing.TB) *cluster {
	db := boot(t, sandbox.Options{Settings: endpointSettings([]string{"database", "postgres, restored"})})
	require.NoError(t, db.WaitServing())
	db.admin("CREATE ROLE keeper LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO keeper")
	return db
}

// runs runs the program as the role, expects the exit code, and returns all its output.
func (c *cluster) runs(role string, code int, arguments ...string) string {
	c.t.Helper()
	command := program(c.t, c.loginEnv(role), arguments...)
	command.Dir = c.Dir
	got, output := finish(c.t, command)
	require.Equal(c.t, code, got, output)
	return output
}

func TestInstallAsTheOwnerThenDump(t *testing.T) {
	t.Parallel()
	db := bootOwned(t)
	assert.Equal(t, `installed schema aidb `+version.Number+" in database \"postgres\"\n", db.runs("keeper", 0, "install"))
	db.furnishAs("keeper")
	assert.NotContains(t, db.as("owner", "sesame").ok("list_tables", nil), "aidb")

	db.admin("GRANT owner TO keeper")
	db.admin("CREATE DATABASE restored OWNER keeper")
	mustRun(t, db.Command("pg_dump", "--role", "keeper", "-f", "dump.sql", "postgres"))
	mustRun(t, db.Command("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "dump.sql", "restored"))
	assert.ElementsMatch(t, db.catalogIn("postgres"), db.catalogIn("restored"))
	assert.Equal(t, db.runs("keeper", 0, "export"), db.runs("keeper", 0, "export", "--dsn", "dbname=restored"))
	db.checkFurnished("restored")
	db.checkFurnished("postgres")

	// Postgres lets only a superuser give a table away before its schema's grants are restored.
	db.admin("DROP DATABASE restored WITH (FORCE)")
	db.admin("CREATE DATABASE restored OWNER keeper")
	_, output := finish(t, db.Command("psql", "-Xq", "-c", "SET ROLE keeper", "-f", "dump.sql", "restored"))
	assert.Equal(t, 1, strings.Count(output, "ERROR"), output)
	db.adminIn("restored", "SET ROLE keeper; ALTER TABLE materialized.kept OWNER TO owner")
	db.checkFurnished("restored")
}

func TestInstallAgainUpdates(t *testing.T) {
	t.Parallel()
	db := bootOwned(t)
	db.runs("keeper", 0, "install")
	db.furnishAs("keeper")
	db.admin(`GRANT SELECT ON aidb.tools TO PUBLIC; REVOKE EXECUTE ON FUNCTION aidb.delete_tool FROM aidb_admins;
		CREATE ROLE deputy LOGIN PASSWORD 'sesame' IN ROLE keeper;
		CREATE ROLE backup; GRANT SELECT ON ALL TABLES IN SCHEMA aidb TO backup WITH GRANT OPTION`)
	whole := db.catalogIn("postgres")

	db.admin("DROP FUNCTION aidb.check_tools")
	assert.Contains(t, db.runs("deputy", 0, "install"), "updated schema aidb")
	assert.ElementsMatch(t, whole, db.catalogIn("postgres"))
	db.checkFurnished("postgres")

	db.admin("CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text RETURN '99.0.0'")
	assert.Contains(t, db.runs("keeper", 1, "install"), "Use a newer mcp-endpoint")
}

func TestInstallSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	db := bootOwned(t)
	db.admin("CREATE ROLE other LOGIN CREATEROLE PASSWORD 'sesame'; GRANT CREATE ON DATABASE postgres TO other")
	assert.Contains(t, db.runs("other", 1, "install"), "Log in as keeper")
	db.admin("ALTER ROLE keeper NOCREATEROLE")
	assert.Contains(t, db.runs("keeper", 1, "install"), "CREATEROLE")
	db.admin("CREATE EXTENSION mcp_endpoint")
	assert.Contains(t, db.runs("keeper", 1, "install"), "ALTER EXTENSION mcp_endpoint UPDATE")
	db.admin("DROP EXTENSION mcp_endpoint; CREATE SCHEMA aidb AUTHORIZATION other")
	assert.Contains(t, db.runs("keeper", 1, "install"), "ALTER SCHEMA aidb RENAME")
	db.admin("DROP SCHEMA aidb")
	assert.Contains(t, db.runs("keeper", 0, "install"), "is not a member of aidb_admins")
}

func TestALookAlikeSchemaIsNeverUsed(t *testing.T) {
	t.Parallel()
	db := bootOwned(t)
	db.runs("keeper", 0, "install")
	db.admin(`SELECT aidb.create_sql_tool('planted', 'd', 'SELECT 1 AS n');
		CREATE ROLE boss LOGIN SUPERUSER PASSWORD 'sesame'; CREATE ROLE heir LOGIN PASSWORD 'sesame'`)
	reader, boss := db.agent("reader"), db.as("boss", "sesame")
	assert.Equal(t, `[{"n":1}]`, reader.ok("planted", nil))

	assert.NotContains(t, boss.toolNames(), "planted")
	assert.Contains(t, boss.fails("planted", nil), "a superuser must not run")
	assert.Contains(t, db.runs("boss", 1, "install"), "a superuser must not run")

	// The schema is now a perfect copy, made by a role that does not own the database.
	db.admin("ALTER DATABASE postgres OWNER TO heir")
	const refusal = "schema aidb belongs to role keeper, which does not own the database"
	assert.NotContains(t, reader.toolNames(), "planted")
	assert.Contains(t, reader.fails("planted", nil), refusal)
	assert.Contains(t, db.runs("heir", 1, "install"), refusal)
	assert.Contains(t, db.runs("heir", 1, "export"), refusal)
}

func TestBindingWithoutTheLibraryAgreesWithPostgres(t *testing.T) {
	t.Parallel()
	db := bootOwned(t)
	db.runs("keeper", 0, "install")
	conn := db.holdOpen(`CREATE SEQUENCE runs; CREATE FUNCTION by_library(text, text[], text[]) RETURNS text
		LANGUAGE c STRICT AS '$libdir/mcp_endpoint', 'mcp_bind_statement'`)
	bind := func(function, statement string) string {
		results, err := conn.Exec(t.Context(), "SELECT "+function+"("+sqltext.QuoteLiteral(statement)+", '{a, param:b}', '{($1), ($2)}')").ReadAll()
		if _, refused := errors.AsType[*pgconn.PgError](err); refused {
			return "refused"
		}
		require.NoError(t, err)
		return string(results[0].Rows[0][0])
	}

	for _, statement := range []string{
		"", " -- nothing", ";SELECT 1; ; -- end", "SELECT 1; SELECT nextval('runs')", "SELECT 1; (SELECT nextval('runs'))", "SELECT nextval('runs')",
		"/* */ COMMIT", "end", "PREPARE TRANSACTION 'a'", "PREPARE transaction AS SELECT 1", "SELECT $1", "SELECT ${c}", "SELECT ${a", "SELECT a${a}",
		"SELECT date'\\', ${a}", "SELECT E'a'\n'\\' -- '; SELECT nextval('runs')", "SELECT E'a'\n'\\''; SELECT nextval('runs') --'",
	} {
		assert.Equal(t, bind("by_library", statement), bind("aidb.bind_statement", statement), statement)
	}

	noise := rapid.SliceOfN(rapid.SampledFrom([]string{"${a}", "${c}", "$1", ";", "--", "/*", "*/", "'", "''", `"`, `\`, "$$", "$", "é", "e", " "}), 0, 3)
	forms := []string{"'%'", "E'%'", `1 AS "x%"`, "$$%$$", "$é$%$é$", "1 /*%*/", "1 /*/*%*/%*/", "1 --%\n", "${a}", "${param:b}-1/2", "x$é", "1%"}
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			var items []string
			for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 1, 3).Draw(t, "forms") {
				items = append(items, strings.ReplaceAll(form, "%", strings.Join(noise.Draw(t, "noise"), "")))
			}
			statement := "SELECT " + strings.Join(items, ", ")
			want := bind("by_library", statement)
			require.Equal(t, want, bind("aidb.bind_statement", statement), statement)
			if want != "refused" {
				accepted++
			}
		}
	})
	assert.Greater(t, accepted, 100)
	assert.Equal(t, "f", db.value("SELECT is_called FROM runs"))
}

func TestInstalledFunctionsNeedNoLibrary(t *testing.T) {
	t.Parallel()
	db := bootOwned(t)
	db.runs("keeper", 0, "install")
	// A function that names one which only the library has would fail at its first call.
	assert.Empty(t, db.admin(`SELECT DISTINCT proname, named[1] FROM pg_proc, regexp_matches(prosrc, 'aidb[.](\w+)[(]', 'g') AS named
		WHERE pronamespace = 'aidb'::regnamespace AND named[1] NOT IN (SELECT proname FROM pg_proc WHERE pronamespace = 'aidb'::regnamespace)`))
}
