package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// sqlErrors calls each tool that takes an agent's statement, and returns their errors.
func sqlErrors(a *harness.Agent, sql string) (failures []string) {
	a.T.Helper()
	for _, tool := range []string{"query", "execute_sql", "explain_query", "dry_run"} {
		failures = append(failures, a.Fails(tool, args{"sql": sql}))
	}
	return append(failures, a.Fails("execute_transaction", args{"statements": []args{{"sql": "SELECT 1"}, {"sql": sql}}}))
}

func TestErrorsGiveTheNextCall(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, reader := startStore(t)
	db.Admin(lookAlikes + `CREATE TABLE store."MediaType" ("MediaTypeId" int); CREATE TABLE store.category (first_name text, last_name text, fax text);
		GRANT SELECT ON ALL TABLES IN SCHEMA store TO reader`)
	long := strings.Repeat("('Motörhead', 1),\n", 500)

	for sql, advice := range map[string]string{
		"TABLE categories":                             "HINT: The nearest names are store.category, ",
		"SELECT * FROM public.orders":                  "HINT: The nearest names are store.orders, ",
		"SELECT * FROM shop.product":                   "HINT: The nearest names are store.products, ",
		"SELECT 'é' FROM /* é */ MediaType":            `HINT: The nearest names are store."MediaType", `,
		`SELECT MediaTypeId FROM "MediaType"`:          `Write it as "MediaTypeId".`,
		`SELECT p."Title" FROM products p`:             "Write it as title.",
		"SELECT name FROM category":                    "HINT: The nearest columns are store.category.last_name, store.category.first_name.",
		"SELECT price FROM orders, store.products":     "HINT: store.orders has region, id, state, total, placed. store.products has id, title, history.",
		"INSERT INTO products (label) VALUES (1)":      "store.products has id, title, history.",
		"SELECT FROM orders JOIN lines USING (amount)": "store.lines has order_id, order_region, product.",
		`SELECT FROM orders WHERE region = "North"`:    "put it in single quotes: 'North'.",
		"SELECT totl FROM orders":                      "HINT: Perhaps you meant to reference the column \"orders.total\".\n",
		"SELECT FROM orders WHERE state = 'Paid'":      "HINT: Its labels are 'open', 'paid'.",
		"SELECT FROM products WHERE history = '{new}'": "HINT: Its labels are 'open', 'paid'.",
		"SELECT 'new'::store.state":                    "HINT: Its labels are 'open', 'paid'.",
		"SELECT `id` FROM orders, `lines`":             "double quotes",
		"SELECT * FORM orders":                         "POSITION: 10\nNEAR: SELECT * <HERE>FORM orders\nSQLSTATE: 42601",
		"SELECT (1":                                    "NEAR: SELECT (1<HERE>\n",
		"SELECT x.id FROM orders":                      "go by store.orders.",

		"SELECT FROM lines l JOIN store.category AS c ON c.name = ''":              "HINT: The nearest columns are c.last_name, c.first_name. store.category has first_name, last_name, fax.\n",
		"SELECT l.id FROM lines l, category":                                       "HINT: The nearest columns are l.order_id. store.lines has",
		"SELECT name FROM category ORDER BY fax, category DESC":                    "HINT: The nearest columns are store.category.last_name, ",
		`SELECT id FROM orders "O" JOIN products ON true`:                          `HINT: Write one of "O".id, store.products.id.`,
		"SELECT sum(total) AS takings FROM orders HAVING takings > 1":              "HINT: A name given with AS cannot be used here.",
		"SELECT CAST(placed AS timestamptz) FROM orders WHERE timestamptz IS NULL": "HINT: store.orders has region, ",

		"SELECT round(total::float, 2) FROM orders": "The built-in round takes (double precision), (numeric), (numeric, integer).",
		"SELECT YEAR(placed) FROM orders":           "In Postgres, write extract(year FROM t).",
		"SELECT strftime('%Y', placed) FROM orders": "In Postgres, write to_char(t, ",
		"SELECT max(1, 2)":                          "The built-in max takes (",
		"SELECT TOP 5 id FROM orders":               "HINT: Postgres has no TOP. End the SELECT with LIMIT",

		"VALUES " + long + "('O'Brien', 2), " + long + "('', 3)": "('Motörhead', 1), ('O'<HERE>Brien', 2), ('Motörhead'",
		"SELECT 'O'Brien', 2 AS two, 'x'":                        "at: SELECT 'O<HERE>'Brien', 2",
	} {
		for _, failure := range sqlErrors(reader, sql) {
			assert.Contains(t, failure, advice, "%.80s", sql)
			assert.Less(t, len(failure), 600)
		}
	}

	assert.True(t, strings.HasPrefix(reader.SQLFails("TABLE order_lines"), "relation \"order_lines\" does not exist\nHINT: The nearest names are store.lines"))
	assert.Regexp(t, "HINT: (In SET, write the column without|SET target columns cannot be qualified)", reader.SQLFails("UPDATE orders o SET o.total = 1"))
	assert.Contains(t, reader.SQLFails("TRUNCATE store.line"), "The nearest names are store.lines, ")
	assert.Contains(t, reader.SQLFails("DROP TABLE line"), "The nearest names are store.lines, ")
	assert.Contains(t, reader.SQLFails("CREATE TABLE stores.x ()"), "The nearest names are store, ")
	assert.Contains(t, reader.Fails("explain_query", args{"sql": "SELECT FROM orders WHERE id = $1 AND colour = $2"}), "AND <HERE>colour")
}

