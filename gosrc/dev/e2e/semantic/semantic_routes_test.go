package semantic

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestADraftWithTwoKeysToOneTableNeedsVia(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE TABLE shop.airports (code text PRIMARY KEY, city text); INSERT INTO shop.airports VALUES ('OSL', 'Oslo'), ('LIM', 'Lima');
		CREATE TABLE shop.flights (origin text REFERENCES shop.airports, destination text REFERENCES shop.airports, seats int);
		ALTER TABLE shop.flights ADD FOREIGN KEY (origin) REFERENCES shop.airports;
		INSERT INTO shop.flights VALUES ('OSL', 'LIM', 100), ('LIM', 'OSL', 7); GRANT SELECT ON ALL TABLES IN SCHEMA shop TO analyst;
		SELECT aidb.create_semantic_model(aidb.draft_semantic_model(t)) FROM unnest('{shop.flights, shop.airports}'::regclass[]) AS t`)
	seats := measures(`"flights.sum_seats"`) + by("airports.city")
	assert.Regexp(t, `(?s)is ambiguous.*"via": \["flights.origin"\].*"via": \["flights.destination"\]`, askFails(analyst, seats))
	assert.Equal(t, `[["Lima",7],["Oslo",100]]`, ask(analyst, seats+`,"via":["flights.origin"]`))
	assert.Equal(t, `[["Lima",100],["Oslo",7]]`, ask(analyst, seats+`,"via":["flights.destination"]`))

	amendModel(c, "items", `{"dimensions": [{"name": "state", "expr": "{orders.status}"}]}`)
	assert.Equal(t, `[["paid",2],["void",1],[null,1]]`, ask(analyst, measures(`"items.count"`)+by("items.state")+`,"via":["items.order"]`))
}

func TestAReferenceWithTwoRoutesIsRefusedWhenDefined(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`CREATE TABLE shop.dept (id int PRIMARY KEY, name text, head int); INSERT INTO shop.dept VALUES (1, 'Sales', 5);
		CREATE TABLE shop.emp (id int PRIMARY KEY, dept int); INSERT INTO shop.emp VALUES (5, 1), (6, 1); GRANT SELECT ON ALL TABLES IN SCHEMA shop TO analyst`)
	dept := func(kind, on string) string {
		return modelSQL(fmt.Sprintf(`{"name": "dept", "source": "shop.dept", "dimensions": [{"name": "name", "expr": "name"}],
			"relationships": [{"name": "r", "kind": %q, "target": "emp", "on": %q}]}`, kind, on))
	}
	emp := modelSQL(`{"name": "emp", "source": "shop.emp", "dimensions": [{"name": "unit", "expr": "{dept.name}"}], "measures": [{"name": "count", "agg": "count"}],
		"relationships": [{"name": "dept", "kind": "many_to_one", "target": "dept", "on": "this.dept = dept.id"}]}`)
	headed := dept("one_to_one", "this.head = emp.id")

	_, err := c.Exec("postgres", headed+emp)
	assert.ErrorContains(t, err, `dimensions[0].expr: more than one route leads from "emp" to {dept.name}`)
	c.Admin(dept("one_to_many", `(THIS."id"=Emp.dept) -- the same link`) + emp)
	_, err = c.Exec("postgres", headed)
	assert.ErrorContains(t, err, `relationships: dimensions[0].expr of model "emp": more than one route leads`)
	assert.Equal(t, `[["Sales",2]]`, ask(analyst, measures(`"emp.count"`)+by("emp.unit")))
}

// edge is a relationship between two of the models m0 to m4, on one of two pairs of columns.
type edge struct {
	from, to, key int
	kind          string
}

func (e edge) name() string { return fmt.Sprintf("to%d_%d", e.to, e.key) }

func randomEdges(r *rand.Rand, count int, kinds ...string) (edges []edge) {
	for len(edges) < count {
		e := edge{r.IntN(5), r.IntN(5), r.IntN(2), kinds[r.IntN(len(kinds))]}
		if e.from != e.to && !slices.ContainsFunc(edges, func(other edge) bool { return other.from == e.from && other.name() == e.name() }) {
			edges = append(edges, e)
		}
	}
	return edges
}

func defineGraph(c *harness.Cluster, edges []edge) {
	script := "DELETE FROM aidb.model_definitions;"
	for model := range 5 {
		var relationships []string
		for _, e := range edges {
			if e.from == model {
				relationships = append(relationships, fmt.Sprintf(`{"name": %q, "kind": %q, "target": "m%d", "on": "this.%s = m%[3]d.%[4]s"}`,
					e.name(), e.kind, e.to, []string{"id", "amount"}[e.key]))
			}
		}
		script += modelSQL(fmt.Sprintf(`{"name": "m%d", "source": "shop.refunds", "dimensions": [{"name": "id", "expr": "id"}],
			"measures": [{"name": "count", "agg": "count"}], "relationships": [%s]}`, model, strings.Join(relationships, ", ")))
	}
	c.Admin(script)
}

// A reference is forced past the check of its definition, to see what a request would make of it.
func TestDefinitionsAndRequestsAgreeOnTheRouteOfAReference(t *testing.T) {
	t.Parallel()
	c, analyst := semanticShop(t)
	r, outcomes := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for range 12 {
		edges := randomEdges(r, 9, "many_to_one", "many_to_one", "one_to_one", "one_to_many", "many_to_many")
		defineGraph(c, edges)
		for target := 1; target < 5; target++ {
			c.Admin(fmt.Sprintf(`UPDATE aidb.model_definitions SET members = jsonb_set(members, '{dimensions, 0, sql}', '"({m%d.id})"') WHERE name = 'm0'`, target))
			routes := c.Value(fmt.Sprintf("SELECT least(aidb_private.count_routes('m0', 'm%d'), 2)", target))
			outcomes[routes] = true
			assert.Contains(t, analyst.Call("semantic_query", `{"dimensions":["m0.id"],"explain":true}`).Text,
				map[string]string{"0": "no to-one relationships", "1": `"sql":`, "2": "is ambiguous"}[routes], "%v to m%d", edges, target)
		}
	}
	assert.Len(t, outcomes, 3)
}

func TestViaSpellsAnyPath(t *testing.T) {
	t.Parallel()
	c, analyst := semanticShop(t)
	r, spelled := rand.New(rand.NewPCG(3, 4)), 0
	for range 8 {
		edges := slices.DeleteFunc(randomEdges(r, 12, "many_to_one"), func(e edge) bool { return e.from > e.to })
		defineGraph(c, edges)
		var walk func(at int, path string, via []string)
		walk = func(at int, path string, via []string) {
			for other := 1; other < 5 && via != nil; other++ {
				dimensions := slices.Compact([]string{fmt.Sprintf("m%d.id", at), fmt.Sprintf("m%d.id", other)})
				reply := analyst.Call("semantic_query", args{"measures": []string{"m0.count"}, "dimensions": dimensions, "via": via, "explain": true})
				if reply.IsError {
					assert.NotEqual(t, at, other, reply.Text)
					assert.Regexp(t, fmt.Sprintf(`'m0' (to 'm%d' is ambiguous|and 'm%[1]d')`, other), reply.Text, "only the other join may fail")
					continue
				}
				var explained struct{ Routes []struct{ Taken string } }
				assert.NoError(t, json.Unmarshal([]byte(reply.Text), &explained))
				for _, route := range explained.Routes {
					if strings.Contains(route.Taken, fmt.Sprintf("m%d (by", at)) {
						assert.Equal(t, path+" (by "+via[len(via)-1]+")", route.Taken, "%v", edges)
						spelled++
					}
				}
			}
			for _, e := range edges {
				if e.from == at {
					walk(e.to, fmt.Sprintf("%s -> m%d", path, e.to), append(slices.Clip(via), fmt.Sprintf("m%d.%s", at, e.name())))
				}
			}
		}
		walk(0, "m0", nil)
	}
	assert.Greater(t, spelled, 20)
}
