package install

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// whileRepeating runs work while each client calls again and again. All have called before, and call again after it.
func whileRepeating(t *testing.T, clients []func() error, work func()) {
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer running.Wait()
	defer stop()
	calls := make([]atomic.Int64, len(clients))
	for i, client := range clients {
		running.Go(func() {
			for ; ctx.Err() == nil; calls[i].Add(1) {
				assert.NoError(t, client())
			}
		})
	}
	awaitCalls := func() {
		for i := range calls {
			before := calls[i].Load()
			harness.Eventually(t, "two more calls", func() bool { return calls[i].Load() > before+1 })
		}
	}
	awaitCalls()
	work()
	awaitCalls()
}

// readers use schema aidb as an earlier program does. They lock its tables and views in another order than the scripts.
var readers = []string{
	"TABLE aidb.table_notes; SELECT pg_sleep(0.02); TABLE aidb.tools; TABLE aidb.compiled_models",
	"TABLE aidb.materialized_origins; SELECT pg_sleep(0.02); TABLE aidb.table_notes; TABLE aidb.metrics",
	"TABLE aidb.tools; SELECT pg_sleep(0.02); TABLE aidb.semantic_models",
}

func sessions(db *harness.Cluster, scripts ...string) (clients []func() error) {
	for _, script := range scripts {
		conn := db.HoldOpen("SELECT")
		clients = append(clients, func() error { return conn.Exec(db.T.Context(), script).Close() })
	}
	return clients
}

// calls use each part of schema aidb. A refusal is an error unless it holds the tolerated text.
func calls(t *testing.T, owner *harness.Agent, tolerated string) (clients []func() error) {
	for _, call := range []struct {
		tool      string
		arguments args
	}{
		{"twice", args{"n": 1}}, {"describe_table", args{"table": "sales"}}, {"list_semantic_models", nil},
		{"semantic_query", args{"measures": []string{"doubled", "visits.count"}}}, {"refresh_table", args{"table": "materialized.kept"}},
	} {
		clients = append(clients, func() error {
			result, err := owner.Try(t.Context(), call.tool, call.arguments)
			if result.IsError {
				assert.Contains(t, result.Text, tolerated)
			}
			return err
		})
	}
	return clients
}

func TestAnUpdateAndItsCallersWaitForEachOther(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		owner := old.store(db)
		clients := calls(t, owner, old.fix())
		if old.version != "0.1.0" { // The script from 0.1.0 to 0.2.0 takes its locks one by one.
			clients = append(clients, sessions(db, readers...)...)
		}
		whileRepeating(t, clients, func() { old.update(db, "postgres") })
		if old.standalone {
			whileRepeating(t, append(calls(t, owner, "no refusal"), sessions(db, readers...)...), func() {
				for range 3 {
					old.update(db, "postgres")
				}
			})
		}
		assert.NotContains(t, db.Log(), "deadlock detected")
	})
}

func TestAnUpdateThatCannotGetItsLocksGivesUp(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Admin("CREATE EXTENSION mcp_endpoint VERSION '0.2.0'")
	holder := db.HoldOpen("BEGIN; TABLE aidb.tools")
	_, err := db.Exec("postgres", "SET lock_timeout = '50ms'; ALTER EXTENSION mcp_endpoint UPDATE")
	require.ErrorContains(t, err, "lock timeout")
	require.NoError(t, holder.Exec(t.Context(), "COMMIT").Close())

	// Whichever lock the update takes first, one of these waits for it while holding the other. Only luck lets it through.
	whileRepeating(t, sessions(db,
		"TABLE aidb.tools; SELECT pg_sleep(0.01); TABLE aidb.table_notes", "TABLE aidb.table_notes; SELECT pg_sleep(0.01); TABLE aidb.tools",
	), func() {
		_, err = db.Exec("postgres", "SET deadlock_timeout = '40ms'; ALTER EXTENSION mcp_endpoint UPDATE")
	})
	if err != nil {
		assert.ErrorContains(t, err, "too busy to update")
	}
}