func TestErrorsBoundTheirLists(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	labels, columns := make([]string, 900), make([]string, 900)
	for i := range labels {
		labels[i], columns[i] = fmt.Sprintf("'Label %d'", i), fmt.Sprintf("reading_%d code", i)
	}
	db.Admin(fmt.Sprintf("CREATE TYPE code AS ENUM (%s); CREATE TABLE t (%s); GRANT SELECT ON t TO reader", strings.Join(labels, ","), strings.Join(columns, ",")))
	for sql, advice := range map[string]string{
		"SELECT FROM t WHERE reading_1 = 'label 777'": `Its labels are 'Label 777', .* and \d+ more\.`,
		"SELECT height FROM t":                        `public.t has reading_0, .* and \d+ more\.`,
	} {
		failure := reader.SQLFails(sql)
		assert.Regexp(t, advice, failure)
		assert.Less(t, len(failure), 1000)
	}
}

func TestErrorsShowOnlyWhatIsGranted(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TYPE grade AS ENUM ('hidden_label'); CREATE TABLE hidden_table (hidden_column int, g grade);
		CREATE TABLE people (id int, hidden_pay int, g grade); GRANT SELECT (id) ON people TO reader;
		CREATE SCHEMA hidden_vault; CREATE TABLE hidden_vault.gold (); GRANT SELECT ON hidden_vault.gold TO reader;
		CREATE TABLE payroll (hidden_amount int);
		CREATE FUNCTION hidden_vault.round(hidden_table) RETURNS int RETURN 1`)
	for _, sql := range []string{
		"TABLE hiden_table", "TABLE gold", "SELECT pay FROM people", "SELECT amount FROM payroll", "SELECT FROM people WHERE g = 'x'",
		"SELECT p.pay FROM people p", "SELECT hiden_pay FROM people", "SELECT p.hiden_amount FROM payroll p", "SELECT g FROM people, payroll, people AS p",
		"SELECT round(true)",
	} {
		for _, failure := range sqlErrors(reader, sql) {
			assert.NotContains(t, failure, "hidden", sql)
		}
	}
	assert.NotContains(t, reader.SQLFails("CREATE TABLE vault.x ()"), "hidden")
}

func TestErrorsOfATimeoutSayWhatToDo(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	offered, narrow := db.Agent("offered"), db.Agent("narrow")
	db.Admin(`ALTER ROLE offered SET edb.endpoints_mcp_call_timeout = '2s';
		ALTER ROLE narrow SET statement_timeout = '1s'; ALTER ROLE narrow SET edb.endpoints_mcp_tools = 'query'`)
	sleep := args{"sql": "SELECT pg_sleep(600)"}
	assert.Regexp(t, `timeout.*\nHINT: Narrow .*explain_query.*materialize`, offered.Fails("query", sleep))
	assert.Contains(t, narrow.Fails("query", sleep), "HINT: Narrow the statement with a filter or a LIMIT.\n")
	assert.NotContains(t, narrow.Fails("query", args{"sql": "CREATE TABLE t ()"}), "execute_sql")
}

func TestErrorsNameAnIndexLeftBehind(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.StartWithTable(t)
	db.Admin("INSERT INTO t VALUES (1), (0)")
	assert.NotContains(t, writer.SQLFails("CREATE INDEX CONCURRENTLY ON t (missing)"), "invalid")
	assert.Contains(t, writer.SQLFails("CREATE UNIQUE INDEX CONCURRENTLY ON t (n)"), "Run DROP INDEX CONCURRENTLY public.t_n_idx ")
	assert.Equal(t, `["public.t_n_idx"]`, harness.ReplyMember(t, writer.DescribeTable("t"), "invalid_indexes"))
	writer.SQL("DROP INDEX CONCURRENTLY public.t_n_idx")
	assert.Contains(t, writer.SQLFails(`CREATE INDEX CONCURRENTLY "Inverse" ON public.t ((1 / n))`), `invalid index public."Inverse", `)
}

func TestAdviceCommitsNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db, writer := harness.StartWithTable(t)
	db.Admin("CREATE TYPE mood AS ENUM ('fine')")
	assert.Contains(t, writer.SQLFails("WITH gone AS (DELETE FROM t RETURNING n) SELECT (SELECT max(n) FROM gone)::text::mood"), "'fine'")
	assert.Equal(t, "{1}", db.Value("SELECT array_agg(n) FROM t"))
}
