package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	faultCount = flag.Int("faults", 16, "how many faults TestFaults injects")
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of their order")
)

// ledger is what the writers were told about each of their writes.
type ledger struct {
	mu       sync.Mutex
	outcomes map[string]string
	hangUp   map[int]context.CancelFunc
	lastID   atomic.Int64
	done     atomic.Int64
}

func (l *ledger) write(ctx context.Context, worker int, writer *agent) {
	id := l.lastID.Add(1)
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	l.mu.Lock()
	l.hangUp[worker] = hangUp
	l.mu.Unlock()

	tool, arguments := "add", args{"id": id}
	if id%2 == 0 {
		tool, arguments = "execute_sql", args{"sql": fmt.Sprintf("INSERT INTO writes SELECT %d FROM pg_sleep(0.002) RETURNING id", id)}
	}
	outcome := "failed"
	switch answer, err := writer.try(ctx, tool, arguments); {
	case err != nil && strings.Contains(err.Error(), "connection refused"):
		time.Sleep(10 * time.Millisecond)
	case err != nil || strings.Contains(answer.text, "outcome is unknown"):
		outcome = "unknown"
	case !answer.isError:
		outcome = "done"
		l.done.Add(1)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcomes[strconv.FormatInt(id, 10)] = outcome
}

func TestFaults(t *testing.T) {
	t.Parallel()
	db := start(t, "restart_max", "10000")
	writer := db.agent("writer")
	// The trigger draws out each commit, so that faults land inside some.
	db.admin(`CREATE TABLE writes (id bigint); GRANT ALL ON writes TO writer;
		CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.002); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON writes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger();
		SELECT aidb.create_sql_tool('add', 'd', 'INSERT INTO writes VALUES (${id})', aidb.tool_params(aidb.tool_param('id', 'int8', 'd')), false)`)

	told := ledger{outcomes: map[string]string{}, hangUp: map[int]context.CancelFunc{}}
	writing, stopWriting := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	for worker := range 6 {
		writers.Go(func() {
			for writing.Err() == nil {
				told.write(t.Context(), worker, writer)
			}
		})
	}
	defer writers.Wait()
	defer stopWriting()

	var witness *pgconn.PgConn
	restart := func(mode string) {
		require.NoError(t, db.Stop(mode))
		require.NoError(t, db.Start())
	}
	faults := []struct {
		name     string
		restarts bool
		inject   func(pid int)
	}{
		{"kill -9 of the Go process", false, func(pid int) {
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
			db.awaitNewEndpoint(pid)
		}},
		{"terminated supervisor", false, func(pid int) {
			db.admin("SELECT pg_terminate_backend((" + supervisorPID + "))")
			db.awaitNewEndpoint(pid)
		}},
		{"terminated calls", false, func(int) { db.admin("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'writer'") }},
		{"reload storm", false, func(int) { db.admin("SELECT pg_reload_conf(), pg_sleep(0.002) FROM generate_series(1, 50)") }},
		{"hang-ups", false, func(int) {
			told.mu.Lock()
			defer told.mu.Unlock()
			for _, hangUp := range told.hangUp {
				hangUp()
			}
		}},
		{"backend crash", true, func(pid int) {
			require.NoError(t, syscall.Kill(int(witness.PID()), syscall.SIGKILL))
			eventually(t, "the crash takes the endpoint down", func() bool { return isGone(pid) })
		}},
		{"fast restart", true, func(int) { restart("fast") }},
		{"immediate restart", true, func(int) { restart("immediate") }},
	}

	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for i := range *faultCount {
		if i%len(faults) == 0 {
			random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		fault, pid, goal := faults[i%len(faults)], db.endpointPID(), told.done.Load()+5+random.Int64N(20)
		eventually(t, "writes succeed before "+fault.name, func() bool { return told.done.Load() >= goal })
		var err error
		witness, err = db.Connect("postgres")
		require.NoError(t, err)
		fault.inject(pid)
		require.Equal(t, fault.restarts, witness.Ping(t.Context()) != nil, "whether %s restarted the cluster", fault.name)
		_ = witness.Close(t.Context())
	}
	db.endpointPID()
	stopWriting()
	writers.Wait()
	db.awaitNoBackends()

	stored, totals := map[string]int{}, map[string]int{}
	for _, row := range db.admin("TABLE writes") {
		stored[row[0]]++
	}
	allowed := map[string][]int{"done": {1}, "failed": {0}, "unknown": {0, 1}}
	for id, outcome := range told.outcomes {
		totals[outcome]++
		assert.Contains(t, allowed[outcome], stored[id], "copies of write %s, reported as %s", id, outcome)
	}
	assert.Positive(t, totals["failed"])
	t.Logf("%d faults; writes by reported outcome: %v", *faultCount, totals)
}
