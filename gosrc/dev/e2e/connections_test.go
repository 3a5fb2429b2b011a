package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoginsThatWaitForALockKeepTheirSlots(t *testing.T) {
	t.Parallel()
	db := start(t, "database", "postgres, app", "max_connections", "4", "call_timeout", "300ms")
	db.admin("CREATE DATABASE app")
	blocked, other := db.agent("blocked").at(db.URL()+"/app"), db.agent("other")
	rename := db.holdOpen("BEGIN; ALTER DATABASE app RENAME TO b")

	const waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
	eventually(t, "logins wait", func() bool {
		blocked.sqlFails("SELECT 1")
		return db.value(waiting) == "3"
	})
	inParallel(8, func(int) {
		assert.True(t, (<-blocked.begin(t.Context(), "execute_sql", args{"sql": "SELECT 1"})).isError)
	})
	db.set("call_timeout", "30s")
	assert.Equal(t, "3", db.value(waiting), "the role's share of four connections")
	assert.Equal(t, `[{"x":1}]`, other.sql("SELECT 1 AS x"))

	require.NoError(t, rename.Close(t.Context()))
	assert.Equal(t, `[{"x":1}]`, blocked.sql("SELECT 1 AS x"))
	db.awaitNoBackends()
}

func TestCancelQueryNeedsNoConnectionOfItsOwn(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	db.admin("ALTER ROLE reader CONNECTION LIMIT 1")
	call := reader.begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(300)", "query_id": "slow"})
	db.awaitRunning(1, "pg_sleep")
	assert.Contains(t, db.as("reader", "wrong").fails("cancel_query", args{"query_id": "slow"}), "password authentication failed")
	assert.Equal(t, `{"cancelled":true}`, reader.ok("cancel_query", args{"query_id": "slow"}))
	assert.Contains(t, (<-call).text, "cancelled")
}

func TestPasswordsArePreparedAsInPsql(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.agent("reader")
	require.NoError(t, db.SetHBA("local all postgres trust\nlocal all all md5\n"))
	for _, method := range []string{"scram-sha-256", "md5"} {
		for _, password := range []string{"µ-secret", "m²secret", "wait…", "ｐａｓｓ１２３", "soft\u00adhyphen", "no\u00a0break", "e\u0301", "²🔑"} {
			db.admin("SET password_encryption = '" + method + "'; ALTER ROLE reader PASSWORD '" + password + "'")
			eventually(t, method+" accepts "+password, func() bool {
				return !db.as("reader", password).call("execute_sql", args{"sql": "SELECT"}).isError
			})
		}
	}
	assert.Contains(t, db.as("reader", "µ-guess").sqlFails("SELECT"), "password authentication failed")
}

func TestAnImportReadsNoticesWhileItSends(t *testing.T) {
	t.Parallel()
	site := startImporting(t, "import_timeout", "60s")
	site.admin(`CREATE FUNCTION chatty(int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'saw %', $1; RETURN $1 > 0; END $$;
		CREATE DOMAIN watched AS int CHECK (chatty(VALUE))`)
	rows := strings.Repeat("1234567,some more text to fill the socket\n", 50_000)
	site.write("many.csv", "n,s\n"+rows)
	site.write("bad.csv", "n,s\n0,x\n"+rows)
	options := args{"types": args{"n": "watched"}}
	assert.Contains(t, site.maker.ok("materialize", args{"name": "many", "file": "many.csv", "options": options}), `"row_count":50000`)
	assert.Contains(t, site.maker.fails("materialize", args{"name": "bad", "file": "bad.csv", "options": options}), "SQLSTATE: 23514")
}

func TestAWideResultTakesOnlyItsOwnSize(t *testing.T) {
	t.Parallel()
	reader := start(t).agent("reader")
	for _, columns := range []string{strings.Repeat("1,", 799) + "1", "array_fill(1::int8, ARRAY[800])"} {
		text := reader.ok("query", args{"sql": "SELECT " + columns + " FROM generate_series(1, 4500)", "max_rows": 4500})
		assert.Contains(t, text[len(text)-50:], `"row_count":4500,"truncated":false`)
	}
}

func TestUnreadListingsSpendOnlyTheirBudget(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	db.admin("SELECT aidb.create_sql_tool('tool_' || n, repeat('d', 10000), 'SELECT 1') FROM generate_series(1, 800) n")
	listing := message("tools/list", nil)
	for unread := 0; !strings.Contains(reader.post(listing).body, "is busy"); unread++ {
		require.Less(t, unread, 20, "each holds 8 MB several times over, of 128")
		_, err := db.dial(reader.rawPost(listing)).Read(make([]byte, 1))
		require.NoError(t, err)
	}
	assert.Equal(t, `[{"x":1}]`, reader.sql("SELECT 1 AS x"))
}
