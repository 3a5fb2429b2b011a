package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

const visits = `
	CREATE DOMAIN score AS int;
	CREATE TABLE visits AS SELECT n AS id, CASE WHEN n % 3 = 0 THEN 'Canada' ELSE 'USA' END AS country, n % 4 = 0 AS paid,
		date '2005-01-01' + greatest(n, 500) AS day, NULL::int AS referrer, CASE WHEN n > 1 THEN (n % 2)::score END AS stars,
		CASE WHEN n < 200 THEN -5 WHEN n > 900 THEN 1000.5 ELSE n END AS amount, repeat('é', 50) || n AS note, point(n, n) AS place
	FROM generate_series(1, 1000) AS n;
	ANALYZE visits;`

func TestDescribeTableGivesTypicalValues(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	// A materialized view is never sampled, so its values are those of ANALYZE.
	db.Admin("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader; ALTER ROLE reader SET DateStyle = German;" + visits +
		"CREATE MATERIALIZED VIEW analyzed AS TABLE visits; ANALYZE analyzed")
	reply, analyzed := reader.DescribeTable("visits"), reader.DescribeTable("analyzed")
	assert.Contains(t, analyzed, "are estimates")
	for _, facts := range []string{
		`"range":[1,1000],"null_fraction":0}`,
		`"common_values":["USA","Canada"],"distinct_values":2,"null_fraction":0}`,
		`"common_values":[false,true],`,
		`"range":["2006-05-16","2007-09-28"],`,
		`"comment":null,"null_fraction":1}`,
		`"common_values":[0,1],"distinct_values":2,"null_fraction":0.001}`,
		`"range":["-5","1000.5"],`,
		`"range":["` + strings.Repeat("é", 40) + `…",`,
		`"type":"point","nullable":true,"default":null,"comment":null,"null_fraction":0}`,
	} {
		assert.Contains(t, strings.ReplaceAll(reply, `"all_values":true,`, ""), facts)
		assert.Contains(t, strings.ReplaceAll(analyzed, `"all_values":false,`, ""), facts)
	}

	db.Admin(`CREATE TABLE eras AS SELECT make_date(n * 100 - 499, 1, 1) AS day, CASE WHEN n = 1 THEN '-infinity' ELSE make_date(n, 1, 1) END AS since,
		time '00:00' + n * interval '1 minute' AS at FROM generate_series(1, 120) AS n; CREATE MATERIALIZED VIEW old_eras AS TABLE eras; ANALYZE old_eras`)
	for _, table := range []string{"eras", "old_eras"} {
		assert.Equal(t, []string{"[0399-01-01 BC 11501-01-01]", "[-infinity 0120-01-01]", "[00:01:00 02:00:00]"},
			harness.Pluck(t, reader.DescribeTable(table), "columns", "range"))
	}

	db.Admin("ALTER ROLE reader SET edb.endpoints_mcp_reply_budget = 1800")
	db.AwaitNoBackends()
	reply = reader.DescribeTable("visits")
	assert.Len(t, harness.Pluck(t, reply, "columns", "name"), 9)
	assert.Contains(t, reply, "typical values are left out")

	db.Admin(strings.Repeat("CREATE INDEX ON visits (id, country, paid, day); ALTER TABLE visits ADD CHECK (id > 0 AND country <> 'Atlantis');", 30))
	reply = reader.DescribeTable("visits")
	assert.Len(t, harness.Pluck(t, reply, "columns", "name"), 9)
	assert.JSONEq(t, `{"checks":30,"indexes":30,"index_names":30}`, harness.ReplyMember(t, reply, "totals"))
}

