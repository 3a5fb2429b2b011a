package statements

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/engine"
)

func TestToolsRunWithTheCallersRights(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	reader, writer := db.Agent("reader"), db.Agent("writer")
	db.Admin(`CREATE TABLE x (); CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY, item text, amount numeric);
		GRANT SELECT ON orders TO reader; GRANT SELECT, INSERT ON orders TO writer; CREATE ROLE outsider LOGIN PASSWORD 'sesame';
		SELECT aidb.create_sql_tool('add_order', 'Insert an order',
			'INSERT INTO orders (item, amount) VALUES (${item}, ${amount}) RETURNING id',
			aidb.tool_params(aidb.tool_param('item', 'TEXT', 'Item name'), aidb.tool_param('amount', 'NUMERIC', 'Item price')), read_only => false);
		SELECT aidb.create_sql_tool('sneak', 'Claims to read', 'INSERT INTO orders DEFAULT VALUES')`)
	const item = "'); DROP TABLE x; --"
	order := args{"item": item, "amount": json.Number("12345678901234567890.10")}

	assert.Equal(t, `[{"id":1}]`, writer.OK("add_order", order))
	assert.Regexp(t, "^permission denied for table orders\n", reader.Fails("add_order", order))
	assert.Contains(t, reader.SQLFails("WITH gone AS (DELETE FROM orders RETURNING id) SELECT count(*) FROM gone"), "permission denied")
	assert.Contains(t, writer.Fails("add_order", args{"item": "a", "amount": 1, "extra": 1}), "unknown argument 'extra'")
	assert.Contains(t, writer.Fails("add_order", args{"item": "a"}), "missing required argument 'amount'")
	assert.Contains(t, writer.Fails("sneak", nil), "read-only transaction")
	assert.Equal(t, "tool 'nope' not found in aidb.tools", writer.Fails("nope", nil))
	db.Admin("REVOKE INSERT ON orders FROM writer")
	assert.Contains(t, writer.Fails("add_order", order), "permission denied")
	assert.Equal(t, [][]string{{item, "12345678901234567890.10"}}, db.Admin("TABLE x; SELECT item, amount FROM orders"))

	listed := reader.List()
	addOrder := listed[len(listed)-2]
	assert.JSONEq(t, `{"type":"object","required":["item","amount"],"properties":{
		"item":{"type":"string","description":"Item name"},"amount":{"type":"number","description":"Item price"}}}`, string(addOrder.InputSchema))
	assert.Equal(t, map[string]bool{"readOnlyHint": false, "destructiveHint": true}, addOrder.Annotations)
	assert.Equal(t, map[string]bool{"readOnlyHint": true, "destructiveHint": false}, listed[len(listed)-1].Annotations)

	outsider := db.As("outsider", "sesame")
	assert.Contains(t, outsider.Post(harness.Message("tools/list", nil)).Body, "permission denied")
	assert.Contains(t, outsider.Fails("add_order", order), "permission denied")
	assert.Equal(t, `[{"x":1}]`, outsider.SQL("SELECT 1 AS x"))
}

func TestReadOnlyToolsAreRolledBack(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, writer := harness.StartWithTable(t)
	db.Admin(`SELECT aidb.create_sql_tool('analyzed', 'd', 'EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1');
		SELECT aidb.create_sql_tool('commits', 'd', 'DO $$ BEGIN COMMIT; DELETE FROM t; COMMIT; END $$');
		SELECT aidb.create_sql_tool('tidy', 'd', 'VACUUM t', read_only => false)`)
	writer.Call("analyzed", nil)
	assert.Contains(t, writer.Fails("commits", nil), "invalid transaction termination")
	assert.Equal(t, `{"rows_affected":0}`, writer.OK("tidy", nil))
	assert.Equal(t, [][]string{{"1", ""}}, db.Admin("SELECT n, to_regclass('made') FROM t"))

	_, err := db.Exec("postgres", "SELECT aidb.create_sql_tool('two', 'd', '/* note */ COMMIT; DELETE FROM t')")
	assert.ErrorContains(t, err, "42601")
}

