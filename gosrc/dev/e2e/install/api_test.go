package install

import (
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestSchemaAidbHoldsTheDocumentedAPI(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	functions, err := strconv.Atoi(db.Value("SELECT count(*) FROM pg_proc WHERE pronamespace = 'aidb'::regnamespace"))
	require.NoError(t, err)
	assert.LessOrEqual(t, functions, 40, "a helper belongs in aidb_private")

	var names []string
	for _, row := range db.Admin(`SELECT proname FROM pg_proc WHERE pronamespace = 'aidb'::regnamespace
		UNION SELECT relname FROM pg_class WHERE relnamespace = 'aidb'::regnamespace`) {
		names = append(names, row[0])
	}
	pages, err := fs.Glob(os.DirFS(harness.Installation.SourceDir), "docs/*.md")
	require.NoError(t, err)
	mentions := 0
	for _, page := range append(pages, "README.md") {
		for _, mention := range regexp.MustCompile(`\baidb\.(\w+)`).FindAllStringSubmatch(harness.ReadSource(t, page), -1) {
			assert.Contains(t, names, mention[1], page)
			mentions++
		}
	}
	assert.Greater(t, mentions, 50)
}

func TestDefaultPrivilegesGiveNoRightsOnANewInstallation(t *testing.T) {
	t.Parallel()
	for _, installer := range []string{"postgres", "keeper"} {
		db := harness.BootOwned(t)
		db.Admin(`CREATE ROLE app; SET ROLE ` + installer + `; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app;
			ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO app; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app`)
		if installer == "keeper" {
			db.Runs("keeper", 0, "install")
		} else {
			db.Admin("CREATE EXTENSION mcp_endpoint")
		}
		assert.Empty(t, db.Admin(`SELECT pg_describe_object(classid, objid, objsubid) FROM pg_shdepend
			WHERE refobjid = 'app'::regrole AND classid <> 'pg_default_acl'::regclass`), installer)
	}
}

func TestARoleThatMayWriteAllDataChangesNoDefinition(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin(`CREATE ROLE app IN ROLE pg_read_all_data, pg_write_all_data; CREATE ROLE author IN ROLE aidb_admins;
		SET ROLE author; SELECT aidb.create_sql_tool('total', '', 'SELECT 1')`)
	const rewrite = "UPDATE aidb.tool_definitions SET statement = 'SELECT 2'"
	for _, statement := range []string{
		rewrite, "UPDATE aidb.model_definitions SET members = members", "DELETE FROM aidb.metric_definitions", "DELETE FROM aidb.note_definitions",
	} {
		_, err := db.Exec("postgres", "SET ROLE app;"+statement)
		assert.ErrorContains(t, err, "permission denied for table", statement)
	}
	db.Admin("GRANT UPDATE ON aidb.tool_definitions TO app; SET ROLE app;" + rewrite)
}