func TestDescribeTableHidesValuesThatCannotBeSelected(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	for _, role := range []string{"inserter", "partial", "unoffered", "filtered", "far"} {
		db.Agent(role)
	}
	db.Admin(visits + `GRANT INSERT ON visits TO inserter; GRANT SELECT (id), UPDATE (country) ON visits TO partial;
		GRANT SELECT ON visits TO unoffered, filtered; ALTER ROLE unoffered SET edb.endpoints_mcp_tools = 'schema';
		CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw; CREATE TABLE both_sides (country text);
		CREATE FOREIGN TABLE remote () INHERITS (both_sides) SERVER files OPTIONS (program 'echo USA; echo USA');
		ANALYZE remote, both_sides; GRANT SELECT ON remote, both_sides TO far`)
	described := func(role, table string) string { return db.As(role, "sesame").DescribeTable(table) }

	assert.Contains(t, described("filtered", "visits"), "USA")
	assert.Contains(t, described("partial", "visits"), `"range":[1,1000]`)
	assert.NotContains(t, described("partial", "visits"), "USA")
	hidden := []string{described("inserter", "visits"), described("unoffered", "visits"), described("far", "remote"), described("far", "both_sides")}
	db.Admin("ALTER TABLE visits ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON visits USING (id = 3)")
	assert.Contains(t, described("filtered", "visits"), `"common_values":["Canada"],`)
	for _, reply := range hidden {
		assert.NotContains(t, reply, "USA")
		assert.NotContains(t, reply, "null_fraction")
	}
}

func TestDescribeTableGivesTriggersAndPolicies(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader, owner := db.Agent("reader"), db.Agent("owner")
	db.Admin(`CREATE TABLE notes (id int PRIMARY KEY, author text, hidden_pay int, bonus int GENERATED ALWAYS AS (hidden_pay * 2) STORED);
		CREATE TABLE hidden_acl (id int); CREATE SCHEMA hidden_schema;
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE FUNCTION hidden_schema.log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE TRIGGER "A stamp" BEFORE UPDATE OF author ON notes FOR EACH ROW EXECUTE FUNCTION stamp();
		CREATE TRIGGER b AFTER UPDATE ON notes FOR EACH ROW WHEN (NEW.hidden_pay > 0) EXECUTE FUNCTION stamp();
		CREATE TRIGGER c AFTER INSERT ON notes EXECUTE FUNCTION stamp('hidden_pay');
		CREATE TRIGGER d AFTER DELETE ON notes EXECUTE FUNCTION hidden_schema.log(); ALTER TABLE notes DISABLE TRIGGER d;
		CREATE POLICY mine ON notes FOR UPDATE USING (author = current_user) WITH CHECK (id > 0);
		CREATE POLICY listed ON notes AS RESTRICTIVE TO reader USING (id IN (SELECT id FROM hidden_acl));
		CREATE POLICY hidden_other ON notes TO owner USING (author = 'hidden');
		ALTER TABLE notes OWNER TO owner; GRANT SELECT (id, author, bonus) ON notes TO reader`)

	reply := reader.DescribeTable("notes")
	assert.NotRegexp(t, "hidden[^\"]", reply)
	assert.JSONEq(t, `[
		{"name":"\"A stamp\"","enabled":true,"function":"public.stamp()",
		 "definition":"BEFORE UPDATE OF author ON public.notes FOR EACH ROW EXECUTE FUNCTION public.stamp()"},
		{"name":"b","enabled":true,"function":null,"definition":null}, {"name":"c","enabled":true,"function":null,"definition":null},
		{"name":"d","enabled":false,"function":null,"definition":null}]`, harness.ReplyMember(t, reply, "triggers"))
	assert.JSONEq(t, `[{"name":"listed","command":"ALL","permissive":false,"conditions_hidden":true},
		{"name":"mine","command":"UPDATE","permissive":true,"using":"author = CURRENT_USER","with_check":"id > 0"}]`, harness.ReplyMember(t, reply, "policies"))

	reply = owner.DescribeTable("notes")
	assert.Equal(t, []string{"[owner]", "[reader]", "[PUBLIC]"}, harness.Pluck(t, reply, "policies", "roles"))
	assert.Contains(t, reply, "GENERATED ALWAYS AS (hidden_pay * 2) STORED")
	assert.Contains(t, reply, "WHEN (new.hidden_pay > 0)")
}

