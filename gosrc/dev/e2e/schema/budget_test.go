package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/sqltext"
)

var cutCell = regexp.MustCompile(`(?s)^(.*)…\[\+(\d+) bytes\]$`)

type fittedReply struct {
	Columns    []string
	Rows       [][]json.RawMessage
	RowCount   int `json:"row_count"`
	Truncated  bool
	CutColumns []string `json:"cut_columns"`
	Hint       string
}

func TestBudgetCutsCellsBeforeRows(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "max_result_bytes", "1MB")
	reader, other := db.Agent("reader"), db.Agent("other")
	db.Admin(`ALTER ROLE reader SET edb.endpoints_mcp_reply_budget = '4kB';
		CREATE TABLE docs AS SELECT n, repeat('9', 200)::numeric AS huge, 'short' AS title, repeat('é', 300000) AS body,
			ARRAY(SELECT generate_series(1, 1536)) AS embedding FROM generate_series(1, 5) AS n;
		GRANT SELECT ON docs TO PUBLIC`)

	text := reader.OK("query", args{"sql": "TABLE docs"})
	reply := harness.Decode[fittedReply](t, text)
	assert.InDelta(t, 4096-50, len(text), 50)
	assert.Equal(t, 5, reply.RowCount)
	assert.False(t, reply.Truncated)
	assert.Equal(t, []string{"body", "embedding"}, reply.CutColumns)
	assert.Contains(t, reply.Hint, "substr")
	assert.Regexp(t, `\[5,"9{200}","short","é+…\[\+599\d+ bytes\]","\[1,2,3,[\d,]+…\[\+\d+ bytes\]"\]`, text)

	one := args{"sql": "SELECT body FROM docs LIMIT 1", "max_bytes": 700000}
	assert.NotContains(t, reader.OK("query", one), "…")
	assert.Less(t, len(reader.OK("query", args{"sql": "TABLE docs", "max_bytes": 1e9})), 1<<20+1)
	assert.Greater(t, len(reader.SQL("SELECT body FROM docs LIMIT 1")), 600000)
	assert.Contains(t, reader.Fails("query", args{"sql": "TABLE docs", "max_bytes": 100}), "a larger max_bytes")
	assert.Contains(t, reader.Fails("query", args{"sql": "TABLE docs", "max_bytes": 0}), "at least 1")

	unbounded := harness.Decode[fittedReply](t, other.OK("query", args{"sql": "TABLE docs"}))
	assert.Equal(t, 1, unbounded.RowCount)
	assert.Empty(t, unbounded.CutColumns)

	// Records that hold a type of the user's wait for the end of the statement.
	db.Admin("CREATE TYPE mood AS ENUM ('fine')")
	assert.Equal(t, 5, harness.Decode[fittedReply](t, reader.OK("query", args{"sql": "SELECT ROW('fine'::mood, body) FROM docs"})).RowCount)
	assert.Contains(t, reader.OK("query", args{"sql": "SELECT repeat('x', 40000000)"}), "too large to cut")
	assert.Contains(t, reader.OK("query", args{"sql": "SET work_mem = '1MB'"}), `"rows":[],"row_count":0,"truncated":false`)
}

func TestTruncatedReplyNamesItsCap(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "max_rows", "2000", "max_result_bytes", "64kB")
	reader, bounded := db.Agent("reader"), db.Agent("bounded")
	db.Admin("ALTER ROLE bounded SET edb.endpoints_mcp_reply_budget = 2000; CREATE TYPE geometry AS (x int)")
	const many, wide = "SELECT generate_series(1, 9000)", "SELECT repeat('x', 90) FROM generate_series(1, 900)"
	named := fault.AsSetting
	for hint, reply := range map[string]string{
		"past max_rows (1000)":                           reader.OK("query", args{"sql": many}),
		"past " + named("max_rows") + " (2000)":          reader.OK("query", args{"sql": many, "max_rows": 5000}),
		"pass " + named("max_result_bytes") + " (65536)": reader.OK("query", args{"sql": wide}),
		"pass max_bytes (500)":                           reader.OK("query", args{"sql": wide, "max_bytes": 500}),
		"pass " + named("reply_budget") + " (2000)":      bounded.OK("query", args{"sql": wide}),
	} {
		assert.Contains(t, reply, hint)
		assert.Contains(t, reply, "order by a unique key")
	}
	assert.Contains(t, reader.OK("query", args{"sql": "SELECT NULL::geometry"}), "ST_AsText")
}

// randomCell draws the SQL of a column. It may use n, the number of the row.
func randomCell(t *rapid.T) string {
	unit := sqltext.QuoteLiteral(rapid.StringOfN(rapid.RuneFrom([]rune("ab \"\\\n\x01é…😀<")), 1, 4, -1).Draw(t, "unit"))
	length := fmt.Sprintf("(n * 7919 + %d) %% %d", rapid.IntRange(0, 999).Draw(t, "shift"), rapid.SampledFrom([]int{2, 40, 150, 3000}).Draw(t, "longest"))
	return strings.NewReplacer("UNIT", unit, "LENGTH", length).Replace(rapid.SampledFrom([]string{
		"n", "date '2020-01-01' + n", "NULL::text", "('1' || repeat('0', LENGTH))::numeric", "repeat(UNIT, LENGTH)", "nullif(repeat(UNIT, LENGTH), '')",
		"convert_to(repeat(UNIT, LENGTH), 'UTF8')", "array_fill(UNIT::text, ARRAY[LENGTH])", "jsonb_build_object('k', repeat(UNIT, LENGTH))",
		"to_jsonb(repeat(UNIT, LENGTH))", "ROW(n, repeat(UNIT, LENGTH))",
	}).Draw(t, "column"))
}

