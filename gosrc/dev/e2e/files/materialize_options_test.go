package files

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// The first call's error or note names the option, which then gives the right rows, also on a refresh.
func TestMaterializeTeachesItsOptions(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	for _, c := range []struct {
		file, content, option string
		value                 any
		rows                  string
	}{
		{"a.tsv", "line\tn\n\"Go\t1\naway\"\t2\n", "quote", "none", `("""Go",1) ("away""",2)`},
		{"a.csv", "id,t\n" + `1,"say \"hi\" now"`, "escape", `\`, `(1,"say ""hi"" now")`},
		{"a.csv", "x,n\n1.5,1\nNA,2\n", "nulls", []string{"NA"}, "(,2) (1.5,1)"},
		{"a.csv", "a,b\nx,1\ny\nz,3\n", "pad_rows", true, "(x,1) (y,) (z,3)"},
		{"a.json", `{"data":[{"id":1},{"id":2}],"next":null}`, "rows_at", "data", "(1) (2)"},
		{"a.csv", "x,n\n\"$1,200.50\",1\n$3.00,2\n", "types", args{"x": "numeric"}, "(1200.50,1) (3.00,2)"},
		{"a.csv", "d\n18/07/15\n", "date_order", "ymd", "(2018-07-15)"},
	} {
		site.Write(c.file, c.content)
		first := <-site.Maker.Begin(t.Context(), "materialize", args{"name": "t", "file": c.file})
		assert.Contains(t, first.Text+first.Notices, "options."+c.option)
		site.Maker.OK("materialize", args{"name": "t", "file": c.file, "options": args{c.option: c.value}})
		site.Maker.OK("refresh_table", args{"table": "t"})
		assert.Equal(t, c.rows, site.Rows("t"))
	}
}

func TestMaterializeGeoJSON(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Write("a.geojson", `{"type":"FeatureCollection","features":[{"type":"Feature","properties":{"n":1},"geometry":{"type":"Point"}}]}`)
	site.Maker.OK("materialize", args{"name": "t", "file": "a.geojson", "options": args{"nulls": []string{}, "pad_rows": false}})
	assert.Equal(t, "1Point", site.Value("SELECT n || (geometry->>'type') FROM materialized.t"))
}

func TestMaterializeSaysWhichNamesNeedQuotes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Write("a.csv", "order,name,user,time,Left,current_date\n1,a,b,c,d,e\n")
	made := <-site.Maker.Begin(t.Context(), "materialize", args{"name": "t", "file": "a.csv"})
	assert.Contains(t, made.Notices, `double quotes in a query: "order", "user", "left", "current_date".`)
}

func TestMaterializeBindsAParamOnceForEachType(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Maker.OK("materialize", args{"name": "t", "params": args{"p": "07", "q": "x"},
		"sql": "SELECT ${param:p} + 1 AS a, ${param:p} || ${param:q} AS b, ${param:p} + 2 AS c, ${param:p} AS d, current_query() AS sent"})
	assert.Equal(t, "8 07x 9 07", site.Value("SELECT concat_ws(' ', a, b, c, d) FROM materialized.t"))
	assert.Contains(t, site.Value("SELECT sent FROM materialized.t"), "SELECT ($1) + 1 AS a, ($2) || ($3) AS b, ($1) + 2 AS c, ($2) AS d")

	// Each type needs its own copy, and those count against the memory budget.
	casts := site.Value("SELECT string_agg(format('${param:p}::%s', oid::regtype), ', ') FROM pg_type WHERE typtype = 'b'")
	refused := <-site.Maker.Begin(t.Context(), "materialize",
		args{"name": "t", "sql": "SELECT ROW(" + casts + ")::text AS r", "params": args{"p": strings.Repeat("x", 1_000_000)}})
	assert.Contains(t, refused.Text, "busy")
}
