package server

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestLoginsThatWaitForALockKeepTheirSlots(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "database", "postgres, app", "max_connections", "4", "call_timeout", "300ms")
	db.Admin("CREATE DATABASE app")
	blocked, other := db.Agent("blocked").At(db.URL()+"/app"), db.Agent("other")
	rename := db.HoldOpen("BEGIN; ALTER DATABASE app RENAME TO b")

	const waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
	harness.Eventually(t, "logins wait", func() bool {
		blocked.SQLFails("SELECT 1")
		return db.Value(waiting) == "3"
	})
	harness.InParallel(8, func(int) {
		assert.True(t, (<-blocked.Begin(t.Context(), "execute_sql", args{"sql": "SELECT 1"})).IsError)
	})
	db.Set("call_timeout", "30s")
	assert.Equal(t, "3", db.Value(waiting), "the role's share of four connections")
	assert.Equal(t, `[{"x":1}]`, other.SQL("SELECT 1 AS x"))

	require.NoError(t, rename.Close(t.Context()))
	assert.Equal(t, `[{"x":1}]`, blocked.SQL("SELECT 1 AS x"))
	db.AwaitNoBackends()
}

func TestCancelQueryNeedsNoConnectionOfItsOwn(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin("ALTER ROLE reader CONNECTION LIMIT 1")
	call := reader.Begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(300)", "query_id": "slow"})
	db.AwaitRunning(1, "pg_sleep")
	assert.Contains(t, db.As("reader", "wrong").Fails("cancel_query", args{"query_id": "slow"}), "password authentication failed")
	assert.Equal(t, `{"cancelled":true}`, reader.OK("cancel_query", args{"query_id": "slow"}))
	assert.Contains(t, (<-call).Text, "cancelled")
}

func TestPasswordsArePreparedAsInPsql(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	db.Agent("reader")
	require.NoError(t, db.SetHBA("local all postgres trust\nlocal all all md5\n"))
	for _, method := range []string{"scram-sha-256", "md5"} {
		for _, password := range []string{"µ-secret", "m²secret", "wait…", "ｐａｓｓ１２３", "soft\u00adhyphen", "no\u00a0break", "e\u0301", "²🔑"} {
			db.Admin("SET password_encryption = '" + method + "'; ALTER ROLE reader PASSWORD '" + password + "'")
			harness.Eventually(t, method+" accepts "+password, func() bool {
				return !db.As("reader", password).Call("execute_sql", args{"sql": "SELECT"}).IsError
			})
		}
	}
	assert.Contains(t, db.As("reader", "µ-guess").SQLFails("SELECT"), "password authentication failed")
}

func TestAnImportReadsNoticesWhileItSends(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	site := harness.StartImporting(t, "import_timeout", "60s")
	site.Admin(`CREATE FUNCTION chatty(int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'saw %', $1; RETURN $1 > 0; END $$;
		CREATE DOMAIN watched AS int CHECK (chatty(VALUE))`)
	rows := strings.Repeat("1234567,some more text to fill the socket\n", 50_000)
	site.Write("many.csv", "n,s\n"+rows)
	site.Write("bad.csv", "n,s\n0,x\n"+rows)
	options := args{"types": args{"n": "watched"}}
	assert.Contains(t, site.Maker.OK("materialize", args{"name": "many", "file": "many.csv", "options": options}), `"row_count":50000`)
	assert.Contains(t, site.Maker.Fails("materialize", args{"name": "bad", "file": "bad.csv", "options": options}), "SQLSTATE: 23514")
}

func TestAWideResultTakesOnlyItsOwnSize(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	reader := harness.Start(t).Agent("reader")
	for _, columns := range []string{strings.Repeat("1,", 799) + "1", "array_fill(1::int8, ARRAY[800])"} {
		text := reader.OK("query", args{"sql": "SELECT " + columns + " FROM generate_series(1, 4500)", "max_rows": 4500})
		assert.Contains(t, text[len(text)-50:], `"row_count":4500,"truncated":false`)
	}
}

func TestUnreadListingsSpendOnlyTheirBudget(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin("SELECT aidb.create_sql_tool('tool_' || n, repeat('d', 10000), 'SELECT 1') FROM generate_series(1, 800) n")
	listing := harness.Message("tools/list", nil)
	for unread := 0; !strings.Contains(reader.Post(listing).Body, "is busy"); unread++ {
		require.Less(t, unread, 20, "each holds 8 MB several times over, of 128")
		_, err := dial(db, rawPost(reader, listing)).Read(make([]byte, 1))
		require.NoError(t, err)
	}
	assert.Equal(t, `[{"x":1}]`, reader.SQL("SELECT 1 AS x"))
}
