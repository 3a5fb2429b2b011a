package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

type overviewReply struct {
	Tables      []string
	OtherTables []string `json:"other_tables"`
	TableCount  int      `json:"table_count"`
	Hint        string
}

func namesOf(lines []string) (names []string) {
	for _, line := range lines {
		name, _, _ := strings.Cut(line, "(")
		names = append(names, strings.TrimPrefix(name, "public."))
	}
	return names
}

func TestSchemaJoinPaths(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE artist (id int PRIMARY KEY); CREATE TABLE genre (id int PRIMARY KEY); CREATE TABLE island ();
		CREATE TABLE album (id int PRIMARY KEY, artist int REFERENCES artist); CREATE TABLE single (id int PRIMARY KEY, artist int REFERENCES artist);
		CREATE TABLE track (id int PRIMARY KEY, album int REFERENCES album, single int REFERENCES single, genre int REFERENCES genre, prior int REFERENCES track);
		CREATE TABLE sale (day int, track int) PARTITION BY LIST (day); CREATE TABLE sale1 (track int REFERENCES track, day int);
		ALTER TABLE sale ATTACH PARTITION sale1 DEFAULT;
		GRANT SELECT ON artist, genre, island, album, single, track, sale TO reader;
		CREATE TABLE hidden_shortcut (artist int REFERENCES artist, genre int REFERENCES genre)`)
	between := func(tables ...string) []string { return namesOf(schemaLines(reader, args{"tables": tables})) }

	assert.Equal(t, []string{"track"}, between("track", "public.track"))
	assert.Equal(t, []string{"track", "genre"}, between("track", "genre"))
	assert.Equal(t, []string{"artist", "genre", "album", "single", "track"}, between("artist", "genre"))
	assert.Equal(t, []string{"sale", "genre", "album", "track"}, between("sale", "genre", "album"))
	assert.Contains(t, reader.OK("get_schema", args{"tables": []string{"artist", "island"}}),
		`"table_count":2,"truncated":false,"hint":"No foreign keys lead from public.artist to public.island."`)
	assert.Contains(t, reader.Fails("get_schema", args{"tables": []string{"artists"}}), "The nearest names are public.artist, ")
	assert.Contains(t, reader.Fails("get_schema", args{"tables": make([]string, 51)}), "at most 50")
}

func TestSchemaOverviewPutsCentralTablesFirst(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	addWideTables(db, 1, 200)
	db.Admin(`CREATE TABLE wide.zone (id int PRIMARY KEY); DO $$BEGIN FOR n IN 1..9 LOOP
		EXECUTE format('ALTER TABLE wide.t%s ADD FOREIGN KEY (measure_2) REFERENCES wide.zone', n); END LOOP; END$$`)
	text := reader.OK("get_schema", nil)
	requireCut(t, text)
	reply := harness.Decode[overviewReply](t, text)
	assert.Equal(t, "wide.zone(id integer PK)", reply.Tables[0])
	all := []string{"wide.zone"}
	for n := range 200 {
		all = append(all, fmt.Sprint("wide.t", n+1))
	}
	assert.ElementsMatch(t, all, append(namesOf(reply.Tables), reply.OtherTables...))

	db.Admin("ALTER ROLE reader SET edb.endpoints_mcp_reply_budget = 3000")
	db.AwaitNoBackends()
	reply = harness.Decode[overviewReply](t, reader.OK("get_schema", nil))
	require.NotEmpty(t, reply.Tables)
	assert.Greater(t, len(reply.OtherTables), 80)
	assert.Equal(t, 201, reply.TableCount)
}

func TestSchemaOverviewNamesTheModels(t *testing.T) {
	t.Parallel()
	db, reader := startStore(t)
	db.Admin(`CREATE TABLE hidden (id int PRIMARY KEY); CREATE ROLE narrow LOGIN PASSWORD 'sesame' IN ROLE reader;
		ALTER ROLE narrow SET edb.endpoints_mcp_tools = 'schema';
		SELECT aidb.create_semantic_model(aidb.draft_semantic_model('store.products')), aidb.create_semantic_model(aidb.draft_semantic_model('hidden'))`)
	assert.Equal(t, `["products"]`, harness.ReplyMember(t, reader.OK("get_schema", nil), "semantic_models"))
	assert.NotContains(t, db.As("narrow", "sesame").OK("get_schema", nil), "semantic_models")
}

func TestSchemaSearchForgives(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE country (); CREATE TABLE genre (); CREATE TABLE categories (); CREATE TABLE people (); CREATE TABLE address ();
		CREATE TABLE updates (); CREATE TABLE rental (return_date date); CREATE TABLE "Bill" ("DueDate" date); CREATE TABLE data ();
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader`)
	for query, names := range map[string]string{
		"Countries": "country", "genres": "genre", "category": "categories", "person": "people", "addresses": "address",
		"date": `"Bill" rental updates`, "dates": `"Bill" rental updates`, "duedate": `"Bill"`, "rental dates": "rental",
		"overdue rental date": `rental "Bill" updates`, `(a|[b* \`: "",
	} {
		assert.Equal(t, names, strings.Join(namesOf(searchTables(reader, query)), " "), query)
	}
	some := reader.OK("search_tables", args{"query": "music genres"})
	assert.Contains(t, some, `"missing_words":["music"]`)
	assert.Contains(t, some, "No table has every word")
	assert.NotContains(t, reader.OK("search_tables", args{"query": "genres"}), "missing_words")
}
