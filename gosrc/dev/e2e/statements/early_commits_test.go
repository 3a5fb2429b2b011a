package statements

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestAnErrorIsTrueAboutEarlierCommits(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t, "max_result_bytes", "1000", "call_timeout", "1s")
	db.Admin(`CREATE PROCEDURE purge(INOUT said text DEFAULT NULL) LANGUAGE plpgsql AS
			$$ BEGIN DELETE FROM t; COMMIT; said := repeat('x', 2000); END $$;
		CREATE FUNCTION refuse(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN n / 0; END $$`)

	for _, c := range []struct {
		sql, says, rowsLeft string
	}{
		{"CALL purge()", "may have", "0"},
		{"DO $$ BEGIN DELETE FROM t; COMMIT; RAISE 'late' USING DETAIL = 'Its own.'; END $$", "^late\nDETAIL: Its own.\n.*may have", "0"},
		{"DO $$ BEGIN DELETE FROM t; COMMIT; PERFORM pg_sleep(60); END $$", "(?s)timeout.*may have", "0"},
		{"CREATE INDEX CONCURRENTLY ON t (refuse(n))", "may have", "1"},
		{"DELETE FROM t RETURNING repeat('x', 2000)", "; nothing was committed\nHINT", "1"},
	} {
		db.Admin("DROP INDEX IF EXISTS t_refuse_idx; DELETE FROM t; INSERT INTO t VALUES (1)")
		failure := writer.SQLFails(c.sql)
		assert.Regexp(t, c.says, failure, c.sql)
		assert.NotEqual(t, strings.Contains(failure, "may have"), strings.Contains(failure, "nothing was committed"), failure)
		assert.Equal(t, c.rowsLeft, db.Value("SELECT count(*) FROM t"), c.sql)
	}

	// In a block the same procedure cannot commit.
	assert.NotContains(t, writer.Fails("execute_transaction", harness.Statements("CALL purge()")), "may have")
	assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
}