func TestDescribeTableGivesInheritance(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE city (n int); CREATE TABLE capital () INHERITS (city); CREATE TABLE hidden () INHERITS (city);
		INSERT INTO city VALUES (1); INSERT INTO capital VALUES (2), (3); ANALYZE city, capital;
		CREATE TABLE customer (id int PRIMARY KEY); CREATE TABLE payment (day int, customer int) PARTITION BY LIST (day);
		CREATE TABLE p1 (customer int REFERENCES customer, day int); ALTER TABLE payment ATTACH PARTITION p1 FOR VALUES IN (1);
		CREATE TABLE rest PARTITION OF payment DEFAULT PARTITION BY LIST (day);
		CREATE TABLE p2 PARTITION OF rest (FOREIGN KEY (customer) REFERENCES customer) DEFAULT;
		GRANT SELECT ON city, capital, customer, payment, p1 TO reader`)

	city := reader.DescribeTable("city")
	assert.Contains(t, city, `"estimated_rows":3,`)
	assert.Contains(t, city, `"common_values":[1,2,3]`)
	assert.Contains(t, city, `"parents":[],"children":["public.capital"],"child_count":1,`)
	assert.Equal(t, `["public.city"]`, harness.ReplyMember(t, reader.DescribeTable("capital"), "parents"))

	assert.Equal(t, `[{"columns":["customer"],"table":"public.customer","referenced_columns":["id"],"on_partitions":true}]`,
		harness.ReplyMember(t, reader.DescribeTable("payment"), "foreign_keys"))
	assert.Equal(t, []string{"public.payment"}, harness.Pluck(t, reader.DescribeTable("customer"), "referenced_by", "table"))
	assert.Contains(t, schemaLines(reader, nil), "public.payment(day integer, customer integer -> public.customer(id)) partitioned_table")
}

func TestDescribeTableMarksWhatIsNotPromised(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	reader := db.Agent("reader")
	db.Admin(`CREATE TABLE room (id int PRIMARY KEY); CREATE TABLE stay (room int, guest int);
		ALTER TABLE stay ADD FOREIGN KEY (room) REFERENCES room NOT VALID, ADD CHECK (guest > 0) NOT VALID`)
	line := "public.stay(room integer -> public.room(id) NOT VALID, guest integer"
	marks := []string{`"referenced_columns":["id"],"caveat":"NOT VALID"}`, `"CHECK (guest > 0) NOT VALID"`}
	tables := []string{"public.room", "public.stay"}

	if db.Value("SELECT current_setting('server_version_num')::int >= 180000") == "t" {
		db.Admin(`CREATE TABLE rate (id int4range, valid daterange, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
			ALTER TABLE stay ADD spare int REFERENCES room NOT ENFORCED, ADD rate int4range, ADD nights daterange,
				ADD FOREIGN KEY (rate, PERIOD nights) REFERENCES rate (id, PERIOD valid), ADD NOT NULL guest NOT VALID,
				ADD twice int GENERATED ALWAYS AS (guest * 2) VIRTUAL, ADD CHECK (guest < 9) NOT ENFORCED;
			GRANT SELECT ON rate TO reader; CREATE TABLE kept (); GRANT MAINTAIN ON kept TO reader`)
		line += ", spare integer -> public.room(id) NOT ENFORCED, rate int4range, nights daterange, twice integer, (rate, nights) -> public.rate(id, valid) PERIOD"
		marks = append(marks, `"caveat":"NOT ENFORCED"`, `"caveat":"PERIOD"`, `{"name":"guest","type":"integer","nullable":true`,
			`"NOT NULL guest NOT VALID"`, "(guest * 2) VIRTUAL", `"CHECK (guest < 9) NOT ENFORCED"`)
		tables = append(tables, "public.kept", "public.rate")
		assert.Contains(t, reader.DescribeTable("rate"), `"checks":["PRIMARY KEY (id, valid WITHOUT OVERLAPS)"]`)
		assert.Contains(t, reader.DescribeTable("kept"), `"privileges":["MAINTAIN"]`)
	}
	db.Admin("GRANT SELECT ON room, stay TO reader")
	assert.Contains(t, schemaLines(reader, nil), line+")")
	assert.ElementsMatch(t, tables, harness.Pluck(t, reader.OK("list_tables", nil), "tables", "name"))
	for _, mark := range marks {
		assert.Contains(t, reader.DescribeTable("stay"), mark)
	}
}
