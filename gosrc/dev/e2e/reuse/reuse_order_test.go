package reuse

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// Whatever two calls came before it on its connection, a call answers and writes as it does on a new login.
func TestNoOrderOfCallsChangesWhatTheyDo(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reuse_connections", "off")
	writer := db.Agent("writer")
	db.Admin(`ALTER SYSTEM SET log_min_messages = fatal`)
	db.Admin(`CREATE TABLE written (n int); GRANT ALL ON written TO writer;
		CREATE FUNCTION run(statements text) RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE statements; END$$;
		SELECT aidb.create_sql_tool('run', 'd', 'SELECT run(${statements})', aidb.tool_params(aidb.tool_param('statements', 'text', 'd')));
		SELECT aidb.create_sql_tool('write', 'd', 'INSERT INTO written VALUES (1)', read_only => false)`)
	const insert = "WITH added AS (INSERT INTO written VALUES (1) RETURNING n) TABLE added"
	calls := []struct {
		tool   string
		given  args
		writes int
	}{
		{"execute_sql", args{"sql": insert}, 1},
		{"execute_transaction", args{"statements": []args{{"sql": insert}, {"sql": insert}}}, 2},
		{"execute_transaction", args{"statements": []args{{"sql": insert}, {"sql": "SELECT 1/0"}}}, 0},
		{"query", args{"sql": insert}, 0},
		{"query", args{"sql": "SELECT count(*) FROM pg_prepared_statements WHERE from_sql"}, 0},
		{"write", nil, 1},
		{"run", args{"statements": "SELECT 1"}, 0},
		{"run", args{"statements": insert}, 0},
		{"run", args{"statements": "PREPARE p AS " + insert}, 0},
	}
	var onNewLogin []harness.Result
	for _, call := range calls {
		onNewLogin = append(onNewLogin, writer.Call(call.tool, call.given))
	}

	db.Set("reuse_connections", "on")
	observer, written, kinds := db.HoldOpen("TRUNCATE written"), 0, len(calls)
	tryOrder := func(n int) {
		order := []int{n / kinds / kinds, n / kinds % kinds, n % kinds}
		for _, i := range order {
			require.Equal(t, onNewLogin[i], writer.Call(calls[i].tool, calls[i].given), "call %d of %v", i, order)
			written += calls[i].writes
		}
		count := observer.ExecParams(t.Context(), "SELECT count(*) FROM written", nil, nil, nil, nil).Read()
		require.NoError(t, count.Err)
		require.Equal(t, strconv.Itoa(written), string(count.Rows[0][0]), order)
	}
	writer.OnOneConnection(func() { tryOrder(0) })
	for n := range kinds * kinds * kinds {
		tryOrder(n)
	}
}
