//go:build !nohypopg

// These tests fail without the hypopg extension. For a PostgreSQL that has no package of it, build with -tags nohypopg.

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExplainHypotheticalIndexes(t *testing.T) {
	t.Parallel()
	db, reader := startStore(t)
	db.admin(lookAlikes + "CREATE TABLE big AS SELECT n, n AS m FROM generate_series(1, 20000) AS n; ANALYZE big; GRANT SELECT ON big TO reader")
	const lookup = "SELECT m FROM big WHERE n = 7"
	with := func(indexes ...string) args { return args{"sql": lookup, "hypothetical_indexes": indexes} }

	db.admin(`CREATE SCHEMA "Tuning"; CREATE EXTENSION hypopg SCHEMA "Tuning"`)
	assert.Contains(t, reader.fails("explain_query", with("CREATE INDEX ON big (n)")), `GRANT USAGE ON SCHEMA "Tuning" TO "reader"`)
	db.admin(`GRANT USAGE ON SCHEMA "Tuning" TO reader`)

	reply := reader.ok("explain_query", with("CREATE INDEX ON big (m)", "CREATE INDEX ON big (n)"))
	assert.Equal(t, []string{"false", "true"}, pluck(t, reply, "hypothetical_indexes", "used"))
	assert.Less(t, 10*decode[float64](t, replyMember(t, reply, "cost_after")), decode[float64](t, replyMember(t, reply, "cost_before")))
	assert.Contains(t, reader.ok("explain_query", args{"sql": lookup}), "Seq Scan")

	db.admin("CREATE TABLE parted (n int) PARTITION BY LIST (n)")
	sizes := pluck(t, reader.ok("explain_query", with("CREATE INDEX ON big (n)", "CREATE INDEX ON parted (n)")), "hypothetical_indexes", "estimated_bytes")
	assert.Regexp(t, `^\d{6} <nil>$`, strings.Join(sizes, " "))

	for index, problem := range map[string]string{
		"big (n)": "syntax error", "DROP TABLE big": "not a CREATE INDEX", "CREATE INDEX ON big (z)": "does not exist",
		"CREATE INDEX ON big (n); DROP TABLE big": "multiple commands",
	} {
		failure := reader.fails("explain_query", with("CREATE INDEX ON big (n)", index))
		assert.Contains(t, failure, problem)
		assert.Contains(t, failure, "hypothetical_indexes[1]")
	}
	assert.Contains(t, reader.ok("explain_query", args{"sql": lookup}), "Seq Scan")
	assert.Equal(t, "f", db.value("SELECT relhasindex FROM pg_class WHERE oid = 'big'::regclass"))
}