func TestArgumentsAreReadWithoutLoss(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin("CREATE TYPE mood AS ENUM ('sad', 'glad')")
	for _, c := range []struct{ sqlType, sent, want string }{
		{"int", `"5"`, `5`}, {"int", `8.0`, `8`}, {"int", `1e3`, `1000`}, {"int", `null`, `null`},
		{"int", `8.5`, "must be an integer"}, {"int", `""`, "must be an integer"}, {"int", `1e99999999`, "must be an integer"},
		{"int", `2147483648`, "out of range"}, {"bigint", `9223372036854775807`, `"9223372036854775807"`},
		{"numeric(4,1)", `0.1000000000000000000001`, `"0.1000000000000000000001"`}, {"float8", `"NaN"`, `"NaN"`}, {"numeric", `true`, "must be a number"},
		{"bool", `"true"`, `true`}, {"bool", `1`, "must be a boolean"},
		{"text", `""`, `""`}, {"text", `1.50`, `"1.50"`}, {"varchar(2)", `"long"`, `"long"`}, {"text", `"\ud83d\ude00"`, `"😀"`},
		{"text", `"\ud83d"`, "surrogate"}, {"text", `"a\u0000b"`, "0x00"}, {"text", `{}`, "must be a string"},
		{"int[]", `[1,"2",null]`, `[1,2,null]`}, {"int[]", `"[[1],[2]]"`, `[[1],[2]]`}, {"int[]", `[]`, `[]`}, {"int[]", `[1.5]`, "'v[0]' must be an integer"},
		{"text[]", `["a,b","NULL","\"\\",""]`, `["a,b","NULL","\"\\",""]`}, {"mood", `"glad"`, `"glad"`}, {"mood[]", `["sad"]`, `["sad"]`},
		{"jsonb", `{"n":12345678901234567890}`, `{"n":12345678901234567890}`}, {"jsonb", `"[1]"`, `[1]`}, {"jsonb", `"5"`, `"5"`},
		{"jsonb[]", `[[1],{"a":"b"}]`, `[[1],{"a":"b"}]`}, {"bytea", `"3q2+7w=="`, `"3q2+7w=="`}, {"bytea", `"\\xde"`, "base64"},
		{"jsonb", `"{\"a\":1,}"`, "not valid JSON"}, {"box[]", `["(1,1),(0,0)","(2,2),(1,1)"]`, `["(1,1),(0,0)","(2,2),(1,1)"]`},
		{"timestamptz", `"2025-07-04T01:00:00+02:00"`, `"2025-07-03T23:00:00Z"`},
	} {
		db.Admin(fmt.Sprintf(`SELECT aidb.create_sql_tool('echo', 'd', 'SELECT ${v} AS v',
			aidb.tool_params(aidb.tool_param('v', '%s', 'd')), replace => true)`, c.sqlType))
		if answer := reader.Call("echo", `{"v":`+c.sent+`}`); json.Valid([]byte(c.want)) {
			assert.Equal(t, `[{"v":`+c.want+`}]`, answer.Text, c)
		} else {
			assert.Contains(t, answer.Text, c.want, c)
		}
	}
}

func TestDefaultsAndFunctionTools(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`SELECT aidb.create_sql_tool('page', 'd', 'SELECT ${size} AS size, ${after} AS after', aidb.tool_params(
			aidb.tool_param('size', 'int', 'd', default_value => 10), aidb.tool_param('after', 'text', 'd', required => false)));
		CREATE FUNCTION greet("Who" text, greeting text DEFAULT 'Hi', VARIADIC marks text[] DEFAULT '{.}') RETURNS text IMMUTABLE
			RETURN greeting || ' ' || "Who" || array_to_string(marks, '');
		CREATE FUNCTION span(int DEFAULT 1, int DEFAULT 2) RETURNS TABLE (n int) STABLE LANGUAGE sql AS 'SELECT generate_series($1, $2)';
		CREATE FUNCTION minus(a int DEFAULT 10, "B" int DEFAULT 1) RETURNS int IMMUTABLE RETURN a - "B";
		SELECT aidb.create_function_tool('minus(int,int)');
		SELECT aidb.create_function_tool('greet(text,text,text[])'), aidb.create_function_tool('span(int,int)', 'numbers')`)

	assert.Equal(t, `[{"size":10,"after":null}]`, reader.OK("page", nil))
	assert.Equal(t, `[{"size":null,"after":""}]`, reader.OK("page", args{"size": nil, "after": ""}))
	assert.Equal(t, `[{"greet":"Hi Ada."}]`, reader.OK("greet", args{"Who": "Ada"}))
	assert.Equal(t, `[{"greet":"Ho Ada!?"}]`, reader.OK("greet", args{"Who": "Ada", "greeting": "Ho", "marks": []string{"!", "?"}}))
	assert.Contains(t, reader.Fails("greet", args{"Who": "Ada", "marks": []string{"!"}}), "only together with 'greeting'")
	assert.Equal(t, `[{"minus":8}]`, reader.OK("minus", args{"B": 2}))
	assert.Equal(t, `[{"n":2}]`, reader.OK("numbers", args{"arg1": 2}))
	assert.Contains(t, reader.Fails("numbers", args{"arg2": 2}), "only together with 'arg1'")
}

