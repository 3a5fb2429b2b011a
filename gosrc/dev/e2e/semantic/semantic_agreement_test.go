package semantic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

func derivedSQL(name, expression string) string {
	return metricSQL(fmt.Sprintf(`{"name": %q, "kind": {"derived": {"expr": %q}}}`, name, expression))
}

// TestRulesInSQLAndGoAgree covers each rule that the extension applies to a definition and the endpoint to a call.
func TestRulesInSQLAndGoAgree(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)

	t.Run("the type of a derived metric", func(t *testing.T) {
		for _, expression := range []string{
			"{orders.revenue}/{orders.count} -- order's size",
			"{orders.revenue} /* it's /* a */ {nested} / comment */ / 2",
			"{orders.count} + length('a/b') + length($$'/{$$) + length($q$ $$ / $q$)",
			`length(E'\'') / {orders.count}`,
			`(SELECT {orders.count} AS "it's") / 2`,
			"{orders.count} OPERATOR(pg_catalog./ ) 2",
			"|/ {orders.count}",
			"({orders.latest} - '2025-03-31') / 2",
		} {
			c.Admin(derivedSQL("m", expression))
			answered := harness.Decode[struct{ Types []string }](t, analyst.In(t).OK("semantic_query", `{"measures":["m"]}`)).Types
			assert.Equal(t, c.Value("SELECT typname FROM aidb.metrics JOIN pg_type ON oid = sql_type::regtype WHERE name = 'm'"), answered[0], expression)
		}
	})

	t.Run("operators and their numbers of values", func(t *testing.T) {
		segment := func(filter string) error {
			_, err := c.Exec("postgres", modelSQL(`{"name": "m", "source": "shop.items", "segments": [{"name": "s"`+filter+`}]}`))
			return err
		}
		assert.Equal(t, strings.Join(semantic.Operators, ", "),
			c.Value(`SELECT substring(prosrc FROM '[{](equals[^}]*)') FROM pg_proc WHERE proname = 'compile_segment'`))
		for _, op := range semantic.Operators {
			for count := range 4 {
				filter := where("orders.status", op, []string{"a", "b", "c"}[:count]...)
				assert.Equal(t, segment(filter) != nil, analyst.In(t).Call("semantic_query", "{"+revenue+filter+"}").IsError, filter)
			}
		}
	})

	t.Run("params in a predicate", func(t *testing.T) {
		for predicate, valid := range map[string]bool{
			"kind = ${param:a_1} OR kind = ${param:_B}": true, "kind=${param:a}--'": true, "${param:a}=kind": true,
			"kind = ${param:1a}": false, "kind = ${param:é}": false, "kind = ${a}": false, "kind = ${param: a}": false, "kind = $1": false,
		} {
			_, refused := c.Exec("postgres", modelSQL(fmt.Sprintf(`{"name": "m", "source": "shop.items", "safety": {"required_predicates": [%q]}}`, predicate)))
			_, unbound := sqltext.ReplaceParams(predicate, func(string) (string, error) { return "NULL", nil })
			assert.Equal(t, []bool{valid, valid}, []bool{refused == nil, unbound == nil}, predicate)
		}
	})

	t.Run("tool schemas", func(t *testing.T) {
		c.Admin(`CREATE TYPE mood AS ENUM ('up', 'down');
			CREATE FUNCTION probe(a text, b int, c numeric, d boolean, e int[], f mood) RETURNS int LANGUAGE sql AS 'SELECT 1';
			COMMENT ON FUNCTION probe IS 'A probe';
			SELECT aidb.create_function_tool(oid) FROM pg_proc WHERE proname = 'probe'`)
		listing := (&tools.Tool{Params: []tools.Param{
			{Name: "a", Kind: tools.String, Required: true}, {Name: "b", Kind: tools.Integer, Required: true},
			{Name: "c", Kind: tools.Number, Required: true}, {Name: "d", Kind: tools.Boolean, Required: true},
			{Name: "e", Kind: tools.Integer, Array: true, Required: true}, {Name: "f", Kind: tools.String, Enum: []string{"up", "down"}, Required: true},
		}}).Listing()
		assert.JSONEq(t, string(listing.InputSchema), c.Value(`SELECT jsonb_set(input_schema, '{properties}',
			(SELECT jsonb_object_agg(key, value - 'description') FROM jsonb_each(input_schema -> 'properties'))) FROM aidb.get_mcp_tools()`))
	})
}

func TestMetricsFollowTheirModels(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	amendModel(c, "orders", `{"measures": [{"name": "last", "agg": "max", "expr": "ship_on"}]}`)
	c.Admin(derivedSQL("z_last", "{orders.last}") + derivedSQL("a_last", "{z_last}"))
	amendModel(c, "orders", `{"measures": [{"name": "last", "agg": "max", "expr": "placed"}]}`)
	for _, member := range []string{"orders.last", "z_last", "a_last"} {
		assert.Equal(t, `[["void","2025-03-30T22:30:00Z"]]`, ask(analyst, `"measures":["`+member+`"]`+by("orders.status")+inBerlin+
			where(member, "equals", "2025-03-31T00:30+02:00")), member)
	}
}

func TestSemanticRepliesObeyTheCap(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`SELECT aidb.create_semantic_model(jsonb_build_object('name', 'm' || n, 'source', 'shop.items', 'description', repeat('"', 200), 'dimensions',
			(SELECT jsonb_agg(jsonb_build_object('name', 'd' || i, 'expr', 'kind')) FROM generate_series(1, 200) AS i WHERE n = 1)))
		FROM generate_series(1, 20) AS n`)
	c.Set("max_result_bytes", "4096")
	for _, reply := range []string{analyst.OK("list_semantic_models", nil), analyst.OK("describe_semantic_model", args{"name": "m1"})} {
		assert.LessOrEqual(t, len(reply), 4096)
		assert.Contains(t, reply, `"truncated":true`)
	}
}
