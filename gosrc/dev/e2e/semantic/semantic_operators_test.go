package semantic

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

const (
	mailSQL = `CREATE EXTENSION citext; CREATE DOMAIN shop.address AS citext;
		CREATE TABLE shop.users (email citext PRIMARY KEY, team citext); INSERT INTO shop.users VALUES ('Ann@x', 'Red');
		CREATE TABLE shop.logins (email shop.address, n int, note text, at timestamptz);
		INSERT INTO shop.logins VALUES ('Ann@x', 1, 'Ann@x'), ('ANN@X', 2, 'Ann@x'), ('ann@x', 3, NULL), ('bob@x', 10, NULL);
		CREATE FUNCTION shop.folded(text) RETURNS citext RETURN $1;
		GRANT SELECT ON ALL TABLES IN SCHEMA shop TO PUBLIC;`
	usersSpec  = `{"name": "u", "source": "shop.users", "dimensions": [{"name": "team", "expr": "team"}]}`
	loginsSpec = `{"name": "logins", "source": "shop.logins", "measures": [{"name": "n", "agg": "sum", "expr": "n"}],
		"relationships": [{"name": "user", "kind": "many_to_one", "target": "u", "on": "this.email = u.email"}]}`
	loginsByTeam = `"measures":["logins.n"],"dimensions":["u.team"]`
)

func TestCitextComparesAsInPsql(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(mailSQL + modelSQL(loginsSpec) + modelSQL(usersSpec))
	assert.Equal(t, `[["Red",6],[null,10]]`, ask(analyst, loginsByTeam), "the target came later")
	amendModel(c, "logins", `{}`)
	amendModel(c, "u", `{"relationships": [{"name": "logins", "kind": "one_to_many", "target": "logins", "on": "this.email = logins.email"}]}`)
	assert.Equal(t, `[["Red",6],[null,10]]`, ask(analyst, loginsByTeam), "it came first, and both ends declare the link")

	for _, condition := range []string{
		"email = 'ANN@x'", "email <> 'ANN@x' -- all others", "email IN ('ANN@x', 'BOB@X')", "email NOT LIKE 'A%'", "email > 'B'", "email ~ '^B'",
		"strpos(email, 'NN') > 0", "email = note", "email::text = 'Ann@x'", "email = 'ann' || '@x'", "note::public.citext = 'ANN@X'",
		"CASE WHEN email = 'BOB@x' THEN n > 5 ELSE n = 1 END", "EXISTS (SELECT FROM shop.users WHERE users.email = logins.email)",
		"EXISTS (SELECT FROM shop.users WHERE team = 'RED')", "shop.folded(note) = 'ANN@X'",
	} {
		amendModel(c, "logins", fmt.Sprintf(`{"dimensions": [{"name": "is", "expr": %[1]q}], "measures": [{"name": "n", "agg": "sum", "expr": "n"},
			{"name": "some", "agg": "sum", "expr": "n", "filters": [%[1]q]}, {"name": "own", "agg": {"custom": {"sql": %[2]q}}}]}`,
			condition, "sum(n) FILTER (WHERE "+condition+"\n)"))
		want := c.Value("SELECT sum(n) FROM shop.logins WHERE " + condition)
		assert.Equal(t, "[["+want+","+want+"]]", ask(analyst, measures(`"logins.some","logins.own"`)), condition)
		assert.Equal(t, "[["+want+"]]", ask(analyst, measures(`"logins.n"`)+where("logins.is", "equals", "true")), condition)
	}
	amendModel(c, "logins", `{"dimensions": [{"name": "red", "expr": "{u.team} = 'RED' AND {u.team} <> 'blue'"}]}`)
	assert.Equal(t, `[[true,6],[null,10]]`, ask(analyst, measures(`"logins.n"`)+by("logins.red")))
	assert.Empty(t, c.Admin("SELECT * FROM aidb.check_semantic_models()"))
}

func TestTheLeastAndGreatestCitextAreThoseOfPsql(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(mailSQL + `TRUNCATE shop.logins; ALTER TABLE shop.logins ALTER email TYPE shop.address COLLATE "C";
		INSERT INTO shop.logins (email, at) VALUES ('a', '2025-01-01Z'), ('B', '2025-01-01Z'), ('c', '2025-02-01Z'), ('D', '2025-03-01Z');` +
		modelSQL(`{"name": "logins", "source": "shop.logins", "dimensions": [{"name": "at", "expr": "at"}],
			"measures": [{"name": "least", "agg": "min", "expr": "email"}, {"name": "greatest", "agg": "max", "expr": "email", "filters": ["email <> 'x'"]}],
			"pre_aggregations": [{"name": "daily", "dimensions": ["at.day"], "measures": ["least", "greatest"]}]}`) +
		kindSQL("so_far", "cumulative", `"measure": "logins.greatest"`))
	for _, source := range []string{"table", "daily"} {
		assert.Equal(t, source+` [["a","D"]]`, askRollup(analyst, measures(`"logins.least","logins.greatest"`)+where("logins.least", "equals", "A")))
		assert.Equal(t, source+` [["2025-01-01","B"],["2025-02-01","c"],["2025-03-01","D"]]`, askRollup(analyst, measures(`"so_far"`)+by("logins.at.month")))
		c.Admin(refreshRollups)
	}
}

func TestWhatCannotCompareAsInPsqlIsRefused(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(mailSQL + modelSQL(usersSpec) + modelSQL(loginsSpec) + `CREATE ROLE stranger; GRANT CREATE ON SCHEMA public TO stranger;
		SET ROLE stranger; CREATE FUNCTION public.upper(citext) RETURNS text RETURN 'planted'`)
	amended := func(keys string) string {
		return fmt.Sprintf("SELECT aidb.create_semantic_model(spec || $j$%s$j$) FROM aidb.semantic_models WHERE name = 'logins'", keys)
	}
	dimension := func(sql string) string {
		return amended(fmt.Sprintf(`{"dimensions": [{"name": "d", "expr": %q}]}`, sql))
	}
	for definition, path := range map[string]string{
		dimension("email IS DISTINCT FROM 'a'"):                                "dimensions[0]",
		dimension("CASE email WHEN 'a' THEN 1 END"):                            "dimensions[0]",
		dimension("CASE email WHEN email THEN 1 END"):                          "dimensions[0]",
		dimension("nullif(email, 'a')"):                                        "dimensions[0]",
		dimension("email = 'a' AND at > '2025-01-01'"):                         "dimensions[0]",
		dimension("upper(email)"):                                              "dimensions[0]",
		amended(`{"safety": {"required_predicates": ["email = ${param:a}"]}}`): "safety.required_predicates[0]",
		derivedSQL("m", "{logins.n | {u.team} = 'red'}"):                       `kind.derived.expr.filter: in model "logins"`,
	} {
		_, err := c.Exec("postgres", definition)
		assert.ErrorContains(t, err, path+": would not compare as its type does", definition)
	}
	c.Admin(derivedSQL("m", "{logins.n | {u.team} OPERATOR(public.=) 'red'}") + amended(`{"safety": {"required_predicates": ["email OPERATOR(public.<>) ${param:a}"]}}`))
	assert.Equal(t, `[[6,6]]`, ask(analyst, measures(`"m","logins.n"`)+`,"params":{"a":"BOB@X"}`))
}
