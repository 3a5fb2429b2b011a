package agents

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// chainLength is the number of tables. Each refers to the one before, and has triggers that write only to later ones.
const chainLength = 5

// drawChain returns the tables and their triggers, with @ for the schema. The last table is partitioned.
func drawChain(random *rand.Rand) string {
	script := "CREATE TABLE @.t0 (id int PRIMARY KEY, parent int, n int);"
	for table := 1; table < chainLength; table++ {
		script += fmt.Sprintf("\nCREATE TABLE @.t%d (id int PRIMARY KEY, parent int REFERENCES @.t%d ON DELETE %s INITIALLY DEFERRED, n int)%s;",
			table, table-1, []string{"CASCADE", "CASCADE", "SET NULL"}[random.IntN(3)], when(table == chainLength-1, " PARTITION BY RANGE (id)"))
	}
	script += fmt.Sprintf("\nCREATE TABLE @.low PARTITION OF @.t%d FOR VALUES FROM (0) TO (3); CREATE TABLE @.high PARTITION OF @.t%[1]d DEFAULT;", chainLength-1)
	for trigger := range 6 {
		source := trigger % (chainLength - 1)
		script += fmt.Sprintf(`
			CREATE FUNCTION @.f%[1]d() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN %[2]s; RETURN NULL; END';
			CREATE CONSTRAINT TRIGGER f%[1]d AFTER %[3]s ON @.t%[4]d DEFERRABLE %[5]s FOR EACH ROW EXECUTE FUNCTION @.f%[1]d();`,
			trigger, strings.Join(drawWrites(random, source+1), "; "),
			[]string{"INSERT OR UPDATE OR DELETE", "INSERT OR UPDATE", "INSERT OR DELETE"}[random.IntN(3)], source, when(random.IntN(5) > 0, "INITIALLY DEFERRED"))
	}
	return script
}

// drawWrites returns statements on the tables from first on. What they store depends on the order in which triggers fire.
func drawWrites(random *rand.Rand, first int) []string {
	table := min(first+random.IntN(2), chainLength-1)
	next := func(table int) string { return fmt.Sprintf("(SELECT coalesce(max(id), 0) + 1 FROM @.t%d)", table) }
	insert := func(table int, parent string) string {
		return fmt.Sprintf("INSERT INTO @.t%d VALUES (%s, %s, %d)", table, next(table), parent, random.IntN(100))
	}
	switch kind := random.IntN(5); {
	case kind == 0:
		return []string{insert(table, "NULL"), insert(table, "NULL")}
	case kind == 1:
		return []string{fmt.Sprintf("DELETE FROM @.t%d WHERE id = (SELECT min(id) FROM @.t%[1]d)", table)}
	case kind == 2 && table+1 < chainLength:
		return []string{insert(table+1, next(table)), insert(table, "NULL")} // A child, and then its parent.
	}
	return []string{fmt.Sprintf("UPDATE @.t%d SET n = (3 * n + (SELECT coalesce(sum(n), 0) FROM @.t%d)) %% 1000 WHERE id = (SELECT max(id) FROM @.t%[1]d)",
		table, random.IntN(chainLength))}
}

// twins has the same chain in the schemas ours and psql. A trigger enters each change of the second in a ledger.
type twins struct {
	*harness.Cluster
	limited map[int]*harness.Agent
}

func forEachTable(statement string) (script string) {
	for table := range chainLength {
		script += strings.ReplaceAll(statement, "#", strconv.Itoa(table))
	}
	return script
}

func inSchema(schema, script string) string { return strings.ReplaceAll(script, "@", schema) }

func (db twins) build(chain string) {
	for _, schema := range []string{"ours", "psql"} {
		db.Admin(inSchema(schema, "DROP SCHEMA IF EXISTS @ CASCADE; CREATE SCHEMA @;"+chain+
			"GRANT USAGE ON SCHEMA @ TO PUBLIC; GRANT ALL ON ALL TABLES IN SCHEMA @ TO PUBLIC"))
	}
	db.Admin(forEachTable("CREATE TRIGGER enter AFTER INSERT OR UPDATE OR DELETE ON psql.t# FOR EACH ROW EXECUTE FUNCTION enter();"))
}

// refill also gives the rows the same places on disk, which decide the order of their triggers.
func (db twins) refill(schema string) {
	db.Admin(inSchema(schema, "SET session_replication_role = replica; TRUNCATE ledger, @.t0 CASCADE;"+
		forEachTable("INSERT INTO @.t# SELECT id, (id + 1) / 2, 10 * id + # FROM generate_series(1, 4) AS id;")))
}

func (db twins) rows(schema string) [][]string {
	return db.Admin(inSchema(schema, forEachTable("SELECT #, t::text FROM @.t# AS t UNION ALL ")+"SELECT 0, '' ORDER BY 1, 2"))
}

func (db twins) agentWithLimit(rows int) *harness.Agent {
	if db.limited[rows] == nil {
		db.limited[rows] = db.AgentWith(fmt.Sprint("limit_", rows), "max_rows_changed", strconv.Itoa(rows), "allow_ddl", "off")
	}
	return db.limited[rows]
}

const ledgerChanges = `SELECT coalesce(json_agg(counts), '[]') FROM (
	SELECT 'ours.' || name AS "table", count(*) FILTER (WHERE op = 'INSERT') AS inserted,
		count(*) FILTER (WHERE op = 'UPDATE') AS updated, count(*) FILTER (WHERE op = 'DELETE') AS deleted
	FROM ledger GROUP BY name) AS counts`

func TestAGuardedCallStoresWhatPsqlStores(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := twins{harness.Start(t), map[int]*harness.Agent{}}
	db.Admin(`CREATE TABLE ledger (name text, op text);
		CREATE FUNCTION enter() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO ledger VALUES (TG_TABLE_NAME, TG_OP); RETURN NULL; END'`)
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 2))
		chain := drawChain(random)
		db.build(chain)
		for range 4 {
			writes := drawWrites(random, 0)
			script := strings.Join(writes, "; ")
			db.refill("ours")
			db.refill("psql")
			before := db.rows("ours")
			harness.MustRun(t, db.Command("psql", "-X", "-c", inSchema("psql", script)))
			want := harness.Decode[[]tableChange](t, db.Value(ledgerChanges))
			total := harness.Decode[int](t, db.Value("SELECT count(*) FROM ledger"))
			statements := harness.Statements(strings.Split(inSchema("ours", script), "; ")...)

			assert.Contains(t, db.agentWithLimit(total-1).Fails("execute_transaction", statements), "max_rows_changed", "%s after\n%s", script, chain)
			require.Equal(t, before, db.rows("ours"), "%s after\n%s", script, chain)

			db.refill("ours")
			reply := db.agentWithLimit(total).OK("execute_transaction", statements)
			require.Equal(t, db.rows("psql"), db.rows("ours"), "%s after\n%s", script, chain)
			require.ElementsMatch(t, want, harness.Decode[struct{ Changes []tableChange }](t, reply).Changes, "%s after\n%s", script, chain)
		}
	}
	assert.Greater(t, strings.Count(db.Log(), `integer: "mcp_endpoint stops this commit`), 10, "most calls pass their limit only in COMMIT")
}
