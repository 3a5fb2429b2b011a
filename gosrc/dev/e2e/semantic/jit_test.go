package semantic

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// TestOnlyTheCallersSQLIsCompiled lowers the cost at which JIT begins to that of reading a few pages, and calls every tool.
// Compiling can take far longer than running, and no timeout interrupts it.
func TestOnlyTheCallersSQLIsCompiled(t *testing.T) {
	t.Parallel()
	c := harness.StartWith(t, sandbox.Options{Settings: map[string]string{
		"shared_preload_libraries": "mcp_endpoint, pg_stat_statements", "pg_stat_statements.track": "all",
	}})
	analyst := c.AgentWith("analyst", "max_rows_changed", "1000")
	c.Admin(semanticShopSQL + `CREATE EXTENSION pg_stat_statements; GRANT pg_read_all_stats, pg_write_all_data TO analyst;
		GRANT CREATE ON SCHEMA materialized TO analyst; ALTER ROLE analyst SET jit = on; ALTER ROLE analyst SET jit_above_cost = 25`)
	const read, write = "SELECT count(*) AS theirs FROM shop.orders, shop.items WHERE amount > 1", "UPDATE shop.orders AS theirs SET amount = amount"
	calls := map[string]any{
		"query": args{"sql": read}, "explain_query": args{"sql": read}, "execute_sql": args{"sql": write}, "dry_run": args{"sql": write},
		"execute_transaction": harness.Statements(write), "describe_table": args{"table": "orders"}, "search_tables": args{"query": "order"},
		"list_tables": args{"source": "shop"}, "describe_semantic_model": args{"name": "orders"},
		"semantic_query": "{" + revenue + by("customers.region") + "}",
		"materialize":    args{"name": "copy", "sql": read}, "refresh_table": args{"table": "copy"},
	}
	analyst.OK("materialize", calls["materialize"])
	for _, tool := range analyst.ToolNames() {
		if reply := analyst.Call(tool, calls[tool]); calls[tool] != nil {
			assert.False(t, reply.IsError, "%s: %s", tool, reply.Text)
		}
	}
	analyst.Call("suggest_indexes", args{"sql": read})
	analyst.OK("drop_materialized", args{"name": "copy"})
	analyst.Fails("query", args{"sql": "SELECT amont FROM shop.orders"})
	analyst.Fails("semantic_query", args{"measures": []string{"nothing"}})

	const compiled = "FROM pg_stat_statements WHERE jit_functions > 0 AND userid = 'analyst'::regrole AND query "
	assert.Empty(t, c.Admin("SELECT regexp_replace(left(query, 300), '\\s+', ' ', 'g') "+compiled+"NOT LIKE '%theirs%'"))
	assert.Equal(t, "t", c.Value("SELECT count(*) > 0 OR NOT pg_jit_available() "+compiled+"LIKE 'SELECT % AS theirs%'"), "the role's own setting holds for its SQL")
}
