package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/harness"
)

type tableChange struct {
	Table                      string
	Inserted, Updated, Deleted int
}

func TestATransactionCommitsAllItsStatements(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t)
	transfer := args{"statements": []args{
		{"sql": "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"},
		{"sql": "SET LOCAL search_path = shop"},
		{"sql": "UPDATE orders SET total = total - 5 WHERE id = 1", "expect_rows": 1},
		{"sql": "UPDATE orders SET total = total + 5 WHERE id = 2 RETURNING total", "expect_rows": "1"},
		{"sql": "SELECT current_setting('transaction_isolation') AS level FROM orders WHERE total = -5"},
		{"sql": "SELECT id FROM orders WHERE false", "expect_rows": 0},
	}}
	const want = `{"results":[{"rows_affected":0},{"rows_affected":0},{"rows_affected":1},{"rows":[{"total":5}],"rows_affected":1},` +
		`{"rows":[{"level":"serializable"}],"rows_affected":1},{"rows":[],"rows_affected":0}],` +
		`"changes":[{"table":"shop.orders","inserted":0,"updated":2,"deleted":0}],"schema_changed":false,"committed":%t}`
	for _, committed := range []bool{false, true} {
		transfer["dry_run"] = !committed
		assert.Equal(t, fmt.Sprintf(want, committed), shop.clerk.OK("execute_transaction", transfer))
		assert.Equal(t, committed, shop.Value("SELECT total FROM shop.orders WHERE id = 2") == "5")
	}
	assert.Equal(t, `[{"search_path":"\"$user\", public"}]`, shop.clerk.SQL("SHOW search_path"))
	shop.clerk.OK("execute_transaction", args{"statements": []args{{"sql": "SHOW work_mem", "expect_rows": 1}}})
	shop.clerk.OK("execute_transaction", harness.Statements(slices.Repeat([]string{"SELECT nextval('shop.lines_id_seq')"}, 100)...))
	assert.Equal(t, "400", shop.Value("SELECT last_value FROM shop.lines_id_seq"))
}

func TestEachStatementSeesWhatTheOnesBeforeItDid(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t)
	const whole = "SELECT o FROM shop.orders AS o WHERE id = 1"
	reply := shop.clerk.OK("execute_transaction", harness.Statements(whole, "ALTER TABLE shop.orders RENAME total TO due", whole,
		"SET client_encoding = 'LATIN1'", "SELECT length('é€') AS é"))
	assert.Regexp(t, `"total":0.*"due":0.*\{"é":2\}.*"schema_changed":true,"committed":true`, reply)
}

