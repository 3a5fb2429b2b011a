package saving

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// BenchmarkSave reports the endpoint's memory at rest and at its peak, and the median time beside that of psql's \copy.
func BenchmarkSave(b *testing.B) {
	for _, run := range []struct {
		format string
		rows   int
	}{{"csv", 100_000}, {"csv", 1_000_000}, {"parquet", 100_000}, {"parquet", 1_000_000}, {"xlsx", 200_000}} {
		b.Run(fmt.Sprintf("%s/%d", run.format, run.rows), func(b *testing.B) {
			db := harness.Start(b, "export_space", "100GB")
			saver, pid := db.AgentWith("saver", "export_max_bytes", "1GB"), db.EndpointPID()
			db.Admin(fmt.Sprintf(`CREATE UNLOGGED TABLE orders AS SELECT g AS id, 'customer ' || g %% 5000 AS customer, md5(g::text) AS reference,
				(g %% 99999 / 100.0)::numeric(10, 2) AS amount, date '2020-01-01' + g %% 2000 AS day,
				timestamptz '2020-01-01' + g * interval '61.5 s' AS placed, g %% 3 = 0 AS paid FROM generate_series(1, %d) g;
				GRANT SELECT ON orders TO saver; SELECT count(*) FROM orders`, run.rows))
			saver.SQL("SELECT 1")
			idle, err := sandbox.MemoryMB(pid, "VmRSS")
			require.NoError(b, err)
			var saves, copies []float64
			var saved harness.Saved
			for b.Loop() {
				start := time.Now()
				saved = harness.Decode[harness.Saved](b, saver.OK("query", args{"sql": "TABLE orders", "save_as": run.format}))
				saves, start = append(saves, time.Since(start).Seconds()), time.Now()
				harness.MustRun(b, db.Command("psql", "-Xc", `\copy orders TO '`+filepath.Join(db.Dir, "orders.csv")+`' CSV HEADER`))
				copies = append(copies, time.Since(start).Seconds())
			}
			require.Equal(b, run.rows, saved.RowCount)
			slices.Sort(saves)
			slices.Sort(copies)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(saves[len(saves)/2], "s")
			b.ReportMetric(copies[len(copies)/2], "copy-s")
			b.ReportMetric(float64(saved.File.Size)/1e6, "file-MB")
			b.ReportMetric(idle, "idle-MB")
			b.ReportMetric(harness.PeakMB(b, pid), "peak-MB")
		})
	}
}
