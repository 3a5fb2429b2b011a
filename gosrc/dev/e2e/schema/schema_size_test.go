package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

const reportBudget = 60_000

// addWideTables makes tables t<first> to t<last> in schema wide, with 30 columns, two comments and a link to the one before.
func addWideTables(c *harness.Cluster, first, last int) {
	c.T.Helper()
	c.Admin("CREATE SCHEMA IF NOT EXISTS wide; GRANT USAGE ON SCHEMA wide TO PUBLIC; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader")
	c.Admin(fmt.Sprintf(`DO $$
		DECLARE
			columns text := (SELECT string_agg(format('measure_%%s int', n), ', ') FROM generate_series(1, 28) AS n);
		BEGIN
			FOR n IN %d..%d LOOP
				EXECUTE format('CREATE TABLE wide.t%%s (id int PRIMARY KEY, parent int REFERENCES wide.t%%s, %%s);
					COMMENT ON TABLE wide.t%%1$s IS ''Readings of station %%1$s'';
					COMMENT ON COLUMN wide.t%%1$s.measure_1 IS ''Rainfall at gauge g%%1$sx''', n, greatest(n - 1, 1), columns);
				IF n %% 100 = 0 THEN COMMIT; END IF;
			END LOOP;
		END $$`, first, last))
}

// requireCut checks that a reply makes good use of its budget, and says that there is more and how to get it.
func requireCut(t *testing.T, reply string) {
	t.Helper()
	require.Less(t, len(reply), reportBudget)
	require.Greater(t, len(reply), reportBudget/3)
	require.Equal(t, "true", harness.ReplyMember(t, reply, "truncated"))
	require.NotEmpty(t, harness.ReplyMember(t, reply, "hint"))
}

func TestSchemaListsKeepTheirBudget(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	addWideTables(db, 1, 1200)
	for _, c := range []struct {
		tool            string
		arguments       args
		totalKey, total string
	}{
		{"list_tables", nil, "table_count", "1200"},
		{"get_schema", nil, "table_count", "1200"},
		{"get_schema", args{"compact": false}, "table_count", "1200"},
		{"search_tables", args{"query": "rainfall", "limit": 1e9}, "match_count", "1200"},
		{"list_columns", args{"limit": 1e9}, "column_count", "36000"},
	} {
		reply := reader.OK(c.tool, c.arguments)
		requireCut(t, reply)
		assert.Equal(t, c.total, harness.ReplyMember(t, reply, c.totalKey), c.tool)
	}
	assert.Equal(t, []string{"wide.t777"}, searchTables(reader, "rainfall g777x"))
	assert.Contains(t, reader.Fails("describe_table", args{"table": "tt777"}), "The nearest names are wide.t777, ")

	db.Admin(`DO $$BEGIN FOR n IN 1..1000 LOOP
		EXECUTE format('CREATE SCHEMA tenant_with_a_long_name_%s AUTHORIZATION reader', n); END LOOP; END$$`)
	requireCut(t, reader.OK("list_sources", nil))
	requireCut(t, reader.OK("get_schema", nil))
}

func TestSchemaCutsOneHugeTable(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	columns := make([]string, 1600)
	for i := range columns {
		columns[i] = fmt.Sprintf("%s_%d int", strings.Repeat("c", 50), i)
	}
	db.Admin("CREATE TABLE broad (" + strings.Join(columns, ", ") + `); CREATE TABLE wordy (n int);
		COMMENT ON TABLE wordy IS $$` + strings.Repeat(`é"\`, 50000) + "$$; GRANT SELECT ON broad, wordy TO reader")

	for table, totals := range map[string]string{"broad": `{"columns":1600}`, "wordy": `{"description":150000}`} {
		reply := reader.DescribeTable(table)
		requireCut(t, reply)
		assert.Equal(t, totals, harness.ReplyMember(t, reply, "totals"))
	}
	requireCut(t, reader.OK("get_schema", nil))
	listing := reader.OK("list_tables", nil)
	assert.Less(t, len(listing), 1000)
	assert.Contains(t, listing, `"truncated":true,"hint":"Texts that end in … are cut.`)
}

func BenchmarkSchemaTools(b *testing.B) {
	db := harness.Start(b)
	reader, stranger := db.Agent("reader"), db.Agent("stranger")
	made := 0
	for _, tables := range []int{1000, 10000} {
		addWideTables(db, made+1, tables)
		made = tables
		db.Admin("GRANT SELECT (id) ON wide.t500 TO stranger")
		db.Admin("VACUUM ANALYZE")
		for _, c := range []struct {
			name, tool string
			caller     *harness.Agent
			arguments  args
		}{
			{"describe_table", "describe_table", reader, args{"table": "t500"}},
			{"search_one", "search_tables", reader, args{"query": "rainfall g500x"}},
			{"search_all", "search_tables", reader, args{"query": "measure"}},
			{"search_ungranted", "search_tables", stranger, args{"query": "id"}},
			{"get_schema", "get_schema", reader, nil},
			{"get_schema_full", "get_schema", reader, args{"compact": false}},
			{"get_schema_path", "get_schema", reader, args{"tables": []string{"t500", "t505"}}},
			{"list_sources", "list_sources", reader, nil},
			{"list_tables", "list_tables", reader, nil},
			{"list_columns", "list_columns", reader, args{"name": "rainfall"}},
			{"database_health", "database_health", reader, nil},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.name, tables), func(b *testing.B) {
				var reply string
				for b.Loop() {
					reply = c.caller.In(b).OK(c.tool, c.arguments)
				}
				require.Less(b, len(reply), reportBudget)
				b.ReportMetric(float64(len(reply)), "reply-bytes")
			})
		}
	}
}
