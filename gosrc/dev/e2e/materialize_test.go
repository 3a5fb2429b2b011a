package e2e

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// importSite is a cluster that may import from a directory, and from a server that has the same files under /files/.
type importSite struct {
	*cluster
	dir, files string
	routes     *http.ServeMux
	// maker may create tables in schema materialized, and is a member of nothing.
	maker *agent
}

func startImporting(t testing.TB, settings ...string) *importSite {
	t.Helper()
	site := &importSite{cluster: start(t, settings...), routes: http.NewServeMux()}
	site.dir = filepath.Join(site.Dir, "imports")
	require.NoError(t, os.Mkdir(site.dir, 0o755))
	site.routes.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(site.dir))))
	server := httptest.NewServer(site.routes)
	t.Cleanup(server.Close)
	site.files = server.URL + "/files/"
	site.set("import_dir", site.dir, "import_urls", server.URL+"/files")
	site.maker = site.newMaker("maker")
	return site
}

func (s *importSite) newMaker(role string) *agent {
	s.admin("CREATE ROLE " + role + " LOGIN PASSWORD 'sesame'; GRANT CREATE ON SCHEMA materialized TO " + role)
	return s.as(role, "sesame")
}

func (s *importSite) write(name, content string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644))
}

// rows returns a materialized table's rows on one line.
func (s *importSite) rows(name string) string {
	s.t.Helper()
	return s.value("SELECT string_agg(r::text, ' ' ORDER BY r::text) FROM materialized." + name + " AS r")
}

func (s *importSite) materializedTables() string {
	s.t.Helper()
	return s.value("SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables WHERE schemaname = 'materialized'")
}

