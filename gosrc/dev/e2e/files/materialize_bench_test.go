package files

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"mcp_endpoint/gosrc/dev/harness"
)

// BenchmarkMaterializeCSV times an import against psql's \copy into a table whose types are known.
func BenchmarkMaterializeCSV(b *testing.B) {
	for _, megabytes := range []int{10, 100, 1000} {
		b.Run(fmt.Sprintf("%dMB", megabytes), func(b *testing.B) {
			site := harness.StartImporting(b)
			file := filepath.Join(site.Dir, "orders.csv")
			writeOrdersCSV(b, file, megabytes*1_000_000)
			var copying time.Duration
			for b.Loop() {
				b.StopTimer()
				site.Admin("CREATE TABLE typed (id bigint, customer text, zip text, amount numeric, day date, at timestamp, paid boolean, note text); CHECKPOINT")
				started := time.Now()
				output, err := site.Command("psql", "-Xc", `\copy typed FROM '`+file+`' CSV HEADER`, "postgres").CombinedOutput()
				copying += time.Since(started)
				require.NoError(b, err, "%s", output)
				site.Admin("DROP TABLE typed; DROP TABLE IF EXISTS materialized.orders; CHECKPOINT")
				b.StartTimer()
				site.Maker.OK("materialize", args{"name": "orders", "file": "orders.csv"})
			}
			b.ReportMetric(b.Elapsed().Seconds()/copying.Seconds(), "x-psql")
			b.ReportMetric(harness.PeakMB(b, site.EndpointPID()), "peak-MB")
		})
	}
}

// BenchmarkMaterializeWorkbook imports 200,000 rows of eight columns, with their texts shared as Excel shares them.
// It then times the refusal of the same workbook under a lower import_max_bytes.
func BenchmarkMaterializeWorkbook(b *testing.B) {
	site, book := harness.StartImporting(b), excelize.NewFile()
	require.NoError(b, book.SetSheetRow("Sheet1", "A1", &[]any{"id", "customer", "zip", "amount", "items", "at", "paid", "note"}))
	for id := 1; id <= 200_000; id++ {
		require.NoError(b, book.SetSheetRow("Sheet1", fmt.Sprint("A", id+1), &[]any{
			id, fmt.Sprint("Customer ", id%9973), fmt.Sprintf("%05d", id*7%100_000), float64(id%500_000) / 100, id % 9,
			time.Unix(1_600_000_000+int64(id)*37, 0).UTC(), id%3 == 0, fmt.Sprint("ring twice, parcel ", id),
		}))
	}
	content, err := book.WriteToBuffer()
	require.NoError(b, err)
	site.Write("orders.xlsx", content.String())
	call := args{"name": "orders", "file": "orders.xlsx"}
	for b.Loop() {
		require.Contains(b, site.Maker.OK("materialize", call), `"row_count":200000`)
	}
	b.ReportMetric(harness.PeakMB(b, site.EndpointPID()), "peak-MB")

	site.Set("import_max_bytes", "20MB")
	started := time.Now()
	require.Contains(b, site.Maker.Fails("materialize", call), "once unpacked")
	b.ReportMetric(time.Since(started).Seconds()*1000, "refusal-ms")
}

// BenchmarkMaterializeWrappedJSON imports 100 MB of rows from inside an object.
func BenchmarkMaterializeWrappedJSON(b *testing.B) {
	site := harness.StartImporting(b)
	const row = `{"id":1234567,"customer":"Customer 1234","amount":12.5,"day":"2024-01-31","tags":["ring","twice"]}`
	site.Write("orders.json", `{"data":[`+strings.Repeat(row+",", 100_000_000/len(row))+row+`],"next":null}`)
	for b.Loop() {
		site.Maker.OK("materialize", args{"name": "orders", "file": "orders.json", "options": args{"rows_at": "data"}})
	}
	b.ReportMetric(harness.PeakMB(b, site.EndpointPID()), "peak-MB")
}

// BenchmarkMaterializeRepeatedParam uses a parameter of 1 MB 300 times.
func BenchmarkMaterializeRepeatedParam(b *testing.B) {
	site := harness.StartImporting(b)
	sql := "SELECT 0" + strings.Repeat(" + length(${param:p})", 300) + " AS n"
	for b.Loop() {
		site.Maker.OK("materialize", args{"name": "t", "sql": sql, "params": args{"p": strings.Repeat("x", 1_000_000)}})
	}
	b.ReportMetric(harness.PeakMB(b, site.EndpointPID()), "peak-MB")
}

// BenchmarkMaterializeAtTheLimits asks for twelve imports at once, each of a file that is about as costly as is allowed.
func BenchmarkMaterializeAtTheLimits(b *testing.B) {
	site := harness.StartImporting(b)
	cell := strings.Repeat("x", 4_000_000)
	site.Write("rows.csv.gz", gzipText("a\n"+strings.Repeat(cell+"\n", 8)))
	site.Write("rows.json.gz", gzipText(strings.Repeat(`{"a":"`+cell+`"}`, 8)))
	type row struct {
		A string `parquet:"a,plain"`
	}
	var onePage strings.Builder
	require.NoError(b, parquet.Write(&onePage, slices.Repeat([]row{{cell[:1000]}}, 130_000),
		parquet.PageBufferSize(1<<30), parquet.Compression(&parquet.Zstd)))
	site.Write("page.parquet", onePage.String())

	for b.Loop() {
		var calls []<-chan harness.Result
		for i, file := range slices.Repeat([]string{"rows.csv.gz", "rows.json.gz", "page.parquet"}, 4) {
			calls = append(calls, site.Maker.Begin(b.Context(), "materialize", args{"name": fmt.Sprint("t", i), "file": file}))
		}
		for _, done := range calls {
			answer := <-done
			require.False(b, answer.IsError, answer.Text)
		}
	}
	b.ReportMetric(harness.PeakMB(b, site.EndpointPID()), "peak-MB")
}

func writeOrdersCSV(b *testing.B, path string, size int) {
	file, err := os.Create(path)
	require.NoError(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	written, _ := out.WriteString("id,customer,zip,amount,day,at,paid,note\n")
	for id := 1; written < size; id++ {
		at := time.Unix(1_600_000_000+int64(id)*37, 0).UTC()
		n, _ := fmt.Fprintf(out, "%d,Customer %d,%05d,%d.%02d,%s,%s,%t,\"ring twice, door %d\"\n",
			id, id%9973, id*7%100_000, id%5000, id%100, at.Format(time.DateOnly), at.Format(time.DateTime), id%3 == 0, id%50)
		written += n
	}
	require.NoError(b, out.Flush())
}
