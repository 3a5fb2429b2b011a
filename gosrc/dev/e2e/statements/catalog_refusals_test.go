package statements

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestAnUnsafeOrMistakenToolIsNotDefined(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	refusal := func(script string) string {
		_, output := harness.Finish(t, db.Command("psql", "-Xc", script, "postgres"))
		assert.Contains(t, output, "ERROR", script)
		return output
	}
	const define = "SELECT aidb.create_function_tool('mighty()')"
	db.Admin("CREATE FUNCTION mighty() RETURNS int SECURITY DEFINER RETURN 1")
	assert.Regexp(t, `REVOKE EXECUTE ON FUNCTION public.mighty\(\) FROM PUBLIC.* SET search_path`, refusal(define))
	assert.Contains(t, refusal("ALTER FUNCTION mighty SET search_path = pg_catalog;"+define), "every role can run it")
	assert.Contains(t, refusal("REVOKE ALL ON FUNCTION mighty FROM PUBLIC;"+define), "search_path of its caller")
	db.Admin("ALTER FUNCTION mighty SET search_path = pg_catalog; REVOKE ALL ON FUNCTION mighty FROM PUBLIC;" + define)
	db.Admin("GRANT EXECUTE ON FUNCTION mighty TO PUBLIC")
	assert.Contains(t, db.Value("SELECT problem FROM aidb.check_tools()"), "every role can run it")

	const search = "SELECT aidb.create_sql_tool('search', '', $sql$SELECT ${w} LIKE %s$sql$, aidb.tool_params(aidb.tool_param('w', 'text', '')))"
	for _, quoted := range []string{"'%${w}%'", `E'\'${w}'`, "$$${w}$$", `"${w}"`} {
		assert.Contains(t, refusal(fmt.Sprintf(search, quoted)), "placeholder ${w} is inside quotes")
	}
	db.Admin(fmt.Sprintf(search, "'${HOME}' /* ${w} */"))

	maker := db.Agent("maker")
	db.Admin("GRANT CREATE ON SCHEMA materialized TO maker")
	assert.Contains(t, maker.Fails("materialize", args{"name": "t", "sql": "SELECT ${param:w} LIKE '%${param:w}%'", "params": args{"w": "a"}}), "inside quotes")
}
