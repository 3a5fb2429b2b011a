// Package materialize holds the tools that keep a query, a file or a URL as a table.
//
// Each call is one transaction. Rows go into a staging table that nobody else can see,
// and only then take the place of the old ones.
package materialize

import "mcp_endpoint/gosrc/tools"

const mayCreate = "has_schema_privilege(to_regnamespace('materialized'), 'CREATE')"

// Toolset is materialize, refresh_table and drop_materialized.
var Toolset = tools.Toolset{
	Name:     "materialize",
	ListedIf: mayCreate,
	Tools:    []tools.Tool{materialize, refreshTable, dropMaterialized},
}

// setUp comes first. Whatever the role's default, each statement must see what was committed before it got its lock.
// A limit on the role's changes does not bind the tables that these tools keep for it.
func setUp(call *tools.Call) error {
	call.Conn.Queue("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
	call.Conn.Queue("SET LOCAL jit = off") // No timeout interrupts it.
	call.Meter.Exempt(schema, "aidb.origin_definitions", "aidb.materialized_origins")
	return call.Meter.Mark()
}

// ownQuery runs a query of this package's and unmarshals its answer. The caller's search path
// is set aside for it alone, since the caller's SQL, types and triggers depend on that.
func ownQuery(call *tools.Call, answer any, sql string, args ...any) error {
	return call.Conn.Aside(func() error {
		call.Conn.Queue("SET LOCAL search_path = pg_catalog, pg_temp")
		return call.Conn.QueryJSON(answer, sql, args...)
	})
}