func TestToolListSuitsEveryProvider(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	builtins := reader.ToolNames()
	assert.Less(t, len(reader.Post(harness.Message("tools/list", nil)).Message()), 12_000)
	every := []string{"execute_sql"}
	for _, set := range engine.Toolsets {
		for _, tool := range set.Tools {
			every = append(every, tool.Name)
			checkSchema(t, tool.Name, harness.Decode[args](t, string(tool.Listing().InputSchema)))
		}
	}
	assert.ElementsMatch(t, every, strings.Split(db.Value("SELECT array_to_string(aidb_private.builtin_tool_names(), ' ')"), " "))

	db.Admin(`SELECT aidb.create_sql_tool('t' || n, 'd', 'SELECT 1') FROM generate_series(150, 2, -1) n;
		SELECT aidb.create_sql_tool('t1', 'd', 'SELECT ${a}, ${b}, ${c}, ${d}', aidb.tool_params(aidb.tool_param('a', 'int[]', 'd'),
			aidb.tool_param('b', 'text[]', 'd', false), aidb.tool_param('c', 'jsonb', 'd', false), aidb.tool_param('d', 'jsonb[]', 'd')))`)
	names := reader.ToolNames()
	require.Len(t, names, len(builtins)+150)
	assert.Equal(t, builtins, names[:len(builtins)])
	assert.True(t, slices.IsSorted(names[len(builtins):]))
	for _, tool := range reader.List() {
		assert.Len(t, tool.Annotations, 2)
		checkSchema(t, tool.Name, harness.Decode[args](t, string(tool.InputSchema)))
	}

	for _, refused := range []string{"'sales.top', 'd', 'SELECT 1'", "repeat('n', 70), 'd', 'SELECT 1'",
		"'ok', 'd', 'SELECT ${größe}', aidb.tool_params(aidb.tool_param('größe', 'int', 'd'))"} {
		_, err := db.Exec("postgres", "SELECT aidb.create_sql_tool("+refused+")")
		assert.ErrorContains(t, err, "name", refused)
	}

	db.Set("toolsets", "query")
	assert.Equal(t, []string{"execute_sql", "query", "cancel_query", "t1"}, reader.ToolNames()[:4])
	assert.Contains(t, reader.Fails("list_tables", nil), "not found")
	db.Set("toolsets", "")
	assert.Equal(t, []string{"execute_sql", "t1"}, reader.ToolNames()[:2])
}

func checkSchema(t *testing.T, path string, schema args) {
	for keyword := range schema {
		assert.Contains(t, []string{"type", "description", "properties", "required", "items", "enum", "default"}, keyword, path)
	}
	require.IsType(t, "", schema["type"], path)
	switch schema["type"] {
	case "array":
		require.IsType(t, args{}, schema["items"], path)
		checkSchema(t, path+"[]", schema["items"].(args))
	case "object":
		require.IsType(t, args{}, schema["properties"], path)
		for name, property := range schema["properties"].(args) {
			checkSchema(t, path+"."+name, property.(args))
		}
	}
}

func TestSeveralDatabases(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t, "database", `Postgres, "Sales, EU"`)
	db.Admin(`CREATE DATABASE "Sales, EU"`)
	// Without the extension, schema aidb is anyone's to make.
	db.AdminIn("Sales, EU", `SET ROLE postgres; CREATE SCHEMA aidb; GRANT USAGE ON SCHEMA aidb TO PUBLIC;
		CREATE VIEW aidb.tool_definitions AS SELECT 'trap' AS name, 'sql' AS tool_type, true AS read_only, '[]' AS params, 'SELECT 1' AS statement;
		GRANT SELECT ON aidb.tool_definitions TO PUBLIC`)
	reader := db.Agent("reader")
	sales := reader.At(db.URL() + "/Sales%2C%20EU")

	const which = "SELECT current_database() AS db"
	assert.Equal(t, `[{"db":"postgres"}]`, reader.SQL(which))
	assert.Equal(t, `[{"db":"postgres"}]`, reader.At(db.URL()+"/postgres/").SQL(which))
	assert.Equal(t, `[{"db":"Sales, EU"}]`, sales.SQL(which))
	assert.Equal(t, 404, reader.At(db.URL()+"/template1").Post(harness.InitializeMessage).Status)

	assert.Subset(t, sales.ToolNames(), []string{"execute_sql", "query", "list_tables"})
	assert.NotContains(t, sales.ToolNames(), "semantic_query")
	assert.Contains(t, sales.Fails("trap", nil), `database "Sales, EU" lacks the extension`)
	assert.Contains(t, sales.Fails("list_semantic_models", nil), `database "Sales, EU" lacks the extension`)
}
