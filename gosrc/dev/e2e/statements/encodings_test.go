package statements

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// Byte 129 has no UTF-8 form in these databases. Were Postgres asked to report the setting, it would repeat its error forever.
// So this cluster logs nothing, and like every other it is stopped in immediate mode.
func TestAnErrorUnderASavepointLeavesNoBackendInAnyEncoding(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartWith(t, sandbox.Options{Settings: map[string]string{
		"log_min_messages": "panic", harness.Setting + "call_timeout": "5s", harness.Setting + "database": "postgres, sql_ascii, win1252",
	}})
	const garble = "SELECT length(set_config('TimeZone', '<' || chr(129) || '>+3', true)) AS n"
	agent := db.Agent("writer")
	for _, encoding := range []string{"sql_ascii", "win1252"} {
		db.Admin(fmt.Sprintf("CREATE DATABASE %s TEMPLATE template0 ENCODING '%[1]s' LOCALE 'C'", encoding))
		db.AdminIn(encoding, `CREATE EXTENSION mcp_endpoint; GRANT CREATE ON SCHEMA materialized TO writer;
			CREATE TABLE "é" AS SELECT 0 AS n; GRANT ALL ON "é" TO writer`)
		writer := agent.At(db.URL() + "/" + encoding)

		// The swap fails under a savepoint.
		writer.OK("materialize", args{"name": "m", "sql": "SELECT 1 AS n"})
		db.AdminIn(encoding, `ALTER TABLE materialized.m ADD CONSTRAINT "é" CHECK (n = 1)`)
		require.Regexp(t, `(?s)"é".*SQLSTATE: 23514`, writer.Fails("materialize", args{"name": "m", "sql": garble}))

		// Measuring the changes runs out of time under one, unless Postgres is very quick.
		const update = `UPDATE "é" SET n = n + 1`
		hasty := writer.Call("execute_transaction", harness.Statements(update, garble, "SET LOCAL jit_above_cost = 0", "SET LOCAL statement_timeout = 1"))
		require.Regexp(t, `SQLSTATE: 57014|"committed":true`, hasty.Text)
		assert.Equal(t, hasty.IsError, writer.SQL(`TABLE "é"`) == `[{"n":0}]`)

		assert.Contains(t, writer.OK("execute_transaction", harness.Statements(update, garble)), `"table":"public.\"é\""`)
	}
	db.AwaitNoBackends()
}
