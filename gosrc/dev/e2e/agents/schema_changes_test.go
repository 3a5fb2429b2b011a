package agents

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/transport"
)

const addColumn = "ALTER TABLE shop.orders ADD note text"

// idleAfter leaves a transaction of clerk's open, and returns how an error must name it.
func (s guardedShop) idleAfter(sql string) (pattern string, end func()) {
	s.T.Helper()
	conn, err := pgconn.Connect(s.T.Context(), s.DSN()+" user=clerk password=sesame")
	require.NoError(s.T, err)
	require.NoError(s.T, conn.Exec(s.T.Context(), "BEGIN; "+sql).Close())
	return fmt.Sprintf(`(?s)pid %d \(role clerk, idle in transaction, transaction open for \d+ s\)`, conn.PID()), func() {
		require.NoError(s.T, conn.Exec(s.T.Context(), "ROLLBACK").Close())
		require.NoError(s.T, conn.Close(s.T.Context()))
	}
}

func (s guardedShop) awaitLockWaits(count int) {
	s.T.Helper()
	s.Await(fmt.Sprintf("SELECT count(*) = %d FROM pg_locks WHERE NOT granted", count))
}

func TestASchemaChangeGivesUpAndNamesItsBlocker(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t)
	shop.clerk.OK("materialize", args{"name": "m", "sql": "TABLE shop.lines"})
	shop.clerk.SQL("CREATE MATERIALIZED VIEW shop.totals AS SELECT 1")
	blocker, end := shop.idleAfter("SELECT FROM shop.orders, materialized.m, shop.totals")
	defer end()

	calls := map[string]<-chan harness.Result{}
	for _, c := range []struct {
		tool      string
		arguments args
	}{
		{"execute_sql", args{"sql": addColumn}},
		{"execute_sql", args{"sql": "DO $$BEGIN COMMIT; EXECUTE 'TRUNCATE shop.' || 'orders CASCADE'; END$$"}},
		{"dry_run", args{"sql": addColumn}},
		{"execute_transaction", harness.Statements("SET LOCAL lock_timeout = 0", addColumn)},
		{"materialize", args{"name": "m", "sql": "SELECT 1 AS n"}},
		{"refresh_table", args{"table": "shop.totals"}},
	} {
		calls[fmt.Sprint(c)] = shop.clerk.Begin(t.Context(), c.tool, c.arguments)
	}
	for name, call := range calls {
		text := (<-call).Text
		assert.Regexp(t, "lock timeout(?s).*"+blocker+".*gives up after 2s .*ddl_lock_timeout", text, name)
		assert.NotContains(t, text, "LIMIT", name)
	}
}

func TestWhichStatementsGetTheLockTimeout(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin("CREATE TABLE seen (setting text); GRANT ALL ON seen TO PUBLIC; GRANT CREATE ON SCHEMA materialized TO PUBLIC")
	const record = "INSERT INTO seen VALUES (current_setting('lock_timeout'))"
	for i, c := range []struct{ policy, own, ddl, dml string }{
		{"3s", "0", "3s", "0"}, {"3s", "1min", "3s", "1min"}, {"3s", "2500ms", "2500ms", "2500ms"}, {"0", "0", "0", "0"},
	} {
		agent := db.AgentWith(fmt.Sprint("agent", i), "ddl_lock_timeout", c.policy)
		db.Admin(fmt.Sprintf("TRUNCATE seen; ALTER ROLE %s SET lock_timeout = '%s'", agent.Role, c.own))
		agent.SQL("VACUUM seen")
		agent.SQL("DO $$BEGIN COMMIT; " + record + "; END$$")
		agent.SQL(record)
		agent.OK("materialize", args{"name": agent.Role, "sql": "SELECT current_setting('lock_timeout')"})
		assert.Equal(t, [][]string{{c.ddl}, {c.dml}, {c.ddl}}, db.Admin("TABLE seen UNION ALL TABLE materialized."+agent.Role), c)
	}
}

