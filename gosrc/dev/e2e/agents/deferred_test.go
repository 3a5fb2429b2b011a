package agents

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/sqltext"
)

func TestMeasuringLeavesDeferredTriggersInTheirOrder(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin(harness.ReadSource(t, "gosrc/dev/e2e/agents/testdata/invoices.sql"))
	limited, logged := db.AgentWith("limited", "max_rows_changed", "4", "allow_ddl", "off"), db.AgentWith("logged", "log_calls", "writes")
	free, asking := db.Agent("free"), db.AgentWith("asking", "max_rows_changed", "0", "confirm_changes", "on")
	ways := []func(sql string){
		func(sql string) { limited.SQL(sql) },
		func(sql string) { logged.SQL(sql) },
		func(sql string) { free.OK("execute_transaction", harness.Statements(sql)) },
		func(sql string) {
			limited.OK("execute_transaction", harness.Statements("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", sql))
		},
		func(sql string) {
			yes := harness.Answering(asking.AskedState("execute_sql", args{"sql": sql}), "accept")
			assert.Equal(t, `{"rows_affected":1}`, asking.Stateless("execute_sql", args{"sql": sql}, yes).Text())
		},
	}
	for id, write := range ways {
		write(fmt.Sprintf("INSERT INTO invoices VALUES (%d)", id))
		write(fmt.Sprintf("INSERT INTO births VALUES (%d)", id))
	}
	assert.Equal(t, "{120,120,120,120,120}", db.Value("SELECT array_agg(total ORDER BY id) FROM invoices"))
	assert.Equal(t, "5", db.Value("SELECT count(*) FROM children JOIN parents ON id = parent"))

	question := asking.Stateless("execute_sql", args{"sql": "INSERT INTO invoices VALUES (9)"}, nil).Result.InputRequests["confirm"]
	assert.Contains(t, question.Params.Message, "update 1 row of public.invoices, and insert 2 rows into public.invoice_lines and 1 into public.invoices")
	assert.Contains(t, limited.SQLFails("INSERT INTO invoices VALUES (8), (9)"), "allows 4 in all, not 8; nothing was committed")
	assert.Contains(t, limited.SQLFails("INSERT INTO children VALUES (9)"), "23503")
	assert.Equal(t, "5", db.Value("SELECT count(*) FROM invoices"))
}

// deferTo makes an insert into shop.later run these PL/pgSQL statements at the commit.
func (s guardedShop) deferTo(statements string) {
	s.T.Helper()
	s.Admin(`SET ROLE clerk; DROP TABLE IF EXISTS shop.later; CREATE TABLE shop.later ();
		CREATE OR REPLACE FUNCTION shop.later() RETURNS trigger LANGUAGE plpgsql AS ` + sqltext.QuoteLiteral("BEGIN "+statements+"; RETURN NULL; END") + `;
		CREATE CONSTRAINT TRIGGER later AFTER INSERT ON shop.later INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION shop.later()`)
}

var writeLater = args{"sql": "INSERT INTO shop.later DEFAULT VALUES"}

func TestACommitStopsWhatItsTriggersMayNotDo(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20", "allow_ddl", "off")
	for _, c := range [][2]string{
		{"DELETE FROM shop.lines WHERE id <= 20", "allows 20 in all, not 21"},
		{"TRUNCATE shop.lines", "truncate or rewrite shop.lines"},
		{"DROP TABLE shop.lines", "drop shop.lines"},
		{"GRANT SELECT ON shop.orders TO PUBLIC", "allow_ddl is off"},
		{"SET client_encoding = 'LATIN1'; SET search_path = shop; PERFORM raise_all()", "update 100 rows of shop.orders"},
		{"EXECUTE 'CLOSE ALL'; PERFORM shop.raise_all()", "update 100 rows of shop.orders"},
		{"EXECUTE 'DECLARE last CURSOR WITH HOLD FOR SELECT shop.raise_all()'", "declares a cursor WITH HOLD"},
		{"EXECUTE 'DECLARE last CURSOR WITH HOLD FOR SELECT 1'", "declares a cursor WITH HOLD"},
	} {
		shop.deferTo(c[0])
		shop.refuses("execute_sql", writeLater, c[1])
	}

	shop.deferTo("DELETE FROM lines WHERE id <= 19")
	reply := shop.clerk.OK("execute_transaction", harness.Statements("SET LOCAL search_path = shop", "INSERT INTO later DEFAULT VALUES"))
	assert.Contains(t, reply, `{"table":"shop.lines","inserted":0,"updated":0,"deleted":19}`, "a trigger has the caller's search path")
	assert.Contains(t, shop.clerk.OK("dry_run", args{"sql": "INSERT INTO shop.countdown VALUES (5)"}), `"table":"shop.orders","inserted":0,"updated":100`)
}

func TestAnAgentsOwnTriggerCannotEscapeTheMeasuring(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20", "allow_ddl", "on")
	for _, closing := range []string{"EXECUTE 'CLO' || 'SE ALL'", `DO E'BEGIN \x45XECUTE ''CLO'' || ''SE ALL''; END'`} {
		shop.deferTo(closing + "; PERFORM shop.raise_all()")
		shop.refuses("execute_sql", writeLater, "update 100 rows of shop.orders")
	}
	shop.deferTo("PERFORM shop.helper(), shop.raise_all()")
	shop.clerk.SQL("CREATE FUNCTION shop.helper() RETURNS void LANGUAGE sql AS 'CLOSE ALL'")
	shop.refuses("execute_sql", writeLater, "update 100 rows of shop.orders")
}

func TestAYesAlsoBoundsDeferredTriggers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20", "allow_ddl", "off", "confirm_changes", "on")
	for _, more := range []string{"DELETE FROM shop.lines WHERE id <= 51", "UPDATE shop.orders SET total = 1 WHERE id = 1", "CREATE TABLE shop.more ()"} {
		shop.deferTo("DELETE FROM shop.lines WHERE id <= 50")
		yes := harness.Answering(shop.clerk.AskedState("execute_sql", writeLater), "accept")
		shop.deferTo(more)
		before := shop.content()
		assert.Contains(t, shop.clerk.Stateless("execute_sql", writeLater, yes).Text(), "more than the user confirmed", more)
		assert.Equal(t, before, shop.content(), more)
	}

	// A trigger that the call has written must not get to run in a real COMMIT before the yes.
	before := shop.content()
	shop.clerk.AskedState("execute_transaction", harness.Statements(
		`CREATE OR REPLACE FUNCTION shop.later() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN EXECUTE 'CLOSE ' || 'ALL'; RETURN NULL; END$$`,
		"INSERT INTO shop.later DEFAULT VALUES"))
	assert.Equal(t, before, shop.content())
}

func TestACommitThatWasNotMeasuredSaysSo(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t)
	shop.deferTo("EXECUTE 'CLOSE ALL'")
	answer := shop.clerk.Call("execute_transaction", harness.Statements("INSERT INTO shop.later DEFAULT VALUES"))
	assert.Contains(t, answer.Text, `"changes":null,"schema_changed":null,"committed":true`)
	assert.Contains(t, answer.Notices, "could not be measured")
	assert.Equal(t, `[{"count":1}]`, shop.clerk.SQL("SELECT count(*) FROM shop.later"))
}
