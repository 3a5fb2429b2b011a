package files

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

var refreshT = args{"table": "t"}

func TestARefreshWidensTypesInPlace(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	viewer := site.Agent("viewer")
	site.Admin(`GRANT aidb_users TO maker; SELECT aidb.set_policy('maker', 'max_rows_changed', 0), aidb.set_policy('maker', 'allow_ddl', false)`)
	site.Write("t.csv", "who,amount,day\nviewer,1,2025-01-02\nboss,2,2025-01-03\n")
	site.Maker.OK("materialize", args{"name": "t", "file": "t.csv"})
	site.Admin(`ALTER TABLE materialized.t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON materialized.t USING (who = current_user);
		CREATE INDEX ON materialized.t (amount); GRANT SELECT ON materialized.t TO viewer`)

	for _, c := range [][3]string{
		{"1.50,2025-01-02 10:00", `[{"amount":"1.50 numeric"}]`, ""},
		{"3,2025-01-02", `[{"amount":"3 numeric"}]`, "keep a wider type"},
		{"several,2025-01-02 10:00", `[{"amount":"several text"}]`, ""},
	} {
		site.Write("t.csv", "who,amount,day\nviewer,"+c[0]+"\nboss,2,2025-01-03\n")
		answer := site.Maker.Call("refresh_table", refreshT)
		assert.False(t, answer.IsError, answer.Text)
		assert.Contains(t, answer.Notices, c[2])
		assert.Equal(t, c[1], viewer.SQL("SELECT concat_ws(' ', amount, pg_typeof(amount)) AS amount FROM materialized.t"))
		assert.Equal(t, "1", site.Value("SELECT count(*) FROM pg_indexes WHERE schemaname = 'materialized'"))
	}

	site.Write("t.csv", "who,amount\nboss,2\n")
	assert.Regexp(t, "lose: grants; index .*; policy own .*; row security", site.Maker.Fails("refresh_table", refreshT))
	assert.Equal(t, `[{"count":1}]`, viewer.SQL("SELECT count(*) FROM materialized.t"))
}

func TestAnotherShapeIsRefusedWhileThereIsSomethingToLose(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Admin("CREATE TABLE parent (); CREATE FUNCTION idle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'")
	first := args{"name": "t", "sql": "SELECT 1 AS n"}
	for lost, addition := range map[string]string{
		`column "by_hand"`:   "ALTER TABLE %s ADD by_hand text",
		"row security":       "ALTER TABLE %s ENABLE ROW LEVEL SECURITY",
		"NOT NULL":           "ALTER TABLE %s ALTER n SET NOT NULL",
		"default value":      "ALTER TABLE %s ALTER n SET DEFAULT 1",
		"constraint":         "ALTER TABLE %s ADD CHECK (n > 0)",
		"parent table":       "ALTER TABLE %s INHERIT parent",
		"replica identity":   "ALTER TABLE %s REPLICA IDENTITY FULL",
		"storage parameters": "ALTER TABLE %s SET (fillfactor = 50)",
		"grants":             "GRANT SELECT (n) ON %s TO PUBLIC",
		"comments":           "COMMENT ON COLUMN %s.n IS 'A number'",
		"trigger":            "CREATE TRIGGER idle AFTER INSERT ON %s EXECUTE FUNCTION idle()",
		"statistics object":  "CREATE STATISTICS sums ON (n + 1) FROM %s",
	} {
		site.Maker.OK("materialize", first)
		site.Admin(fmt.Sprintf(addition, "materialized.t"))
		for _, other := range []string{"SELECT 2 AS m", "SELECT true AS n"} {
			assert.Regexp(t, "lose: .*"+lost, site.Maker.Fails("materialize", args{"name": "t", "sql": other}))
		}
		if lost == `column "by_hand"` {
			assert.Contains(t, site.Maker.Fails("refresh_table", refreshT), lost)
		}
		assert.Equal(t, "1", site.Value("SELECT n FROM materialized.t"))
		site.Maker.OK("drop_materialized", args{"name": "t"})
	}

	// Grants that the new table gets too are no loss.
	site.Admin("ALTER DEFAULT PRIVILEGES FOR ROLE maker GRANT SELECT ON TABLES TO PUBLIC")
	site.Maker.OK("materialize", first)
	assert.Contains(t, site.Maker.Call("materialize", args{"name": "t", "sql": "SELECT 'x' AS m"}).Notices, "made anew")
	assert.Contains(t, site.Maker.OK("materialize", args{"name": "t", "sql": "SELECT 2 AS m"}), `"type":"integer"`)
}

func TestATableWithNoOriginIsLeftAlone(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Maker.SQL("CREATE TABLE materialized.t AS SELECT generate_series(1, 5000) AS n")
	for tool, arguments := range map[string]args{
		"materialize": {"name": "t", "sql": "SELECT 1 AS n"}, "refresh_table": refreshT, "drop_materialized": {"name": "t"},
	} {
		assert.Contains(t, site.Maker.Fails(tool, arguments), "has no origin", tool)
	}
	assert.Equal(t, "5000", site.Value("SELECT count(*) FROM materialized.t"))
}
