package statements

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func schemaOf(caller *harness.Agent, tool string) string {
	for _, listed := range caller.List() {
		if listed.Name == tool {
			return harness.ReplyMember(caller.T, string(listed.InputSchema), "properties")
		}
	}
	return ""
}

func TestACompositeParameterTakesAnObject(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TYPE order_line AS (sku text, qty int); CREATE TYPE mood AS ENUM ('glad');
		CREATE TYPE basket AS (lines order_line[], mood mood, "Total" numeric, extra jsonb);
		CREATE FUNCTION label_of(l order_line) RETURNS text IMMUTABLE RETURN (l).sku || (l).qty`)
	db.Admin(`SELECT aidb.create_function_tool('label_of(order_line)'),
		aidb.create_sql_tool('echo', 'd', 'SELECT ${b} AS b', aidb.tool_params(aidb.tool_param('b', 'basket[]', 'd')))`)

	assert.JSONEq(t, `{"l":{"type":"object","description":"A value of type public.order_line",
		"properties":{"sku":{"type":"string"},"qty":{"type":"integer"}}}}`, schemaOf(reader, "label_of"))
	assert.Contains(t, schemaOf(reader, "echo"), `"enum":["glad"]`)
	for _, given := range []string{`{"l":{"qty":2,"sku":"A"}}`, `{"l":"(A,2)"}`, `{"l":"{\"sku\":\"A\",\"qty\":\"2\"}"}`} {
		assert.Equal(t, `[{"label_of":"A2"}]`, reader.OK("label_of", given))
	}
	const baskets = `{"b":[{"lines":[{"sku":"a\"\\,(b) NULL","qty":null},{"sku":"","qty":1},null],"mood":"glad","Total":"0.10","extra":{"k":["\""]}}]}`
	assert.JSONEq(t, "["+baskets+"]", reader.OK("echo", baskets))
	assert.Contains(t, reader.Fails("label_of", `{"l":{"skew":"A"}}`), "unknown argument 'l.skew'; expected: sku, qty")

	db.Admin("ALTER TYPE order_line RENAME ATTRIBUTE sku TO code")
	assert.Equal(t, `[{"label_of":"A2"}]`, reader.OK("label_of", `{"l":{"qty":2,"code":"A"}}`))
}

func TestAVectorParameterTakesAnArray(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	// This stands in for pgvector's type, whose text is a JSON array too.
	db.Admin(`CREATE TYPE vector; CREATE FUNCTION vector_in(cstring) RETURNS vector LANGUAGE internal IMMUTABLE STRICT AS 'json_in';
		CREATE FUNCTION vector_out(vector) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'json_out';
		CREATE TYPE vector (INPUT = vector_in, OUTPUT = vector_out, LIKE = json);
		SELECT aidb.create_sql_tool('near', 'd', 'SELECT ${q}::text AS q, (${more})[1]::text AS more',
			aidb.tool_params(aidb.tool_param('q', 'vector', 'd'), aidb.tool_param('more', 'vector[]', 'd', false)))`)
	assert.Equal(t, `{"type":"array","items":{"type":"number"},"description":"d"}`, harness.ReplyMember(t, schemaOf(reader, "near"), "q"))
	assert.Equal(t, `[{"q":"[1,0,0.5]","more":"[1,2]"}]`, reader.OK("near", `{"q":[1,0,0.5],"more":[[1,2]]}`))
	assert.Equal(t, `[{"q":"[1,0]","more":null}]`, reader.OK("near", `{"q":"[1,0]"}`))
}

func TestAMisplacedParameterIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin("CREATE TABLE books (title text, tags text[])")
	define := func(sql string) string {
		return "SELECT aidb.create_sql_tool('t', 'd', $$" + sql + "$$, aidb.tool_params(aidb.tool_param('t', 'text[]', 'd')), replace => true)"
	}
	for sql, reason := range map[string]string{
		"SELECT * FROM books WHERE title IN (${t})": "= ANY", "SELECT * FROM books WHERE title NOT IN (${t})": "<> ALL",
		"DELETE FROM books WHERE title = ${t}": "= ANY", "SELECT * FROM ${t}": "only for a value", "SELECT * FORM books, ${t}": `near "FORM"`,
	} {
		_, err := db.Exec("postgres", define(sql))
		reported, _ := errors.AsType[*pgconn.PgError](err)
		require.NotNil(t, reported, sql)
		assert.Contains(t, reported.Message+reported.Hint, reason)
	}
	for _, sql := range []string{"SELECT * FROM books WHERE title = ANY (${t}) OR tags IN (${t})", "SELECT * FROM later WHERE title = ANY (${t})"} {
		db.Admin(define(sql))
	}
}