func TestAnyLockWaitNamesItsBlocker(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	shop := startGuarded(t)
	timed, hasty := shop.AgentWith("timed", "call_timeout", "3s"), shop.Agent("hasty")
	shop.Admin("GRANT USAGE ON SCHEMA shop TO PUBLIC; GRANT ALL ON ALL TABLES IN SCHEMA shop TO PUBLIC; ALTER ROLE hasty SET lock_timeout = '10ms'")
	blocker, end := shop.idleAfter(harness.RaiseAll + "; LOCK shop.stock")
	defer end()
	withoutState := blocker[:strings.Index(blocker, ",")] + `\)`

	assert.Regexp(t, "lock timeout(?s).*"+withoutState, hasty.SQLFails(harness.RaiseAll))
	assert.Regexp(t, "lock timeout(?s).*"+withoutState, hasty.Fails("query", args{"sql": "TABLE shop.stock"}))
	assert.Regexp(t, "could not obtain lock(?s).*"+blocker, shop.clerk.SQLFails("SELECT FROM shop.orders FOR UPDATE NOWAIT"))
	text := timed.SQLFails(harness.RaiseAll)
	assert.Regexp(t, "call_timeout(?s).*waited for a lock behind "+withoutState, text)
	assert.NotContains(t, text, "LIMIT")
}

func TestPlainDDLIsRefusedBeforeItAsksForALock(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "allow_ddl", "off")
	_, end := shop.idleAfter("TABLE shop.orders") // A statement that ran would end in a lock timeout.
	defer end()
	const rewrite = "/* wider */ alter TABLE shop.orders ALTER total TYPE bigint"
	for _, sql := range []string{rewrite, "TRUNCATE shop.orders CASCADE", "CLUSTER shop.orders USING orders_pkey", "CREATE INDEX CONCURRENTLY ON shop.orders (total)"} {
		shop.refuses("execute_sql", args{"sql": sql}, "allow_ddl is off; nothing was committed")
	}
	shop.refuses("execute_transaction", harness.Statements("DELETE FROM shop.stock", rewrite), "statement 2: ", "allow_ddl is off")
	assert.Contains(t, shop.clerk.Call("dry_run", args{"sql": "CREATE TABLE shop.more ()"}).Notices, "allow_ddl is off")
}

func TestALimitOnRowsAllowsUpkeepThatBlocksNobody(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "0", "log_calls", "writes", "ddl_lock_timeout", "200ms")
	_, end := shop.idleAfter(harness.RaiseAll)
	build := shop.clerk.Begin(t.Context(), "execute_sql", args{"sql": "CREATE INDEX CONCURRENTLY by_total ON shop.orders (total)"})
	shop.Await("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND waitstart < clock_timestamp() - interval '400 ms'")
	end()
	require.Equal(t, harness.Result{Text: `{"rows_affected":0}`}, <-build)

	for _, sql := range []string{
		"REINDEX INDEX CONCURRENTLY shop.by_total", "REINDEX (CONCURRENTLY) TABLE shop.orders", "DROP INDEX CONCURRENTLY shop.by_total",
		"VACUUM shop.orders", "VACUUM (ANALYZE, SKIP_LOCKED) shop.orders",
	} {
		shop.clerk.SQL(sql)
	}
	for _, sql := range []string{"VACUUM FULL shop.orders", "VACUUM (ANALYZE, FULL) shop.orders", `VACUUM ("full") shop.orders`} {
		shop.refuses("execute_sql", args{"sql": sql}, "each call runs in a transaction block")
	}
}

