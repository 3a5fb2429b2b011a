package files

import (
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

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
		{"a.csv", "d\n1/31/68\n", "century", 1900, "(1968-01-31)"},
		{"a.csv", "d\n20230522\n", "types", args{"d": "date"}, "(2023-05-22)"},
		{"a.csv", "a,n\n,kg\nx,1\ny,2\n", "drop_lines", []any{2}, "(x,1) (y,2)"},
		{"a.csv", "a,n\nx,1\nSubtotal,1\ny,2\n", "drop_lines", []string{"3"}, "(x,1) (y,2)"},
		{"a.csv", "a,n\nTotal,1\ny,2\n", "drop_lines", []string{}, "(Total,1) (y,2)"},
		{"a.xlsx", twoSheets(t), "sheet", "Sales", `(007,120.5,"2024-01-31 10:00:00",t)`},
	} {
		site.Write(c.file, c.content)
		first := <-site.Maker.Begin(t.Context(), "materialize", args{"name": "t", "file": c.file})
		assert.Contains(t, first.Text+first.Notices, "options."+c.option)
		site.Maker.OK("materialize", args{"name": "t", "file": c.file, "options": args{c.option: c.value}})
		site.Maker.OK("refresh_table", args{"table": "t"})
		assert.Equal(t, c.rows, site.Rows("t"))
	}
}

func TestRefreshDropsNoOtherLines(t *testing.T) {
	t.Parallel()
	site := harness.StartImporting(t)
	site.Write("a.csv", "a,n\nx,10\ny,25\nWorld,35\n")
	site.Maker.OK("materialize", args{"name": "t", "file": "a.csv", "options": args{"drop_lines": []string{"4"}}})
	site.Write("a.csv", "a,n\nx,11\ny,25\nWorld,36\n")
	site.Maker.OK("refresh_table", args{"table": "t"})
	site.Write("a.csv", "a,n\nx,11\ny,25\nz,4\nWorld,40\n")
	assert.Contains(t, site.Maker.Fails("refresh_table", args{"table": "t"}), `lines ["4"] of the file are no longer like`)
	assert.Equal(t, "(x,11) (y,25)", site.Rows("t"))
}

func twoSheets(t *testing.T) string {
	book := excelize.NewFile()
	_, err := book.NewSheet("Sales")
	require.NoError(t, err)
	require.NoError(t, book.SetCellValue("Sheet1", "A1", "Read me"))
	require.NoError(t, book.SetSheetRow("Sales", "A1", &[]any{"Code", "Amount", "At", "Paid"}))
	require.NoError(t, book.SetSheetRow("Sales", "A2", &[]any{"007", 120.5, time.Date(2024, 1, 31, 10, 0, 0, 0, time.UTC), true}))
	content, err := book.WriteToBuffer()
	require.NoError(t, err)
	return content.String()
}

func TestMaterializeDropsNoOffset(t *testing.T) {
	t.Parallel()
	site := harness.StartImporting(t)
	site.Admin("CREATE DOMAIN moment AS timestamp(0)")
	site.Write("a.csv", "at\n2024-01-31T23:00:00-08:00\n")
	site.Write("a.json", `{"at":"2024-01-31 23:00:00-08:00"}`)
	var stamps strings.Builder
	require.NoError(t, parquet.Write(&stamps, []struct{ At time.Time }{{time.Unix(0, 0)}}))
	site.Write("a.parquet", stamps.String())
	for _, file := range []string{"a.csv", "a.json", "a.parquet"} {
		for _, sqlType := range []string{"timestamp", "date", "moment"} {
			refused := site.Maker.Fails("materialize", args{"name": "t", "file": file, "options": args{"types": args{"at": sqlType}}})
			assert.Contains(t, refused, "which the type "+sqlType+" would drop")
		}
	}
	site.Maker.OK("materialize", args{"name": "t", "file": "a.json", "options": args{"types": args{"at": "timestamptz"}}})
	assert.Equal(t, "t", site.Value("SELECT at = '2024-02-01 07:00Z' FROM materialized.t"))
}

func TestMaterializeHasRoomForEveryKindOfNote(t *testing.T) {
	t.Parallel()
	site := harness.StartImporting(t)
	header, row := strings.Repeat("How do you rate this part of our service (1-5)?,", 100), strings.Repeat("007,", 100)
	site.Write("a.csv", "user,"+header+"day\nTotal,"+row+"1/31/24\n")
	made := site.Maker.Call("materialize", args{"name": "t", "file": "a.csv", "options": args{"drop_lines": []string{}}})
	for _, kind := range []string{"SQL keywords", "totals were kept", "is text because", "two digits", "named after their headers"} {
		assert.Contains(t, made.Notices, kind)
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
