package agents

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"mcp_endpoint/gosrc/dev/harness"
)

// BenchmarkPolicy compares the median small call of a role that has no policy with one that has,
// and with its own while 16 clients of a third role loop at their rate limit. The three take turns.
func BenchmarkPolicy(b *testing.B) {
	db := harness.Start(b)
	plain, eager := db.Agent("plain"), db.AgentWith("eager", "calls_per_minute", "1")
	bound := db.AgentWith("bound", "tools", "find_*, query", "calls_per_minute", "1000000", "allowed_addresses", "127.0.0.0/8", "max_rows", "10")
	small := args{"sql": "SELECT 41 + 1"}
	measure := func(caller *harness.Agent, times *[]time.Duration) {
		for until := time.Now().Add(time.Second); time.Now().Before(until); {
			started := time.Now()
			caller.OK("query", small)
			*times = append(*times, time.Since(started))
		}
	}

	var alone, withPolicy, beside []time.Duration
	for b.Loop() {
		measure(plain, &alone)
		measure(bound, &withPolicy)
		ctx, stop := context.WithCancel(b.Context())
		var loops sync.WaitGroup
		for range 16 {
			loops.Go(func() {
				for ctx.Err() == nil {
					_, _ = eager.Try(ctx, "query", small)
				}
			})
		}
		measure(plain, &beside)
		stop()
		loops.Wait()
	}
	median := func(times []time.Duration) float64 { slices.Sort(times); return times[len(times)/2].Seconds() }
	b.ReportMetric(median(alone)*1000, "plain-ms")
	b.ReportMetric(median(withPolicy)/median(alone), "x-with-policy")
	b.ReportMetric(median(beside)/median(alone), "x-beside-a-loop")
}