func TestADryRunSaysWhatItWouldLockAndBreak(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	shop := startGuarded(t)
	shop.Admin(`GRANT USAGE ON SCHEMA shop TO PUBLIC; GRANT SELECT ON ALL TABLES IN SCHEMA shop TO PUBLIC;
		SELECT aidb.create_semantic_model('{"name": "orders", "source": "shop.orders", "measures": [{"name": "revenue", "agg": "sum", "expr": "total"}]}');
		SELECT aidb.create_semantic_model('{"name": "lines", "source": "shop.lines", "measures": [{"name": "count", "agg": "count"}],
			"relationships": [{"name": "order", "kind": "many_to_one", "target": "orders", "on": "this.order_id = orders.id"}]}');
		SELECT aidb.create_sql_tool('optional', 'Counts.', 'SELECT count(*) FROM shop.stock WHERE ${n} IS NULL OR n = ${n}',
			aidb.tool_params(aidb.tool_param('n', 'int4', 'A number')))`)
	for _, c := range []struct{ sql, locks, breaks string }{
		{addColumn, `[{"table":"shop.orders","mode":"AccessExclusiveLock"}]`, `[]`},
		{"CREATE INDEX ON shop.orders (total)", `[{"table":"shop.orders","mode":"ShareLock"}]`, `[]`},
		{"CREATE TABLE shop.more (id int REFERENCES shop.orders)", `[{"table":"shop.orders","mode":"ShareRowExclusiveLock"}]`, `[]`},
		{"ALTER TABLE shop.orders SET (fillfactor = 90)", `[]`, `[]`},
		{"ALTER TABLE shop.orders RENAME total TO amount", `[{"table":"shop.orders","mode":"AccessExclusiveLock"}]`,
			`[{"tool":"raise_up_to","problem":"column \"total\" does not exist"},{"model":"orders","problem":"column \"total\" does not exist"}]`},
		{"ALTER TABLE shop.lines RENAME order_id TO parent", `[{"table":"shop.lines","mode":"AccessExclusiveLock"}]`,
			`[{"model":"lines","problem":"column this.order_id does not exist"}]`},
		{"ALTER TABLE shop.stock DROP n",
			`[{"table":"shop.stock","mode":"AccessExclusiveLock"},{"table":"shop.stock_1","mode":"AccessExclusiveLock"},{"table":"shop.stock_2","mode":"AccessExclusiveLock"}]`,
			`[{"tool":"optional","problem":"column \"n\" does not exist"}]`},
	} {
		reply := shop.clerk.OK("dry_run", args{"sql": c.sql})
		assert.JSONEq(t, c.locks, harness.ReplyMember(t, reply, "locks"), c.sql)
		assert.JSONEq(t, c.breaks, harness.ReplyMember(t, reply, "breaks"), c.sql)
	}
	assert.NotContains(t, shop.clerk.OK("dry_run", harness.RaiseAllArgs), "locks")
}

func TestHealthNamesOnlyTheRootOfAChainOfWaits(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	shop := startGuarded(t, "ddl_lock_timeout", "0")
	shop.Admin("ALTER ROLE clerk SET deadlock_timeout = '1ms'")
	root := shop.HoldOpen("BEGIN; TABLE shop.orders").PID()
	shop.Admin("GRANT pg_read_all_stats TO clerk")
	change := shop.clerk.Begin(t.Context(), "execute_sql", args{"sql": addColumn})
	shop.awaitLockWaits(1)
	read := shop.clerk.Begin(t.Context(), "query", args{"sql": "TABLE shop.orders"})
	shop.awaitLockWaits(2)

	report := shop.clerk.OK("database_health", nil)
	assert.Contains(t, report, fmt.Sprintf("It and 1 more are in the end blocked by pid %d (role postgres, idle in transaction, query: BEGIN; TABLE shop.orders)", root))
	remedy := fmt.Sprintf("SELECT pg_terminate_backend(%d)", root)
	assert.Equal(t, 1, strings.Count(report, "pg_terminate_backend"), report)
	require.Contains(t, report, remedy)
	shop.Admin(remedy)
	assert.False(t, (<-change).IsError || (<-read).IsError)
}

func TestALongCallReportsProgress(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t)
	server, err := pg.LocalServer(db.SocketDir, "", db.Port)
	require.NoError(t, err)
	chatty := engine.New(func(string) {})
	require.Equal(t, 10*time.Second, chatty.ProgressEvery)
	chatty.ProgressEvery = 10 * time.Millisecond
	chatty.Configure(engine.Settings{Calls: settings.Defaults[settings.Calls](), Server: server})
	handler := transport.NewHTTP(chatty, func() bool { return true })
	handler.Configure(transport.Site{Databases: []string{"postgres"}})
	site := httptest.NewServer(handler)
	defer site.Close()

	call := args{"name": "execute_sql", "arguments": args{"sql": "SELECT pg_sleep(0.5)"}}
	assert.Len(t, writer.At(site.URL+"/mcp").Post(harness.Message("tools/call", call)).Events(), 1, "it has asked for none")
	call["_meta"] = args{"progressToken": "p"}
	events := writer.At(site.URL + "/mcp").Post(harness.Message("tools/call", call)).Events()
	require.Greater(t, len(events), 2)
	for i, event := range events[:len(events)-1] {
		assert.Regexp(t, fmt.Sprintf(`notifications/progress.*"progress":%d\b.*"progressToken":"p"`, i+1), event)
	}
	assert.Contains(t, events[len(events)-1], "pg_sleep")
}