func TestBudgetHoldsAndMarksEveryCut(t *testing.T) {
	t.Parallel()
	reader := harness.Start(t, "reuse_connections", "on").Agent("reader")
	rapid.Check(t, func(rt *rapid.T) {
		columns := rapid.SliceOfN(rapid.Custom(randomCell), 1, 6).Draw(rt, "columns")
		for i := range columns {
			columns[i] += " AS c" + strconv.Itoa(i)
		}
		sql := fmt.Sprintf("SELECT %s FROM generate_series(1, %d) AS n", strings.Join(columns, ", "), rapid.IntRange(0, 40).Draw(rt, "rows"))
		budget := rapid.SampledFrom([]int{600, 1500, 5000, 30000}).Draw(rt, "budget") + rapid.IntRange(0, 500).Draw(rt, "more")
		wholeText, text := reader.OK("query", args{"sql": sql}), reader.OK("query", args{"sql": sql, "max_bytes": budget})
		require.LessOrEqual(rt, len(text), budget)
		if len(wholeText) <= budget {
			require.Equal(rt, wholeText, text)
		}

		whole, reply := harness.Decode[fittedReply](t, wholeText), harness.Decode[fittedReply](t, text)
		require.Len(rt, reply.Rows, reply.RowCount)
		require.Equal(rt, reply.RowCount < whole.RowCount, reply.Truncated)
		cut := map[string]bool{}
		for r, row := range reply.Rows {
			require.Len(rt, row, len(columns))
			for c, cell := range row {
				exact := string(whole.Rows[r][c])
				if string(cell) == exact {
					continue
				}
				require.Greater(rt, len(exact), 100, "a short value was cut")
				require.NotContains(rt, columns[c], "numeric")
				if exact[0] == '"' {
					exact = harness.Decode[string](t, exact)
				}
				parts := cutCell.FindStringSubmatch(harness.Decode[string](t, string(cell)))
				require.NotNil(rt, parts, "%s is not marked", cell)
				require.True(rt, strings.HasPrefix(exact, parts[1]))
				require.Equal(rt, strconv.Itoa(len(exact)-len(parts[1])), parts[2])
				cut[reply.Columns[c]] = true
			}
		}
		require.ElementsMatch(rt, slices.DeleteFunc(reply.Columns, func(name string) bool { return !cut[name] }), reply.CutColumns)
		require.Equal(rt, reply.Truncated || len(cut) > 0, reply.Hint != "")
	})
}

func TestBudgetCountsTheNamesInAHint(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "reply_budget", "1000")
	reader := db.Agent("reader")
	var tables []string
	for n := range 12 {
		tables = append(tables, sqltext.QuoteIdent(strconv.Itoa(n)+strings.Repeat("\x01", 60)))
		db.Admin(fmt.Sprintf("CREATE TABLE %s (); GRANT SELECT ON %[1]s TO reader", tables[n]))
	}
	reply := reader.OK("get_schema", args{"tables": tables})
	assert.Contains(t, reply, "No foreign keys lead")
	assert.LessOrEqual(t, len(reply), 1000)
}

func TestBudgetBoundsTheSchemaAndDiagnosticsTools(t *testing.T) {
	t.Parallel()
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{"shared_preload_libraries": "mcp_endpoint, pg_stat_statements"}})
	reader := db.Agent("reader")
	addWideTables(db, 1, 60)
	db.Admin(`CREATE EXTENSION pg_stat_statements; GRANT pg_read_all_stats TO reader; GRANT INSERT ON wide.t1 TO reader;
		INSERT INTO wide.t2 (id, measure_1) SELECT n, n FROM generate_series(1, 99) AS n; ANALYZE wide.t2;
		COMMENT ON TABLE wide.t2 IS '` + strings.Repeat(`"é`, 3000) + `';
		DO $$BEGIN FOR n IN 1..40 LOOP
			EXECUTE format('CREATE INDEX ON wide.t2 (parent); CREATE SCHEMA tenant_with_a_long_name_%s AUTHORIZATION reader', n); END LOOP; END$$;
		SELECT ` + strings.Repeat("measure_1, ", 400) + "id FROM wide.t1")
	calls := []struct {
		tool      string
		arguments args
	}{
		{"get_schema", nil}, {"get_schema", args{"compact": false}}, {"get_schema", args{"tables": []string{"t1", "t60"}}},
		{"list_sources", nil}, {"list_tables", nil}, {"list_columns", nil}, {"search_tables", args{"query": "rainfall"}},
		{"search_tables", args{"query": "rainfall nothing"}}, {"describe_table", args{"table": "t2"}}, {"top_queries", nil}, {"database_health", nil},
		{"explain_query", args{"sql": strings.Repeat("TABLE wide.t1 UNION ALL ", 200) + "TABLE wide.t1"}},
		{"dry_run", args{"sql": "INSERT INTO wide.t1 (id) SELECT generate_series(1, 20) RETURNING *"}},
	}
	whole := make([]string, len(calls))
	for i, c := range calls {
		whole[i] = reader.OK(c.tool, c.arguments)
	}
	for _, budget := range []int{1000, 1777, 3000, 8192} {
		db.Admin(fmt.Sprintf("ALTER ROLE reader SET edb.endpoints_mcp_reply_budget = %d", budget))
		db.AwaitNoBackends()
		for i, c := range calls {
			reply := reader.OK(c.tool, c.arguments)
			assert.LessOrEqual(t, len(reply), budget, "%s %.100v", c.tool, c.arguments)
			if reply != whole[i] {
				assert.Contains(t, reply, `"truncated":true,"hint":"`, "%s under %d", c.tool, budget)
			}
		}
	}
}
