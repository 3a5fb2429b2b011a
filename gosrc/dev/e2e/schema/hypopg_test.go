//go:build !nohypopg

// These tests fail without the hypopg extension. For a PostgreSQL that has no package of it, build with -tags nohypopg.

package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestExplainHypotheticalIndexes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, reader := startStore(t)
	db.Admin(lookAlikes + "CREATE TABLE big AS SELECT n, n AS m FROM generate_series(1, 20000) AS n; ANALYZE big; GRANT SELECT ON big TO reader; GRANT aidb_users TO reader")
	const lookup = "SELECT m FROM big WHERE n = 7"
	with := func(indexes ...string) args { return args{"sql": lookup, "hypothetical_indexes": indexes} }

	db.Admin(`CREATE SCHEMA "Tuning"; CREATE EXTENSION hypopg SCHEMA "Tuning"`)
	assert.Contains(t, reader.Fails("explain_query", with("CREATE INDEX ON big (n)")), `GRANT USAGE ON SCHEMA "Tuning" TO "reader"`)
	assert.NotContains(t, listingOf(reader), "hypothetical_indexes")
	db.Admin(`GRANT USAGE ON SCHEMA "Tuning" TO reader`)
	assert.Contains(t, listingOf(reader), "hypothetical_indexes")

	reply := reader.OK("explain_query", with("CREATE INDEX ON big (m)", "CREATE INDEX ON big (n)"))
	assert.Equal(t, []string{"false", "true"}, harness.Pluck(t, reply, "hypothetical_indexes", "used"))
	assert.Less(t, 10*harness.Decode[float64](t, harness.ReplyMember(t, reply, "cost_after")), harness.Decode[float64](t, harness.ReplyMember(t, reply, "cost_before")))
	assert.Contains(t, reader.OK("explain_query", args{"sql": lookup}), "Seq Scan")

	db.Admin("CREATE TABLE parted (n int) PARTITION BY LIST (n)")
	sizes := harness.Pluck(t, reader.OK("explain_query", with("CREATE INDEX ON big (n)", "CREATE INDEX ON parted (n)")), "hypothetical_indexes", "estimated_bytes")
	assert.Regexp(t, `^\d{6} <nil>$`, strings.Join(sizes, " "))

	for index, problem := range map[string]string{
		"big (n)": "syntax error", "DROP TABLE big": "not a CREATE INDEX", "CREATE INDEX ON big (z)": "does not exist",
		"CREATE INDEX ON big (n); DROP TABLE big": "multiple commands",
	} {
		failure := reader.Fails("explain_query", with("CREATE INDEX ON big (n)", index))
		assert.Contains(t, failure, problem)
		assert.Contains(t, failure, "hypothetical_indexes[1]")
	}
	assert.Contains(t, reader.OK("explain_query", args{"sql": lookup}), "Seq Scan")
	assert.Equal(t, "f", db.Value("SELECT relhasindex FROM pg_class WHERE oid = 'big'::regclass"))
}
