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

func TestAnArgumentNeverLosesItsTimeZone(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	caller := db.Agent("caller")
	db.Admin(`CREATE DOMAIN moment AS timestamp; CREATE DOMAIN instant AS timestamptz; CREATE FUNCTION echo(v timestamp) RETURNS text STABLE RETURN v::text;
		SELECT aidb.create_function_tool('echo(timestamp)');
		SELECT aidb.create_sql_tool(replace(type, '[]', 's'), '', 'SELECT ${v}::text', aidb.tool_params(aidb.tool_param('v', type, '')))
		FROM unnest('{timestamp, timestamp[], time, tsrange, moment, instant, timestamptz, text}'::text[]) AS type`)

	for _, clock := range []string{"23:00:00-08:00", "23:00Z", "23:00:00.5 +1", "11:00 PM PST", "23:00 America/Lima"} {
		zoned := "2025-03-01 " + clock
		for tool, value := range map[string]any{
			"timestamp": zoned, "echo": zoned, "moment": zoned, "time": zoned, "timestamps": []string{"2025-03-01", zoned}, "tsrange": "[" + zoned + ",)",
		} {
			assert.Contains(t, caller.Fails(tool, args{"v": value}), "has a time zone or offset", "%s %v", tool, value)
		}
		for _, tool := range []string{"instant", "timestamptz", "text"} {
			caller.OK(tool, args{"v": zoned})
		}
	}
	db.Admin(`CREATE TYPE visit AS (at timestamp, until timestamptz, note text); CREATE TYPE trip AS (visits visit[]);
		SELECT aidb.create_sql_tool('trip', '', 'SELECT ${v}::text', aidb.tool_params(aidb.tool_param('v', 'trip', '')))`)
	const zoned = "2025-03-01T23:00:00-08:00"
	caller.OK("trip", args{"v": args{"visits": []args{{"at": "2025-03-01T23:00:00", "until": zoned, "note": zoned}}}})
	assert.Contains(t, caller.Fails("trip", args{"v": args{"visits": []args{{}, {"at": zoned}}}}), "'at' has a time zone or offset")
	assert.Contains(t, caller.Fails("timestamp", args{"v": "20250301T230000-0800"}), "has a time zone or offset")
	for _, plain := range []any{"2025-03-01T23:00:00.5", "2025-03-01", "2025-03-01 11:00 pm", "0044-03-15 11:00 AM BC", "infinity", nil} {
		caller.OK("timestamp", args{"v": plain})
		caller.OK("moment", args{"v": plain})
	}
}
