package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStatisticsCountRealRolesAndTools(t *testing.T) {
	t.Parallel()
	db := start(t, "log_calls", "none")
	db.createTools("own")
	first, second := db.agent("first"), db.agentWith("sécond", "calls_per_minute", "1")
	assert.Empty(t, db.admin("TABLE aidb.stat_calls"))

	first.sql("VALUES (1), (2)")
	first.sql("SELECT 1 AS x FROM pg_sleep(0.05)")
	first.sqlFails("SELECT 1/0")
	first.fails("made_up", nil)
	first.list()
	db.as("first", "wrong").sqlFails("SELECT 1")
	db.as("nobody", "wrong").sqlFails("SELECT 1")
	second.ok("own", nil)
	second.fails("own", nil)
	second.fails("own", nil)

	db.await("SELECT sum(calls) >= 6 FROM aidb.stat_calls")
	assert.Equal(t, [][]string{{"first", "postgres", "execute_sql", "3", "1", "3", "38"}, {"sécond", "postgres", "own", "3", "2", "1", "15"}},
		db.admin("SELECT role, database, tool, calls, errors, rows, bytes FROM aidb.stat_calls ORDER BY role"))
	assert.Equal(t, "t", db.value("SELECT max_ms >= 50 AND total_ms > max_ms AND last_call <= now() FROM aidb.stat_calls WHERE role = 'first'"))

	assert.Equal(t, `[{"role":"first"}]`, first.sql("SELECT role FROM aidb.stat_calls UNION SELECT role FROM aidb.read_stat_calls()"))
	db.admin("CREATE ROLE outsider")
	for role, rows := range map[string]string{"aidb_admins": "2", "pg_monitor": "2", "first": "1", "aidb_users": "0"} {
		assert.Equal(t, rows, db.value("SET ROLE "+role+"; SELECT count(*) FROM aidb.stat_calls"), role)
	}
	assert.Contains(t, db.adminFails("SET ROLE outsider; TABLE aidb.stat_calls"), "permission denied")
}

func TestAStandbyHasPolicyAndItsOwnStatistics(t *testing.T) {
	t.Parallel()
	primary := start(t)
	primary.agentWith("reader", "tools", "query").ok("cancel_query", args{"query_id": "q"})
	primary.await("EXISTS (TABLE aidb.stat_calls)")
	started, err := primary.NewStandby()
	require.NoError(t, err)
	standby := adopt(t, started)
	require.NoError(t, standby.WaitServing())

	assert.Contains(t, standby.as("reader", "sesame").sqlFails("SELECT 1"), "not available to role")
	standby.await("EXISTS (TABLE aidb.stat_calls)")
	assert.Equal(t, [][]string{{"execute_sql", "1", "1"}}, standby.admin("SELECT tool, calls, errors FROM aidb.stat_calls"))
}
