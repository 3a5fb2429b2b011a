package agents

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestNoNameGetsATransactionPrepared(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"max_prepared_transactions": "5"}})
	writer := db.AgentWith("writer", "max_rows_changed", "1000")
	db.Admin("CREATE TABLE t AS SELECT generate_series(1, 4000); GRANT ALL ON t TO writer")
	for _, name := range []string{"$$(b)$$", "$as$ AS $as$", "'b'", "E'(b)'", "U&'(b)'", "/* ( */ $$b$$"} {
		prepare := "PREPARE TRANSACTION " + name
		assert.Contains(t, writer.Fails("execute_transaction", harness.Statements(prepare, "DO $$BEGIN DELETE FROM t; COMMIT; END$$")), "transaction control")
		for _, tool := range []string{"query", "execute_sql", "dry_run"} {
			assert.Contains(t, writer.Fails(tool, args{"sql": prepare}), "transactions cannot span calls", tool)
		}
	}
	assert.Equal(t, [][]string{{"4000", "0"}}, db.Admin("SELECT count(*), (SELECT count(*) FROM pg_prepared_xacts) FROM t"))
	writer.SQL("PREPARE transaction (int) AS SELECT $1")
}

// The test stands in for Citus with its catalog, and with a trigger that keeps the rows from being counted here.
func TestRowsOfADistributedTableAreUncounted(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	shop.Admin(`SET allow_system_table_mods = on;
		CREATE TABLE pg_catalog.pg_dist_partition AS SELECT 'shop.orders'::regclass AS logicalrelid; GRANT SELECT ON pg_dist_partition TO PUBLIC;
		CREATE FUNCTION elsewhere() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER elsewhere BEFORE UPDATE ON shop.orders FOR EACH ROW EXECUTE FUNCTION elsewhere()`)
	for _, sql := range []string{harness.RaiseAll, "INSERT INTO shop.late_events VALUES (1)"} {
		shop.refuses("execute_sql", args{"sql": sql}, "any number of rows of distributed table shop.orders", "cannot be counted")
	}
	assert.Contains(t, shop.clerk.OK("dry_run", harness.RaiseAllArgs), `"uncounted":"distributed"`)
	shop.clerk.SQL("INSERT INTO shop.stock SELECT 1, count(*) FROM shop.orders")
}

func TestBehindPgBouncerACallHasItsRolesOwnSettings(t *testing.T) {
	t.Parallel()
	db, writer := harness.BootPlain(t, sandbox.Options{})
	db.Admin(`CREATE SCHEMA other AUTHORIZATION writer; CREATE TABLE other.t AS SELECT 2 AS n; GRANT SELECT ON other.t TO writer;
		CREATE ROLE lesser ROLE writer; ALTER ROLE writer SET work_mem = '5MB'; ALTER ROLE writer SET client_encoding = 'LATIN1'`)
	dsn := db.Pooler("", "default_pool_size = 1\npool_mode = transaction")
	db.Serve(dsn + " timezone=Asia/Tokyo")
	const settings = `SELECT concat_ws(' ', n, current_user, current_setting('work_mem'), nullif(current_setting('app.tenant', true), ''),
		current_setting('TimeZone'), current_setting('application_name'), length('é')) AS all FROM t`
	for _, left := range []string{
		"SET search_path = other", "SET ROLE lesser", "SET work_mem = '77MB'", "SET app.tenant = 'other'", "CREATE TEMP TABLE t AS SELECT 3 AS n",
	} {
		for _, tool := range []string{"query", "execute_sql"} {
			other, err := pgconn.Connect(t.Context(), dsn+" user=writer password=sesame")
			require.NoError(t, err)
			require.NoError(t, other.Exec(t.Context(), left).Close())
			require.NoError(t, other.Close(t.Context()))
			assert.Contains(t, writer.OK(tool, args{"sql": settings}), `"1 writer 5MB Asia/Tokyo mcp_endpoint: `+tool+` 1"`, left)
		}
	}
}

func TestASavepointCanFollowAChangeOfARolesSettings(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Admin("BEGIN; ALTER ROLE postgres SET work_mem = '5MB'; SAVEPOINT later; CREATE TABLE t (); COMMIT")
	assert.Equal(t, "t", db.Value("SELECT to_regclass('t')"))
}
