package install

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/version"
)

func TestInstallAsTheOwnerThenDump(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	assert.Equal(t, `installed schema aidb `+version.Number+" in database \"postgres\"\n", db.Runs("keeper", 0, "install"))
	furnishAs(db, "keeper")
	assert.NotContains(t, db.As("owner", "sesame").OK("list_tables", nil), "aidb")

	db.Admin("GRANT owner TO keeper")
	db.Admin("CREATE DATABASE restored OWNER keeper")
	harness.MustRun(t, db.Command("pg_dump", "--role", "keeper", "-f", "dump.sql", "postgres"))
	harness.MustRun(t, db.Command("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "dump.sql", "restored"))
	assert.ElementsMatch(t, catalogIn(db, "postgres"), catalogIn(db, "restored"))
	assert.Equal(t, db.Runs("keeper", 0, "export"), db.Runs("keeper", 0, "export", "--dsn", "dbname=restored"))
	checkFurnished(db, "restored")
	checkFurnished(db, "postgres")

	// Postgres lets only a superuser give a table away before its schema's grants are restored.
	db.Admin("DROP DATABASE restored WITH (FORCE)")
	db.Admin("CREATE DATABASE restored OWNER keeper")
	_, output := harness.Finish(t, db.Command("psql", "-Xq", "-c", "SET ROLE keeper", "-f", "dump.sql", "restored"))
	assert.Equal(t, 1, strings.Count(output, "ERROR"), output)
	db.AdminIn("restored", "SET ROLE keeper; ALTER TABLE materialized.kept OWNER TO owner")
	checkFurnished(db, "restored")
}

func TestInstallAgainUpdates(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	furnishAs(db, "keeper")
	db.Admin(`GRANT SELECT ON aidb.tools TO PUBLIC; REVOKE EXECUTE ON FUNCTION aidb.delete_tool FROM aidb_admins;
		CREATE ROLE deputy LOGIN PASSWORD 'sesame' IN ROLE keeper;
		CREATE ROLE backup; GRANT SELECT ON ALL TABLES IN SCHEMA aidb TO backup WITH GRANT OPTION`)
	whole := catalogIn(db, "postgres")

	db.Admin("DROP FUNCTION aidb.check_tools")
	assert.Contains(t, db.Runs("deputy", 0, "install"), "updated schema aidb")
	assert.ElementsMatch(t, whole, catalogIn(db, "postgres"))
	checkFurnished(db, "postgres")

	db.Admin("CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text RETURN '99.0.0'")
	assert.Contains(t, db.Runs("keeper", 1, "install"), "Use a newer mcp-endpoint")
}

func TestInstallSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Admin("CREATE ROLE other LOGIN CREATEROLE PASSWORD 'sesame'; GRANT CREATE ON DATABASE postgres TO other")
	assert.Contains(t, db.Runs("other", 1, "install"), "Log in as keeper")
	db.Admin("ALTER ROLE keeper NOCREATEROLE")
	assert.Contains(t, db.Runs("keeper", 1, "install"), "CREATEROLE")
	db.Admin("CREATE EXTENSION mcp_endpoint")
	assert.Contains(t, db.Runs("keeper", 1, "install"), "ALTER EXTENSION mcp_endpoint UPDATE")
	db.Admin("DROP EXTENSION mcp_endpoint; CREATE SCHEMA aidb AUTHORIZATION other")
	assert.Contains(t, db.Runs("keeper", 1, "install"), "ALTER SCHEMA aidb RENAME")
	db.Admin("DROP SCHEMA aidb")
	assert.Contains(t, db.Runs("keeper", 0, "install"), "is not a member of aidb_admins")
}

func TestALookAlikeSchemaIsNeverUsed(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	db.Admin(`SELECT aidb.create_sql_tool('planted', 'd', 'SELECT 1 AS n');
		CREATE ROLE boss LOGIN SUPERUSER PASSWORD 'sesame'; CREATE ROLE heir LOGIN PASSWORD 'sesame'`)
	reader, boss := db.Agent("reader"), db.As("boss", "sesame")
	assert.Equal(t, `[{"n":1}]`, reader.OK("planted", nil))

	assert.NotContains(t, boss.ToolNames(), "planted")
	assert.Contains(t, boss.Fails("planted", nil), "a superuser must not run")
	assert.Contains(t, db.Runs("boss", 1, "install"), "a superuser must not run")

	db.Admin("ALTER SCHEMA aidb_private OWNER TO heir")
	assert.NotContains(t, reader.ToolNames(), "planted")
	assert.Contains(t, reader.Fails("planted", nil), "schema aidb_private belongs to role heir, which does not own the database")
	db.Admin("ALTER SCHEMA aidb_private OWNER TO keeper")

	// The schema is now a perfect copy, made by a role that does not own the database.
	db.Admin("ALTER DATABASE postgres OWNER TO heir")
	const refusal = "schema aidb belongs to role keeper, which does not own the database"
	assert.NotContains(t, reader.ToolNames(), "planted")
	assert.Contains(t, reader.Fails("planted", nil), refusal)
	assert.Contains(t, db.Runs("heir", 1, "install"), refusal)
	assert.Contains(t, db.Runs("heir", 1, "export"), refusal)
}

func TestBindingWithoutTheLibraryAgreesWithPostgres(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	conn := db.HoldOpen(`CREATE SEQUENCE runs; CREATE FUNCTION by_library(text, text[], text[]) RETURNS text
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
		assert.Equal(t, bind("by_library", statement), bind("aidb_private.bind_statement", statement), statement)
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
			require.Equal(t, want, bind("aidb_private.bind_statement", statement), statement)
			if want != "refused" {
				accepted++
			}
		}
	})
	assert.Greater(t, accepted, 100)
	assert.Equal(t, "f", db.Value("SELECT is_called FROM runs"))
}

func TestInstalledFunctionsNeedNoLibrary(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	// A function that names one which only the library has would fail at its first call.
	assert.Empty(t, db.Admin(`WITH ours AS (SELECT * FROM pg_proc WHERE pronamespace = ANY ('{aidb, aidb_private}'::regnamespace[]))
		SELECT DISTINCT proname, named[1] FROM ours, regexp_matches(prosrc, '(aidb\w*[.]\w+)[(]', 'g') AS named
		WHERE named[1] NOT IN (SELECT pronamespace::regnamespace || '.' || proname FROM ours)`))
}
