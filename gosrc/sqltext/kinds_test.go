package sqltext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKindsOfStatement(t *testing.T) {
	for sql, want := range map[string]string{
		"(SELECT 1)": "query", "/* ALTER */ update t SET n = 1": "query", "SET LOCAL x.y = 1": "query",
		"LOCK t": "", "CALL p()": "", "ANALYZE t": "", "alter table t add n int": "ddl", "TRUNCATE t": "ddl",

		"create /* */ unique index concurrently on t (n)": "ddl concurrent upkeep", "DROP INDEX CONCURRENTLY i": "ddl concurrent upkeep",
		"REINDEX (VERBOSE) TABLE CONCURRENTLY t": "ddl concurrent upkeep", "REINDEX (CONCURRENTLY, VERBOSE) INDEX i": "ddl concurrent upkeep",
		"REINDEX (CONCURRENTLY false) TABLE t": "ddl", `CREATE INDEX "CONCURRENTLY" ON t (n)`: "ddl", "CREATE INDEX concurrently$ ON t (n)": "ddl",
		"REINDEX (CONCURRENTLY, CONCURRENTLY false) TABLE t": "ddl",
		"CREATE TABLE t AS SELECT 1 AS concurrently":         "ddl", "CREATE INDEX ON t (concurrently(n))": "ddl",
		`ALTER TABLE s.t DETACH PARTITION s."p" CONCURRENTLY`: "ddl concurrent", "REFRESH MATERIALIZED VIEW CONCURRENTLY v": "ddl concurrent",

		"VACUUM": "upkeep", `vacuum analyze "full"`: "upkeep", "VACUUM (ANALYZE, PARALLEL 2) t": "upkeep",
		"VACUUM FULL": "", "VACUUM(ANALYZE,full)t": "", `VACUUM ("full") t`: "", `VACUUM (U&"f\0075ll") t`: "",
	} {
		for kind, is := range map[string]func(string) bool{"query": IsQueryOrDML, "ddl": IsPlainlyDDL, "concurrent": IsConcurrent, "upkeep": IsOnlineUpkeep} {
			assert.Equal(t, strings.Contains(want, kind), is(sql), "%s: %s", kind, sql)
		}
	}
}
