package docs

import (
	"context"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// BenchmarkDevelopersRecipe runs that recipe on a million orders, and reports the longest that a reader has waited.
// Each of its calls meets an idle transaction. That ends only after the call has answered, which is then made again if it failed.
func BenchmarkDevelopersRecipe(b *testing.B) {
	db := harness.Start(b)
	db.Admin(harness.ReadSource(b, "gosrc/dev/demo/shop.sql"))
	db.Admin(`SET session_replication_role = replica;
		INSERT INTO shop.orders (customer_id, product_id, quantity) SELECT 1, 1, 1 FROM generate_series(2001, 1000000)`)
	db.Admin(harness.DocExample(b, "docs/recipes.md", "create_agent('developer'"))
	developer := withKnownPassword(db, "developer")
	calls := regexp.MustCompile(`(?m)^developer> (\S+) (.+)$`).FindAllStringSubmatch(harness.DocExample(b, "docs/recipes.md", "developer> "), -1)

	var longest time.Duration
	gaveUp := 0
	for b.Loop() {
		reading, stop := context.WithCancel(b.Context())
		reader := db.HoldOpen("SELECT")
		var done sync.WaitGroup
		done.Go(func() {
			for reading.Err() == nil {
				started := time.Now()
				assert.NoError(b, reader.Exec(b.Context(), "SELECT quantity, pg_sleep(0.001) FROM shop.orders WHERE id = 7").Close())
				longest = max(longest, time.Since(started))
			}
		})
		for _, call := range calls {
			idle := db.HoldOpen("BEGIN; SELECT FROM shop.orders LIMIT 1")
			answer := developer.Call(call[1], call[2])
			require.NoError(b, idle.Exec(b.Context(), "ROLLBACK").Close())
			if answer.IsError {
				require.Contains(b, answer.Text, "lock timeout")
				gaveUp++
				developer.OK(call[1], call[2])
			}
		}
		stop()
		done.Wait()
		db.Admin("ALTER TABLE shop.orders DROP channel")
	}
	b.ReportMetric(longest.Seconds(), "longest-read-s")
	b.ReportMetric(float64(gaveUp)/float64(b.N), "gave-up/op")
	assert.Less(b, longest, 3*time.Second)
}
