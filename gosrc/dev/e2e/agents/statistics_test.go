package agents

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestStatisticsCountRealRolesAndTools(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "log_calls", "none")
	createTools(db, "own")
	first, second := db.Agent("first"), db.AgentWith("sécond", "calls_per_minute", "1")
	assert.Empty(t, db.Admin("TABLE aidb.stat_calls"))

	first.SQL("VALUES (1), (2)")
	first.SQL("SELECT 1 AS x FROM pg_sleep(0.05)")
	first.SQLFails("SELECT 1/0")
	first.Fails("made_up", nil)
	first.List()
	db.As("first", "wrong").SQLFails("SELECT 1")
	db.As("nobody", "wrong").SQLFails("SELECT 1")
	second.OK("own", nil)
	second.Fails("own", nil)
	second.Fails("own", nil)

	db.Await("SELECT sum(calls) >= 6 FROM aidb.stat_calls")
	assert.Equal(t, [][]string{{"first", "postgres", "execute_sql", "3", "1", "3", "38"}, {"sécond", "postgres", "own", "3", "2", "1", "15"}},
		db.Admin("SELECT role, database, tool, calls, errors, rows, bytes FROM aidb.stat_calls ORDER BY role"))
	assert.Equal(t, "t", db.Value("SELECT max_ms >= 50 AND total_ms > max_ms AND last_call <= now() FROM aidb.stat_calls WHERE role = 'first'"))

	assert.Equal(t, `[{"role":"first"}]`, first.SQL("SELECT role FROM aidb.stat_calls UNION SELECT role FROM aidb_private.read_stat_calls()"))
	db.Admin("CREATE ROLE outsider")
	for role, rows := range map[string]string{"aidb_admins": "2", "pg_monitor": "2", "first": "1", "aidb_users": "0"} {
		assert.Equal(t, rows, db.Value("SET ROLE "+role+"; SELECT count(*) FROM aidb.stat_calls"), role)
	}
	assert.Contains(t, adminFails(db, "SET ROLE outsider; TABLE aidb.stat_calls"), "permission denied")
}

func TestStatisticsShowNamesInEveryEncoding(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "database", "postgres, latin1, euc_jp, sql_ascii")
	zoe := db.Agent("zoë")
	for _, caller := range []*harness.Agent{db.Agent(`a\101`), zoe, db.Agent("日本")} {
		caller.SQL("SELECT 1")
	}
	db.Await("SELECT count(*) = 3 FROM aidb.stat_calls")

	for encoding, japan := range map[string]string{"latin1": `\346\227\245\346\234\254`, "euc_jp": "日本", "sql_ascii": "日本"} {
		db.Admin(fmt.Sprintf("CREATE DATABASE %s TEMPLATE template0 ENCODING '%[1]s' LOCALE 'C'", encoding))
		db.AdminIn(encoding, "CREATE EXTENSION mcp_endpoint")
		assert.ElementsMatch(t, [][]string{{`a\101`}, {"zoë"}, {japan}}, db.AdminIn(encoding, "SELECT DISTINCT role FROM aidb.stat_calls"), encoding)
		assert.Equal(t, `[{"role":"zoë"}]`, zoe.At(db.URL()+"/"+encoding).SQL("SELECT DISTINCT role FROM aidb.stat_calls"), encoding)
	}
	assert.Equal(t, `[{"n":1}]`, db.As(`a\101`, "sesame").SQL("SELECT count(*) AS n FROM aidb.stat_calls"))
}

func TestAStandbyHasPolicyAndItsOwnStatistics(t *testing.T) {
	t.Parallel()
	primary := harness.Start(t)
	primary.AgentWith("reader", "tools", "query").OK("cancel_query", args{"query_id": "q"})
	primary.Await("EXISTS (TABLE aidb.stat_calls)")
	started, err := primary.NewStandby()
	require.NoError(t, err)
	standby := harness.Adopt(t, started)
	require.NoError(t, standby.WaitServing())

	assert.Contains(t, standby.As("reader", "sesame").SQLFails("SELECT 1"), "not available to role")
	standby.Await("EXISTS (TABLE aidb.stat_calls)")
	assert.Equal(t, [][]string{{"execute_sql", "1", "1"}}, standby.Admin("SELECT tool, calls, errors FROM aidb.stat_calls"))
}
