package schema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/engine"
)

// wordyCalls has arguments for each built-in tool, and for one of the user's, that give a long reply where it can have one.
func wordyCalls() map[string]args {
	columns := make([]string, 900)
	for i := range columns {
		columns[i] = fmt.Sprintf("true AS a_column_with_a_very_long_name_%d", i)
	}
	const texts = "SELECT id, repeat('x', 5000) AS text FROM wordy"
	return map[string]args{
		"get_schema": nil, "list_sources": nil, "list_tables": nil, "list_columns": nil, "list_semantic_models": nil,
		"top_queries": nil, "database_health": nil, "own_tool": nil,
		"search_tables":           {"query": "wordy"},
		"describe_table":          {"table": "wordy"},
		"describe_semantic_model": {"name": "wordy"},
		"semantic_query":          {"dimensions": []string{"wordy.d1"}},
		"query":                   {"sql": texts},
		"execute_sql":             {"sql": texts},
		"execute_transaction":     harness.Statements("UPDATE wordy SET id = id"),
		"dry_run":                 {"sql": "UPDATE wordy SET id = id RETURNING *"},
		"cancel_query":            {"query_id": "none"},
		"explain_query":           {"sql": strings.Repeat("TABLE wordy UNION ALL ", 900) + "TABLE wordy"},
		"suggest_indexes":         {"sql": []string{texts}},
		"materialize":             {"name": "made", "sql": "SELECT " + strings.Join(columns, ", ")},
		"refresh_table":           {"table": "kept"},
		"drop_materialized":       {"name": "none"},
	}
}

func TestEveryToolObeysTheCapAndTheBudget(t *testing.T) {
	t.Parallel()
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{
		"shared_preload_libraries": "mcp_endpoint, pg_stat_statements", "edb.endpoints_mcp_toolsets": "all",
	}})
	agent := db.Agent("agent")
	db.Admin(`CREATE EXTENSION pg_stat_statements; GRANT CREATE ON SCHEMA materialized TO agent;
		CREATE TABLE wordy AS SELECT n AS id, repeat(n::text, 3000) AS text FROM generate_series(1, 20) AS n; GRANT ALL ON wordy TO agent;
		COMMENT ON TABLE wordy IS '` + strings.Repeat("é", 30000) + `';
		SELECT aidb.create_sql_tool('own_tool', 'Reads.', 'TABLE wordy');
		SELECT aidb.create_semantic_model(jsonb_build_object('name', 'wordy', 'source', 'public.wordy', 'description', repeat('x', 400), 'dimensions',
			(SELECT jsonb_agg(jsonb_build_object('name', 'd' || n, 'expr', 'text', 'description', repeat('x', 900))) FROM generate_series(1, 60) AS n)))`)
	agent.OK("materialize", args{"name": "kept", "sql": "SELECT 1 AS n"})
	calls := wordyCalls()
	for _, set := range engine.Toolsets {
		for _, tool := range set.Tools {
			require.Contains(t, calls, tool.Name)
		}
	}
	if db.Value("SELECT count(*) FROM pg_available_extensions WHERE name = 'hypopg'") == "0" {
		delete(calls, "suggest_indexes")
	} else {
		db.Admin("CREATE EXTENSION hypopg")
	}

	for _, size := range []int{10, 100, 400} {
		db.Admin("ALTER ROLE agent SET edb.endpoints_mcp_max_result_bytes = " + strconv.Itoa(size))
		for tool, arguments := range calls {
			reply := agent.Call(tool, arguments)
			if reply.IsError {
				assert.Contains(t, reply.Text, "max_result_bytes", tool)
			} else {
				assert.LessOrEqual(t, len(reply.Text), size, tool)
				assert.True(t, json.Valid([]byte(reply.Text)), reply.Text)
			}
		}
		if size == 100 {
			assert.Equal(t, "t", db.Value("SELECT to_regclass('materialized.made') IS NULL"))
			assert.Contains(t, agent.OK("query", args{"sql": "SELECT 1 AS n"}), `"rows":[[1]]`, "what fits is sent")
		}
	}

	db.Admin("ALTER ROLE agent RESET ALL")
	delete(calls, "execute_sql") // These two answer whole, or fail.
	delete(calls, "own_tool")
	for _, size := range []int{1000, 40 << 10} {
		db.Admin("ALTER ROLE agent SET edb.endpoints_mcp_reply_budget = " + strconv.Itoa(size))
		for tool, arguments := range calls {
			reply := agent.OK(tool, arguments)
			assert.LessOrEqual(t, len(reply), size, tool)
			assert.True(t, json.Valid([]byte(reply)), reply)
		}
	}
	assert.Contains(t, agent.OK("materialize", calls["materialize"]), `"totals":{"columns":900}`)
	assert.Contains(t, agent.OK("describe_semantic_model", calls["describe_semantic_model"]), `"truncated":true`)
}

func TestAHintNamesWhatItsReaderSets(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	name := "edb.endpoints_mcp_max_rows"
	if harness.Serving() {
		name = "--max-rows"
	}
	reader := harness.Start(t, "max_rows", "2").Agent("reader")
	assert.Contains(t, reader.OK("query", args{"sql": "VALUES (1), (2), (3)"}), "past "+name+" (2)")
}
