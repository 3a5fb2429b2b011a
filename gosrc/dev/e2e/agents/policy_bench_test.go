package agents

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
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

// BenchmarkStoredPolicy compares the median small call through serve, each with its own login, of a role that has a stored
// policy with one that has none, and with one in a database that has no schema aidb to look in. The three take turns.
func BenchmarkStoredPolicy(b *testing.B) {
	db := harness.BootWithoutLibrary(b, sandbox.Options{Contents: sandbox.Managed})
	db.Admin("CREATE DATABASE bare")
	db.Serve(db.DSN(), "--database=postgres,bare")
	plain := db.Agent("plain")
	db.Admin("SET ROLE keeper; SELECT aidb.create_agent('agent' || n) FROM generate_series(1, 50) AS n")
	bound := db.Agent("bound")
	db.Admin(`SELECT aidb.set_policy('bound', key, value) FROM jsonb_each_text(
		'{"tools": "find_*, query", "calls_per_minute": 1000000, "allowed_addresses": "127.0.0.0/8", "max_rows": 10, "allow_ddl": false}')`)
	var times [3][]time.Duration
	for b.Loop() {
		for i, caller := range []*harness.Agent{plain.At(db.URL() + "/bare"), plain, bound} {
			started := time.Now()
			caller.OK("query", args{"sql": "SELECT 41 + 1"})
			times[i] = append(times[i], time.Since(started))
		}
	}
	for i, unit := range []string{"no-schema-ms", "no-policy-ms", "stored-policy-ms"} {
		slices.Sort(times[i])
		b.ReportMetric(times[i][len(times[i])/2].Seconds()*1000, unit)
	}
}

// BenchmarkGrants times grant_agent and check_agents on schemas of this many tables, as many partitions and as many views.
func BenchmarkGrants(b *testing.B) {
	for _, size := range []int{200, 2000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			db := harness.Start(b)
			db.Admin(tenants + "SELECT aidb.create_agent('clerk')")
			db.Admin(`DO $$BEGIN FOR n IN 1..` + strconv.Itoa(size) + ` LOOP EXECUTE format('CREATE TABLE shop.t%s (a int, b int);
				CREATE VIEW shop.v%1$s AS TABLE shop.t%1$s; CREATE TABLE shop.p%1$s PARTITION OF shop.orders FOR VALUES IN (%1$s)', n); COMMIT; END LOOP; END$$`)
			for b.Loop() {
				db.Admin("SELECT aidb.grant_agent('clerk', write => '{shop}', hide => '{shop.t1.a, shop.orders.year}'); SELECT aidb.check_agents()")
			}
		})
	}
}
