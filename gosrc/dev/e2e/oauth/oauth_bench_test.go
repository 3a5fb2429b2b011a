package oauth

import (
	"slices"
	"testing"
	"time"

	"mcp_endpoint/gosrc/dev/harness"
)

// BenchmarkTokenAgainstPassword takes turns between the two, so that a noisy machine slows both alike.
func BenchmarkTokenAgainstPassword(b *testing.B) {
	db := harness.StartCompany(b)
	callers := []*harness.Agent{db.Agent("reader"), db.Person("ann", nil)}
	for _, reuse := range []string{"off", "on"} {
		db.Set("reuse_connections", reuse)
		b.Run("reuse="+reuse, func(b *testing.B) {
			var times [2][]time.Duration
			for b.Loop() {
				for i, caller := range callers {
					started := time.Now()
					caller.In(b).SQL("SELECT 1")
					times[i] = append(times[i], time.Since(started))
				}
			}
			for i, unit := range []string{"µs/password", "µs/token"} {
				slices.Sort(times[i])
				b.ReportMetric(times[i][len(times[i])/2].Seconds()*1e6, unit)
			}
		})
	}
}
