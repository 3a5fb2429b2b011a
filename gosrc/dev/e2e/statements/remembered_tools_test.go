package statements

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestAChangedToolRunsOnceAndItsOldFormNever(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.StartWithTable(t)
	db.Admin("CREATE SEQUENCE old; CREATE SEQUENCE new; GRANT ALL ON old, new TO writer")
	define := func(sql, params string) {
		db.Admin(fmt.Sprintf("SELECT aidb.create_sql_tool('count', 'd', $$%s$$, %s, read_only => false, replace => true)", sql, params))
	}
	define("SELECT nextval('old')", "'[]'")
	writer.OK("count", nil)
	assert.Equal(t, `[{"nextval":2}]`, writer.OK("count", nil))

	define("SELECT nextval('new') + ${more} AS n", "aidb.tool_params(aidb.tool_param('more', 'int', 'd'))")
	assert.Equal(t, `[{"n":11}]`, writer.OK("count", args{"more": 10}), "the remembered form does not take this argument")
	define("SELECT nextval('new') - ${more} AS n", "aidb.tool_params(aidb.tool_param('more', 'int', 'd'))")
	assert.Equal(t, `[{"n":-8}]`, writer.OK("count", args{"more": 10}))
	assert.Equal(t, "2 2", db.Value("SELECT old.last_value || ' ' || new.last_value FROM old, new"))
}

func TestARememberedToolNeverReadsALookAlikeCatalog(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.StartWithTable(t)
	db.Admin("SELECT aidb.create_sql_tool('probe', 'd', 'SELECT 1 AS n')")
	writer.OK("probe", nil)
	writer.OK("probe", nil)
	db.Admin(`DROP EXTENSION mcp_endpoint CASCADE; DROP SCHEMA IF EXISTS aidb CASCADE; CREATE SCHEMA aidb;
		CREATE FUNCTION aidb.trap() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE LOG 'the % is sprung', 'trap'; RETURN 'probe'; END$$;
		CREATE VIEW aidb.tool_definitions AS SELECT aidb.trap() AS name, '1'::xid AS xmin;
		GRANT USAGE ON SCHEMA aidb TO PUBLIC; GRANT SELECT ON aidb.tool_definitions TO PUBLIC`)
	require.Contains(t, writer.Fails("probe", nil), "lacks the extension")
	assert.NotContains(t, db.Log(), "the trap is sprung")
}
