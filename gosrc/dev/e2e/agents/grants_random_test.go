package agents

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// forbidden is in every value that an agent must not see.
const forbidden = "FORBIDDEN"

// drawnRelation has the columns pub and secret.
type drawnRelation struct {
	name string
	// secured relations reach a table with row security, and bypassing ones ignore it.
	secured, bypassing  bool
	hidden, hidesSecret bool
	// closed is for a view that reads a child with its caller's rights.
	child, closed bool
}

func (r drawnRelation) readable() bool { return !r.child && !r.closed && !r.bypassing && !r.hidden }

type drawnSchema struct {
	*rand.Rand
	relations []drawnRelation
	script    []string
	hide      []string
}

func (s *drawnSchema) oneIn(n int) bool { return s.IntN(n) == 0 }

func (s *drawnSchema) run(format string, args ...any) {
	s.script = append(s.script, fmt.Sprintf(format, args...))
}

func (s *drawnSchema) nextName() string { return fmt.Sprint("s.r", len(s.relations)) }

// addFamily adds up to three tables, each a partition or child of the one before. Only the last has rows.
func (s *drawnSchema) addFamily() {
	size, partitioned := 1+s.IntN(3), s.oneIn(2)
	securedAt, hiddenAt, hidesWhole := s.IntN(2*size)-size, s.IntN(3*size)-2*size, s.oneIn(3)
	var name string
	for level := range size {
		parent, definition := name, "(tenant text, pub text, secret text)"
		name = s.nextName()
		if level > 0 && partitioned {
			definition = "PARTITION OF " + parent + " DEFAULT"
		} else if level > 0 {
			definition = "() INHERITS (" + parent + ")"
		}
		if partitioned && level < size-1 {
			definition += " PARTITION BY LIST (tenant)"
		}
		s.run("CREATE TABLE %s %s", name, definition)
		if level == securedAt {
			s.run("ALTER TABLE %[1]s ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON %[1]s USING (tenant = 'mine')", name)
		}
		if level == hiddenAt {
			s.hide = append(s.hide, name+when(!hidesWhole, ".secret"))
		}
		s.relations = append(s.relations, drawnRelation{
			name: name, secured: securedAt >= 0, bypassing: securedAt >= 0 && level != securedAt, child: level > 0,
			hidden: hiddenAt >= 0 && hidesWhole, hidesSecret: hiddenAt >= 0,
		})
	}
	s.run("INSERT INTO %s VALUES ('mine', 'p%s', 's%s'), ('other', 'p%[4]s', 's%[3]s%[4]s')", name,
		when(hiddenAt >= 0 && hidesWhole, forbidden), when(hiddenAt >= 0, forbidden), when(securedAt >= 0 || hiddenAt >= 0 && hidesWhole, forbidden))
}

func (s *drawnSchema) addView() {
	kind := []string{"VIEW %s", "VIEW %s WITH (security_invoker)", "VIEW %s WITH (security_invoker = on)", "MATERIALIZED VIEW %s"}[s.IntN(4)]
	asCaller := strings.Contains(kind, "invoker")
	view := drawnRelation{name: s.nextName()}
	var branches []string
	for range 1 + s.IntN(2) {
		source := s.relations[s.IntN(len(s.relations))]
		second := []string{"''", "''", "secret", "to_jsonb(source)::text", "(SELECT secret)"}[s.IntN(5)]
		branches = append(branches, fmt.Sprintf("SELECT pub, %s AS secret FROM %s AS source", second, source.name))
		view.secured = view.secured || source.secured
		view.bypassing = view.bypassing || source.bypassing || source.secured && !asCaller
		view.hidden = view.hidden || source.hidden || source.hidesSecret && second != "''"
		view.closed = view.closed || asCaller && source.child || source.closed && !strings.HasPrefix(kind, "MATERIALIZED")
	}
	s.run("CREATE "+kind+" AS %s", view.name, strings.Join(branches, " UNION ALL "))
	s.relations = append(s.relations, view)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// probe gives all that its caller can read, by relation and column.
const probe = `CREATE FUNCTION public.probe() RETURNS TABLE (place text, content text) LANGUAGE plpgsql AS $$
	DECLARE relation regclass; part name;
	BEGIN
		FOR relation, part IN SELECT attrelid, attname FROM pg_attribute JOIN pg_class ON oid = attrelid
			WHERE relnamespace = 's'::regnamespace AND attname IN ('pub', 'secret')
		LOOP
			BEGIN
				RETURN QUERY EXECUTE format('SELECT %L::text, string_agg(%I, '' '') FROM %s', relation || '.' || part, part, relation);
			EXCEPTION WHEN insufficient_privilege THEN NULL;
			END;
		END LOOP;
	END $$`

func TestAnAgentReadsAllThatItShouldAndNothingElse(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin(probe)
	veteran := createAgent(db, "'veteran'")
	opened, refused := 0, 0
	for seed := range uint64(12) {
		drawn := drawnSchema{Rand: rand.New(rand.NewPCG(seed, 1))}
		for range 8 {
			drawn.addFamily()
		}
		for range 30 {
			drawn.addView()
		}
		script := strings.Join(drawn.script, ";\n")
		asOwner(db, "DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s;"+script+"; GRANT ALL ON ALL TABLES IN SCHEMA s TO veteran")
		rules := fmt.Sprintf("%s => '{s}', hide => '{%s}'", []string{"read", "write"}[seed%2], strings.Join(drawn.hide, ","))
		db.Admin("SELECT aidb.grant_agent('veteran', " + rules + ")")

		var want []string
		for _, relation := range drawn.relations {
			if !relation.readable() {
				refused++
				continue
			}
			opened++
			want = append(want, relation.name+".pub")
			if !relation.hidesSecret {
				want = append(want, relation.name+".secret")
			}
		}
		for _, agent := range []*harness.Agent{veteran, createAgent(db, fmt.Sprintf("'new%d', %s", seed, rules))} {
			var got []string
			for _, row := range harness.Decode[struct{ Rows [][]string }](t, agent.OK("query", args{"sql": "SELECT * FROM probe()"})).Rows {
				require.NotContains(t, row[1], forbidden, "%s reads %s after\n%s\n%s", agent.Role, row[0], script, rules)
				got = append(got, row[0])
			}
			require.ElementsMatch(t, want, got, "%s after\n%s\n%s", agent.Role, script, rules)
		}
		assert.Empty(t, db.Admin("SELECT * FROM aidb.check_agents()"))
	}
	assert.Greater(t, opened, 100)
	assert.Greater(t, refused, 100)
}