func TestATransactionTakesItsSnapshotAfterItsOpeningLocks(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows_changed", "20")
	other := shop.HoldOpen("BEGIN; UPDATE shop.orders SET total = 7 WHERE id = 1")
	call := shop.clerk.Begin(t.Context(), "execute_transaction",
		harness.Statements("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "LOCK shop.orders IN SHARE MODE", "SELECT sum(total) FROM shop.orders"))
	shop.AwaitRunning(1, "IN SHARE MODE")
	require.NoError(t, other.Exec(t.Context(), "COMMIT").Close())
	assert.Contains(t, (<-call).Text, `{"sum":7}`)

	shop.clerk.OK("execute_transaction", harness.Statements("LOCK shop.lines"))
	shop.refuses("execute_transaction", harness.Statements("LOCK shop.lines", "TRUNCATE shop.lines"), "truncate or rewrite shop.lines")
}

func TestATransactionThatFailsCommitsNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	shop := startGuarded(t, "max_rows", "150", "max_result_bytes", "4kB")
	shop.Admin("ALTER TABLE shop.events ADD UNIQUE (n) INITIALLY DEFERRED")
	const write = "DELETE FROM shop.orders WHERE id = 1"
	for _, c := range [][2]string{
		{"SELECT 1/0", "statement 2: division by zero\nSQLSTATE: 22012"},
		{"SELEC", "statement 2: syntax error"},
		{"-- nothing", "statement 2: the statement is empty"},
		{"SELECT 1; SELECT 2", "statement 2: cannot insert multiple commands"},
		{"/* x */ COMMIT", "statement 2: transaction control"},
		{"SAVEPOINT a", "statement 2: transaction control"},
		{"PREPARE TRANSACTION 'x'", "statement 2: transaction control"},
		{"DO $$BEGIN COMMIT; END$$", "statement 2: invalid transaction termination"},
		{"COPY shop.orders FROM STDIN", "statement 2: COPY"},
		{"SELECT 1 AS a, 2 AS a", "statement 2: the result has two columns"},
		{"INSERT INTO shop.events VALUES (1), (1)", "SQLSTATE: 23505"},
	} {
		shop.refuses("execute_transaction", harness.Statements(write, c[0], "SELECT 1"), c[1])
	}
	shop.refuses("execute_transaction", args{"statements": []args{{"sql": write}, {"sql": write, "expect_rows": 1}}},
		"statement 2: rows_affected is 0, but expect_rows is 1")
	shop.refuses("execute_transaction", args{"statements": []args{{"sql": write, "expect_rows": 1<<32 + 1}}}, "statement 1: rows_affected is 1")
	shop.refuses("execute_transaction", args{"statements": []args{{"sql": write, "expect_rows": -1}}}, "statement 1: 'expect_rows'")
	shop.refuses("execute_transaction", harness.Statements(), "1 to 100 statements")
	shop.refuses("execute_transaction", harness.Statements(slices.Repeat([]string{write}, 101)...), "1 to 100 statements")

	const ids, wide = "SELECT id FROM shop.orders", "SELECT repeat('x', 2100)"
	shop.refuses("execute_transaction", harness.Statements(write, ids, ids), "statement 3: the result has more than 150 rows")
	shop.refuses("execute_transaction", harness.Statements(write, wide, wide), "statement 3: the result has more than 4096 bytes")
	for length := 3850; length < 4100; length += 10 {
		answer := shop.clerk.Call("execute_transaction", harness.Statements("UPDATE shop.stock SET n = n", fmt.Sprintf("SELECT repeat('x', %d)", length)))
		assert.True(t, answer.IsError || len(answer.Text) <= 4096, "%d bytes", len(answer.Text))
	}
}

func TestSeveralStatementsArePointedToTheToolThatRunsThem(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	free, narrow := db.Agent("free"), db.AgentWith("narrow", "tools", "execute_sql")
	for _, sql := range []string{"BEGIN", "BEGIN; SELECT 1; COMMIT"} {
		assert.Regexp(t, "\nHINT: .*execute_transaction", free.SQLFails(sql))
		assert.Regexp(t, "\nHINT: .*use CTEs", narrow.SQLFails(sql))
	}
}

// TestChangesAgreeWithTheTables tells the three kinds of change apart without any counter:
// a row keeps its id for life, ids are never used twice, and an update gives the row another ctid.
func TestChangesAgreeWithTheTables(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t, "max_rows_changed", "30")
	writer := db.Agent("writer")
	db.Admin(`CREATE SEQUENCE ids;
		CREATE TABLE parents (id int PRIMARY KEY DEFAULT nextval('ids'), n int);
		CREATE TABLE children (id int DEFAULT nextval('ids'), parent int REFERENCES parents ON DELETE CASCADE);
		CREATE TABLE history (id int DEFAULT nextval('ids'));
		CREATE TABLE parts (id int DEFAULT nextval('ids'), side int) PARTITION BY LIST (side);
		CREATE TABLE part_0 PARTITION OF parts FOR VALUES IN (0); CREATE TABLE part_1 PARTITION OF parts FOR VALUES IN (1);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO history DEFAULT VALUES; RETURN NULL; END';
		CREATE TRIGGER note AFTER UPDATE ON parents FOR EACH ROW EXECUTE FUNCTION note();
		CREATE CONSTRAINT TRIGGER note AFTER DELETE ON children INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
		ALTER DATABASE postgres SET synchronous_commit = off; GRANT pg_read_all_data, pg_write_all_data TO writer`)
	// A transaction takes at most one statement of each group, so that it changes no row twice.
	groups := [][]string{{
		"WITH new AS (INSERT INTO parents (n) SELECT generate_series(1, %d) RETURNING id) INSERT INTO children (parent) SELECT id FROM new, generate_series(1, 2)",
		"UPDATE parents SET n = n + 1 WHERE id %% %d = 0",
		"DO $$BEGIN DELETE FROM parents WHERE id %% %d = 0; END$$",
	}, {
		"INSERT INTO parts (side) SELECT n %% 2 FROM generate_series(1, %d) AS n",
		"UPDATE parts SET side = 0 WHERE id %% %d = 0",
		"DELETE FROM parts WHERE id %% %d = 0",
	}}
	type row struct{ table, id string }
	places := func() map[row]string {
		found := map[row]string{}
		for _, r := range db.Admin(`SELECT 'public.' || tableoid::regclass, id, ctid FROM parents UNION ALL
			SELECT 'public.' || tableoid::regclass, id, ctid FROM children UNION ALL
			SELECT 'public.' || tableoid::regclass, id, ctid FROM history UNION ALL
			SELECT 'public.' || tableoid::regclass, id, ctid FROM parts`) {
			found[row{r[0], r[1]}] = r[2]
		}
		return found
	}

	before, refused := places(), 0
	rapid.Check(t, func(t *rapid.T) {
		var sql []string
		for _, group := range groups {
			sql = append(sql, fmt.Sprintf(rapid.SampledFrom(group).Draw(t, "statement"), rapid.IntRange(1, 12).Draw(t, "number")))
		}
		answer, after := writer.Call("execute_transaction", harness.Statements(sql...)), places()
		defer func() { before = after }()
		if answer.IsError {
			refused++
			require.Contains(t, answer.Text, rowsSetting)
			require.Equal(t, before, after)
			return
		}
		want, total := map[string]tableChange{}, 0
		count := func(table string, inserted, updated, deleted int) {
			sum := want[table]
			want[table], total = tableChange{table, sum.Inserted + inserted, sum.Updated + updated, sum.Deleted + deleted}, total+1
		}
		for r, place := range after {
			if earlier, existed := before[r]; !existed {
				count(r.table, 1, 0, 0)
			} else if earlier != place {
				count(r.table, 0, 1, 0)
			}
		}
		for r := range before {
			if after[r] == "" {
				count(r.table, 0, 0, 1)
			}
		}
		got := map[string]tableChange{}
		for _, change := range harness.Decode[struct{ Changes []tableChange }](db.T, answer.Text).Changes {
			got[change.Table] = change
		}
		require.Equal(t, want, got, strings.Join(sql, "; "))
		require.LessOrEqual(t, total, 30)
	})
	assert.Positive(t, refused)
}
