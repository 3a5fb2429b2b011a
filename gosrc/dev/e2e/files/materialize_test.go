package files

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func gzipText(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

func TestMaterializeEveryOriginAndFormat(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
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
		made := harness.Decode[args](t, site.Maker.OK("materialize", origin))
		assert.Equal(t, harness.Decode[args](t, site.Value(`SELECT json_build_object('name', 'materialized.t', 'row_count', 1,
			'file_path', pg_relation_filepath('materialized.t'), 'size_bytes', pg_total_relation_size('materialized.t'),
			'columns', '[{"name":"id","type":"bigint"},{"name":"name","type":"text"}]'::json)`)), made, origin)
		assert.Equal(t, "maker 1", site.Value("SELECT relowner::regrole || ' ' || reltuples FROM pg_class WHERE oid = 'materialized.t'::regclass"))
		assert.Equal(t, []string{"true"}, harness.Pluck(t, site.Maker.OK("list_tables", args{"source": "materialized"}), "tables", "cached"))

		change("second")
		site.Maker.OK("materialize", origin)
		assert.Equal(t, "(1,second)", site.Rows("t"), origin)
		change("third")
		assert.Regexp(t, `^{"table":"materialized.t","rows_written":1,"size_bytes":\d+,"expires_at":null}$`, site.Maker.OK("refresh_table", args{"table": "t"}))
		assert.Equal(t, "(1,third)", site.Rows("t"), origin)

		assert.Equal(t, `{"dropped":true}`, site.Maker.OK("drop_materialized", args{"name": made["name"]}))
		assert.Equal(t, `{"dropped":false}`, site.Maker.OK("drop_materialized", args{"name": "t"}))
		assert.Empty(t, site.MaterializedTables())
		assert.Equal(t, "0", site.Value("SELECT count(*) FROM aidb.materialized_origins"))
	}
	for file, content := range formats {
		change := func(name string) { site.Write(file, content(name)) }
		live(args{"file": file}, change)
		live(args{"url": site.Files + file + "?v=1.2"}, change)
	}
	site.Admin("CREATE TABLE items AS SELECT 1::bigint AS id, '' AS name; GRANT SELECT ON items TO maker")
	live(args{"sql": "SELECT * FROM items WHERE id = ${param:id} AND name <> ${param:not}; -- end", "params": args{"id": 1, "not": `'); \`}},
		func(name string) { site.Admin("UPDATE items SET name = '" + name + "'") })
}

func TestMaterializeRefusesBadArguments(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Admin("CREATE TABLE t AS SELECT 1 AS n; GRANT ALL ON t TO maker")
	site.Write("a.csv", "n\n1\nx\n")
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
		{args{"sql": "SELECT '${param:a}'", "params": args{"a": 1}}, "is inside quotes"},
		{args{"sql": "SELECT 1", "format": "csv"}, "only with 'file' or 'url'"},
		{args{"file": "a.csv", "params": args{"a": 1}}, "only with 'sql'"},
		{args{"file": "a.dat"}, "set 'format'"},
		{args{"file": "missing.csv"}, "no such file"},
		{args{"file": "a.csv", "options": args{"types": args{"n": "int); DROP TABLE t; --"}}}, `options.types, column "n"`},
		{args{"file": "a.csv", "options": args{"types": args{"n": "int"}}}, `row 2, column n: "x"`},
	} {
		c.given["name"] = "m"
		assert.Contains(t, site.Maker.Fails("materialize", c.given), c.want)
	}
	assert.Equal(t, "1", site.Value("SELECT n FROM t"))
	assert.Empty(t, site.MaterializedTables())
}

func TestMaterializeNames(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	for given, want := range map[string]string{
		"Sales": "materialized.sales", "materialized.order": `materialized."order"`, "größe": `materialized."größe"`,
		`"a""; DROP TABLE t; --"`: `materialized."a""; DROP TABLE t; --"`, `"it's.\"`: `materialized."it's.\"`,
	} {
		assert.Equal(t, want, harness.Decode[args](t, site.Maker.OK("materialize", args{"name": given, "sql": "SELECT 1 AS n"}))["name"])
		site.Maker.OK("refresh_table", args{"table": want})
		assert.Equal(t, `[{"n":1}]`, site.Maker.SQL("TABLE "+want))
		assert.Equal(t, `{"dropped":true}`, site.Maker.OK("drop_materialized", args{"name": want}))
	}
	for _, name := range []string{"a; DROP TABLE t", `a"b`, "it's", "public.t", "", `""`, strings.Repeat("n", 64)} {
		assert.Regexp(t, "not a table name|longer than 63", site.Maker.Fails("materialize", args{"name": name, "sql": "SELECT 1"}))
	}
}

func TestMaterializeKeepsValuesExact(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Admin("ALTER ROLE maker SET DateStyle = 'SQL, YMD'; ALTER ROLE maker SET TimeZone = 'Asia/Tokyo'")
	site.Write("v.csv", "zip;big;price;day;at;xmin;Note\n"+
		"01220;123456789012345678901;1.234,50;31/01/2024;2024-01-31 10:00+02;TRUE;\"\\N\t\"\"q\"\"\n\\.\"\n"+
		"\"007\";1;2;01/02/2024;;false;NA\n")
	site.Maker.OK("materialize", args{"name": "v", "file": filepath.Join(site.Dir, "v.csv")})
	assert.JSONEq(t, `[
		{"zip":"01220","big":"123456789012345678901","price":"1234.50","day":"2024-01-31","at":"2024-01-31T08:00:00Z","xmin_2":true,"note":"\\N\t\"q\"\n\\."},
		{"zip":"007","big":"1","price":"2","day":"2024-02-01","at":null,"xmin_2":false,"note":"NA"}]`, site.Maker.SQL("TABLE materialized.v"))

	site.Write("late.csv", "n\n"+strings.Repeat("7\n", 50_000)+"n/a\n")
	late := site.Maker.Call("materialize", args{"name": "late", "file": "late.csv"})
	assert.Contains(t, late.Text, `"row_count":50001`)
	assert.Equal(t, `NOTE: Column "n" is text because of "n/a" (line 50002). If that means no value, set options.nulls to ["n/a"].`, late.Notices)

	site.Admin("CREATE DOMAIN document AS jsonb; CREATE DOMAIN clock AS time")
	site.Write("d.json", `{"d":"123","c":"10:00"}`)
	site.Maker.OK("materialize", args{"name": "d", "file": "d.json", "options": args{"types": args{"d": "document", "c": "clock"}}})
	assert.Equal(t, `("""123""",10:00:00)`, site.Rows("d"))

	// Options are part of the origin.
	site.Write("o.txt", "caf\xe9|01/02/2024|1.234\n")
	site.Maker.OK("materialize", args{"name": "o", "file": "o.txt", "format": "csv", "options": args{
		"encoding": "latin1", "header": false, "date_order": "mdy", "decimal": ",", "types": args{"column_3": "numeric(6, 1) -- wide"},
	}})
	site.Maker.OK("refresh_table", args{"table": "materialized.o"})
	assert.Equal(t, "(café,2024-01-02,1234.0)", site.Rows("o"))
}

func TestMaterializeReportsProgress(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Write("a.csv", "n\n1\n")
	events := site.Maker.Post(harness.Message("tools/call", args{
		"name": "materialize", "arguments": args{"name": "a", "url": site.Files + "a.csv"}, "_meta": args{"progressToken": "p"},
	})).Events()
	assert.Contains(t, events[0], "notifications/progress")
	assert.Contains(t, events[len(events)-1], "row_count")
}

func TestRefreshTableOnOtherRelations(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Admin(`GRANT CREATE ON SCHEMA public TO maker; SET ROLE maker; CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE materialized.by_hand ();
		CREATE MATERIALIZED VIEW plain AS TABLE t; CREATE MATERIALIZED VIEW keyed AS TABLE t; CREATE UNIQUE INDEX ON keyed (n);
		CREATE MATERIALIZED VIEW unfilled AS TABLE t WITH NO DATA; CREATE UNIQUE INDEX ON unfilled (n);
		CREATE MATERIALIZED VIEW twice AS TABLE t; CREATE TABLE materialized.twice (); INSERT INTO t VALUES (2)`)
	for view, concurrent := range map[string]bool{"plain": false, "unfilled": false, "keyed": true} {
		file := site.Value("SELECT pg_relation_filenode('" + view + "')")
		assert.Contains(t, site.Maker.OK("refresh_table", args{"table": view}), `{"table":"public.`+view+`","rows_written":2,`)
		assert.Equal(t, concurrent, file == site.Value("SELECT pg_relation_filenode('"+view+"')"), view)
	}
	assert.Contains(t, site.Maker.Fails("refresh_table", args{"table": "t"}), "neither a table in schema materialized nor a materialized view")
	assert.Contains(t, site.Maker.Fails("refresh_table", args{"table": "public.keyd"}), "Yours include public.keyed")
	assert.Contains(t, site.Maker.Fails("refresh_table", args{"table": "by_hand"}), "has no origin")
	assert.Contains(t, site.Maker.Fails("refresh_table", args{"table": "twice"}), "materialized.twice, public.twice")
	assert.Contains(t, site.NewMaker("other").Fails("refresh_table", args{"table": "keyed"}), `belongs to role "maker"`)
}

func TestMaterializedTablesSurviveDump(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t, "database", "postgres, restored")
	site.Write("a.csv", "n\n1\n")
	site.Maker.OK("materialize", args{"name": "from_url", "url": site.Files + "a.csv"})
	site.Maker.OK("materialize", args{"name": "from_sql", "sql": "SELECT current_database() || ${param:end} AS d", "params": args{"end": "!"}})
	site.Maker.OK("materialize", args{"name": "gone", "sql": "SELECT 1"})
	site.Maker.SQL("DROP TABLE materialized.gone")

	site.RestoreCopy()
	assert.Equal(t, [][]string{{"2"}}, site.AdminIn("restored", "SELECT count(*) FROM aidb.materialized_origins"+harness.OfLiveTables()))
	maker := site.Maker.At(site.URL() + "/restored")
	for n, d := range []string{"postgres!", "restored!"} {
		assert.Equal(t, `[{"n":`+strconv.Itoa(n+1)+`,"d":"`+d+`"}]`, maker.SQL("SELECT * FROM materialized.from_url, materialized.from_sql"))
		site.Write("a.csv", "n\n2\n")
		maker.OK("refresh_table", args{"table": "from_url"})
		maker.OK("refresh_table", args{"table": "from_sql"})
	}
}

func TestMaterializeBindsNull(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Maker.OK("materialize", args{"name": "t", "sql": "SELECT ${param:a}::int AS a, ${param:b}::text AS b", "params": args{"a": nil, "b": ""}})
	assert.Equal(t, `(,"")`, site.Rows("t"))
	site.Maker.OK("refresh_table", args{"table": "t"})
	assert.Equal(t, `(,"")`, site.Rows("t"))
}

// A client in strict mode sends every key that the schema declares, and no other.
func TestMaterializeTakesPairs(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Maker.OK("materialize", args{"name": "t", "sql": "SELECT ${param:a}::int AS a, ${param:b}::text AS b", "file": nil, "options": nil,
		"params": []args{{"name": "a", "value": nil}, {"name": "b", "value": "x"}}})
	site.Maker.OK("refresh_table", args{"table": "t"})
	assert.Equal(t, "(,x)", site.Rows("t"))

	site.Write("a.csv", "n\n007\n")
	site.Maker.OK("materialize", args{"name": "t", "file": "a.csv", "params": []args{},
		"options": args{"header": nil, "types": []args{{"name": "n", "value": "int"}}}})
	assert.Equal(t, "(7)", site.Rows("t"))
}