func gzipText(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

func TestMaterializeEveryOriginAndFormat(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	type item struct {
		ID   int64  `parquet:"id"`
		Name string `parquet:"name"`
	}
	formats := map[string]func(name string) string{
		"t.csv":    func(name string) string { return "id,name\n1," + name + "\n" },
		"t.tsv":    func(name string) string { return "id\tname\n1\t" + name + "\n" },
		"t.csv.gz": func(name string) string { return gzipText("id,name\n1," + name) },
		"t.json":   func(name string) string { return `[{"id": 1, "name": "` + name + `"}]` },
		"t.jsonl":  func(name string) string { return `{"id":1,"name":"` + name + `"}` },
		"t.parquet": func(name string) string {
			var file bytes.Buffer
			require.NoError(t, parquet.Write(&file, []item{{1, name}}))
			return file.String()
		},
	}
	live := func(origin args, change func(name string)) {
		origin["name"] = "t"
		change("first")
		made := decode[args](t, site.maker.ok("materialize", origin))
		assert.Equal(t, decode[args](t, site.value(`SELECT json_build_object('name', 'materialized.t', 'row_count', 1,
			'file_path', pg_relation_filepath('materialized.t'), 'size_bytes', pg_total_relation_size('materialized.t'),
			'columns', '[{"name":"id","type":"bigint"},{"name":"name","type":"text"}]'::json)`)), made, origin)
		assert.Equal(t, "maker 1", site.value("SELECT relowner::regrole || ' ' || reltuples FROM pg_class WHERE oid = 'materialized.t'::regclass"))
		assert.Equal(t, []string{"true"}, pluck(t, site.maker.ok("list_tables", args{"source": "materialized"}), "tables", "cached"))

		change("second")
		site.maker.ok("materialize", origin)
		assert.Equal(t, "(1,second)", site.rows("t"), origin)
		change("third")
		assert.Regexp(t, `^{"table":"materialized.t","rows_written":1,"size_bytes":\d+,"expires_at":null}$`, site.maker.ok("refresh_table", args{"table": "t"}))
		assert.Equal(t, "(1,third)", site.rows("t"), origin)

		assert.Equal(t, `{"dropped":true}`, site.maker.ok("drop_materialized", args{"name": made["name"]}))
		assert.Equal(t, `{"dropped":false}`, site.maker.ok("drop_materialized", args{"name": "t"}))
		assert.Empty(t, site.materializedTables())
		assert.Equal(t, "0", site.value("SELECT count(*) FROM aidb.materialized_origins"))
	}
	for file, content := range formats {
		change := func(name string) { site.write(file, content(name)) }
		live(args{"file": file}, change)
		live(args{"url": site.files + file + "?v=1.2"}, change)
	}
	site.admin("CREATE TABLE items AS SELECT 1::bigint AS id, '' AS name; GRANT SELECT ON items TO maker")
	live(args{"sql": "SELECT * FROM items WHERE id = ${param:id} AND name <> ${param:not}; -- end", "params": args{"id": 1, "not": `'); \`}},
		func(name string) { site.admin("UPDATE items SET name = '" + name + "'") })
}

func TestMaterializeRefusesBadArguments(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.admin("CREATE TABLE t AS SELECT 1 AS n; GRANT ALL ON t TO maker")
	site.write("a.csv", "n\n1\nx\n")
	for _, c := range []struct {
		given args
		want  string
	}{
		{args{}, "exactly one of"},
		{args{"sql": "SELECT 1", "file": "a.csv"}, "exactly one of"},
		{args{"sql": "/* note */ COMMIT; DELETE FROM t"}, "42601"},
		{args{"sql": "COMMIT"}, "transactions cannot span calls"},
		{args{"sql": "DELETE FROM t RETURNING n"}, "must be a query"},
		{args{"sql": "SELECT ${param:a}"}, "no value for ${param:a}"},
		{args{"sql": "SELECT '${param:a}'", "params": args{"a": 1}}, "does not use ${param:a}"},
		{args{"sql": "SELECT 1", "format": "csv"}, "only with 'file' or 'url'"},
		{args{"file": "a.csv", "params": args{"a": 1}}, "only with 'sql'"},
		{args{"file": "a.dat"}, "set 'format'"},
		{args{"file": "missing.csv"}, "no such file"},
		{args{"file": "a.csv", "options": args{"types": args{"n": "int); DROP TABLE t; --"}}}, `options.types, column "n"`},
		{args{"file": "a.csv", "options": args{"types": args{"n": "int"}}}, `row 2, column n: "x"`},
	} {
		c.given["name"] = "m"
		assert.Contains(t, site.maker.fails("materialize", c.given), c.want)
	}
	assert.Equal(t, "1", site.value("SELECT n FROM t"))
	assert.Empty(t, site.materializedTables())
}

func TestMaterializeNames(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	for given, want := range map[string]string{
		"Sales": "materialized.sales", "materialized.order": `materialized."order"`, "größe": `materialized."größe"`,
		`"a""; DROP TABLE t; --"`: `materialized."a""; DROP TABLE t; --"`, `"it's.\"`: `materialized."it's.\"`,
	} {
		assert.Equal(t, want, decode[args](t, site.maker.ok("materialize", args{"name": given, "sql": "SELECT 1 AS n"}))["name"])
		site.maker.ok("refresh_table", args{"table": want})
		assert.Equal(t, `[{"n":1}]`, site.maker.sql("TABLE "+want))
		assert.Equal(t, `{"dropped":true}`, site.maker.ok("drop_materialized", args{"name": want}))
	}
	for _, name := range []string{"a; DROP TABLE t", `a"b`, "it's", "public.t", "", `""`, strings.Repeat("n", 64)} {
		assert.Regexp(t, "not a table name|longer than 63", site.maker.fails("materialize", args{"name": name, "sql": "SELECT 1"}))
	}
}

func TestMaterializeKeepsValuesExact(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.admin("ALTER ROLE maker SET DateStyle = 'SQL, YMD'; ALTER ROLE maker SET TimeZone = 'Asia/Tokyo'")
	site.write("v.csv", "zip;big;price;day;at;xmin;Note\n"+
		"01220;123456789012345678901;1.234,50;31/01/2024;2024-01-31 10:00+02;TRUE;\"\\N\t\"\"q\"\"\n\\.\"\n"+
		"\"007\";1;2;01/02/2024;;false;NA\n")
	site.maker.ok("materialize", args{"name": "v", "file": filepath.Join(site.dir, "v.csv")})
	assert.JSONEq(t, `[
		{"zip":"01220","big":"123456789012345678901","price":"1234.50","day":"2024-01-31","at":"2024-01-31T08:00:00Z","xmin_2":true,"note":"\\N\t\"q\"\n\\."},
		{"zip":"007","big":"1","price":"2","day":"2024-02-01","at":null,"xmin_2":false,"note":"NA"}]`, site.maker.sql("TABLE materialized.v"))

	site.write("late.csv", "n\n"+strings.Repeat("7\n", 50_000)+"n/a\n")
	late := site.maker.call("materialize", args{"name": "late", "file": "late.csv"})
	assert.Contains(t, late.text, `"row_count":50001`)
	assert.Equal(t, `NOTE: Column "n" is text because of "n/a" (line 50002). If that means no value, set options.nulls to ["n/a"].`, late.notices)

	site.admin("CREATE DOMAIN document AS jsonb; CREATE DOMAIN clock AS time")
	site.write("d.json", `{"d":"123","c":"10:00"}`)
	site.maker.ok("materialize", args{"name": "d", "file": "d.json", "options": args{"types": args{"d": "document", "c": "clock"}}})
	assert.Equal(t, `("""123""",10:00:00)`, site.rows("d"))

	// Options are part of the origin.
	site.write("o.txt", "caf\xe9|01/02/2024|1.234\n")
	site.maker.ok("materialize", args{"name": "o", "file": "o.txt", "format": "csv", "options": args{
		"encoding": "latin1", "header": false, "date_order": "mdy", "decimal": ",", "types": args{"column_3": "numeric(6, 1) -- wide"},
	}})
	site.maker.ok("refresh_table", args{"table": "materialized.o"})
	assert.Equal(t, "(café,2024-01-02,1234.0)", site.rows("o"))
}

func TestMaterializeReportsProgress(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.write("a.csv", "n\n1\n")
	events := site.maker.post(message("tools/call", args{
		"name": "materialize", "arguments": args{"name": "a", "url": site.files + "a.csv"}, "_meta": args{"progressToken": "p"},
	})).events()
	assert.Contains(t, events[0], "notifications/progress")
	assert.Contains(t, events[len(events)-1], "row_count")
}

func TestRefreshTableOnOtherRelations(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.admin(`GRANT CREATE ON SCHEMA public TO maker; SET ROLE maker; CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE materialized.by_hand ();
		CREATE MATERIALIZED VIEW plain AS TABLE t; CREATE MATERIALIZED VIEW keyed AS TABLE t; CREATE UNIQUE INDEX ON keyed (n);
		CREATE MATERIALIZED VIEW unfilled AS TABLE t WITH NO DATA; CREATE UNIQUE INDEX ON unfilled (n);
		CREATE MATERIALIZED VIEW twice AS TABLE t; CREATE TABLE materialized.twice (); INSERT INTO t VALUES (2)`)
	for view, concurrent := range map[string]bool{"plain": false, "unfilled": false, "keyed": true} {
		file := site.value("SELECT pg_relation_filenode('" + view + "')")
		assert.Contains(t, site.maker.ok("refresh_table", args{"table": view}), `{"table":"public.`+view+`","rows_written":2,`)
		assert.Equal(t, concurrent, file == site.value("SELECT pg_relation_filenode('"+view+"')"), view)
	}
	assert.Contains(t, site.maker.fails("refresh_table", args{"table": "t"}), "neither a table in schema materialized nor a materialized view")
	assert.Contains(t, site.maker.fails("refresh_table", args{"table": "public.keyd"}), "Yours include public.keyed")
	assert.Contains(t, site.maker.fails("refresh_table", args{"table": "by_hand"}), "has no origin")
	assert.Contains(t, site.maker.fails("refresh_table", args{"table": "twice"}), "materialized.twice, public.twice")
	assert.Contains(t, site.newMaker("other").fails("refresh_table", args{"table": "keyed"}), `belongs to role "maker"`)
}

func TestMaterializedTablesSurviveDump(t *testing.T) {
	t.Parallel()
	site := startImporting(t, "database", "postgres, restored")
	site.write("a.csv", "n\n1\n")
	site.maker.ok("materialize", args{"name": "from_url", "url": site.files + "a.csv"})
	site.maker.ok("materialize", args{"name": "from_sql", "sql": "SELECT current_database() || ${param:end} AS d", "params": args{"end": "!"}})
	site.maker.ok("materialize", args{"name": "gone", "sql": "SELECT 1"})
	site.maker.sql("DROP TABLE materialized.gone")

	site.restoreCopy()
	assert.Equal(t, [][]string{{"2"}}, site.adminIn("restored", "SELECT count(*) FROM aidb.materialized_origins"+ofLiveTables()))
	maker := site.maker.at(site.URL() + "/restored")
	for n, d := range []string{"postgres!", "restored!"} {
		assert.Equal(t, `[{"n":`+strconv.Itoa(n+1)+`,"d":"`+d+`"}]`, maker.sql("SELECT * FROM materialized.from_url, materialized.from_sql"))
		site.write("a.csv", "n\n2\n")
		maker.ok("refresh_table", args{"table": "from_url"})
		maker.ok("refresh_table", args{"table": "from_sql"})
	}
}

func TestMaterializeBindsNull(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.maker.ok("materialize", args{"name": "t", "sql": "SELECT ${param:a}::int AS a, ${param:b}::text AS b", "params": args{"a": nil, "b": ""}})
	assert.Equal(t, `(,"")`, site.rows("t"))
	site.maker.ok("refresh_table", args{"table": "t"})
	assert.Equal(t, `(,"")`, site.rows("t"))
}

// A client in strict mode sends every key that the schema declares, and no other.
func TestMaterializeTakesPairs(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.maker.ok("materialize", args{"name": "t", "sql": "SELECT ${param:a}::int AS a, ${param:b}::text AS b", "file": nil, "options": nil,
		"params": []args{{"name": "a", "value": nil}, {"name": "b", "value": "x"}}})
	site.maker.ok("refresh_table", args{"table": "t"})
	assert.Equal(t, "(,x)", site.rows("t"))

	site.write("a.csv", "n\n007\n")
	site.maker.ok("materialize", args{"name": "t", "file": "a.csv", "params": []args{},
		"options": args{"header": nil, "types": []args{{"name": "n", "value": "int"}}}})
	assert.Equal(t, "(7)", site.rows("t"))
}
