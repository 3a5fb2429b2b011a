package sqltext

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStatementsThatCommitEarly(t *testing.T) {
	for _, sql := range []string{
		"call p()", "/* c */ DO $$BEGIN commit; END$$", "DO $$ BEGIN CALL p(); END $$", `DO E'BEGIN \x43OMMIT; END'`,
		"DO $$ x $$ LANGUAGE plperl", "VACUUM (FULL) t", "REINDEX SCHEMA s", "create unique index concurrently on t (n)",
		"DROP INDEX CONCURRENTLY i", "ALTER TABLE t DETACH PARTITION p CONCURRENTLY", "DROP DATABASE d", "ALTER SYSTEM RESET ALL",
	} {
		assert.True(t, CommitsEarly(sql), sql)
	}
	for _, sql := range []string{
		"", "DELETE FROM t", "DO $x$ BEGIN RAISE 'no'; END $x$",
		"CREATE INDEX ON t (n) -- concurrently", `CREATE TABLE "concurrently" (c text DEFAULT 'concurrently')`,
		"REFRESH MATERIALIZED VIEW CONCURRENTLY v", "EXPLAIN ANALYZE DELETE FROM t",
	} {
		assert.False(t, CommitsEarly(sql), sql)
	}
}
