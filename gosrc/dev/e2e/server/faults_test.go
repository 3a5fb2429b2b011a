package server

import (
	"context"
	"flag"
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

	"mcp_endpoint/gosrc/dev/harness"
)

var (
	faultCount = flag.Int("faults", 16, "how many faults TestFaults injects")
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of their order")
)

// ledger is what the writers were told about each of their writes.
type ledger struct {
	kinds    []writerKind
	mu       sync.Mutex
	outcomes map[int64]string
	hangUp   map[int]context.CancelFunc
	lastID   atomic.Int64
	done     atomic.Int64
}

func (l *ledger) kindOf(id int64) writerKind { return l.kinds[id%int64(len(l.kinds))] }

func (l *ledger) write(ctx context.Context, worker int) {
	id := l.lastID.Add(1)
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	l.mu.Lock()
	l.hangUp[worker] = hangUp
	l.mu.Unlock()

	outcome := "failed"
	switch answer, err := l.kindOf(id).write(ctx, id); {
	case err != nil && strings.Contains(err.Error(), "connection refused"):
		time.Sleep(10 * time.Millisecond)
	case err != nil || strings.Contains(answer.Text, "outcome is unknown"):
		outcome = "unknown"
	case !answer.IsError:
		outcome = "done"
		l.done.Add(1)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcomes[id] = outcome
}

func TestFaults(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartCompany(t, "restart_max", "10000")
	// The trigger draws out each commit, so that faults land inside some.
	db.Admin(`CREATE TABLE writes (id int); CREATE INDEX ON writes (id);
		CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.002); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON writes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger()`)

	told := ledger{kinds: writerKinds(db), outcomes: map[int64]string{}, hangUp: map[int]context.CancelFunc{}}
	writing, stopWriting := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	for worker := range 6 {
		writers.Go(func() {
			for writing.Err() == nil {
				told.write(t.Context(), worker)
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
			db.AwaitNewEndpoint(pid)
		}},
		{"terminated supervisor", false, func(pid int) {
			db.Admin("SELECT pg_terminate_backend((" + supervisorPID + "))")
			db.AwaitNewEndpoint(pid)
		}},
		{"terminated calls", false, func(int) {
			db.Admin("SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN pg_auth_members ON member = usesysid AND roleid = 'faulty'::regrole")
		}},
		{"reload storm", false, func(int) { db.Admin("SELECT pg_reload_conf(), pg_sleep(0.002) FROM generate_series(1, 50)") }},
		{"hang-ups", false, func(int) {
			told.mu.Lock()
			defer told.mu.Unlock()
			for _, hangUp := range told.hangUp {
				hangUp()
			}
		}},
		{"backend crash", true, func(pid int) {
			require.NoError(t, syscall.Kill(int(witness.PID()), syscall.SIGKILL))
			harness.Eventually(t, "the crash takes the endpoint down", func() bool { return isGone(pid) })
		}},
		{"fast restart", true, func(int) { restart("fast") }},
		{"immediate restart", true, func(int) { restart("immediate") }},
	}

	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for i := range *faultCount {
		if i%len(faults) == 0 {
			random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		fault, pid, goal := faults[i%len(faults)], db.EndpointPID(), told.done.Load()+5+random.Int64N(20)
		harness.Eventually(t, "writes succeed before "+fault.name, func() bool { return told.done.Load() >= goal })
		var err error
		witness, err = db.Connect("postgres")
		require.NoError(t, err)
		fault.inject(pid)
		require.Equal(t, fault.restarts, witness.Ping(t.Context()) != nil, "whether %s restarted the cluster", fault.name)
		_ = witness.Close(t.Context())
	}
	db.EndpointPID()
	goal := told.done.Load() + 4*int64(len(told.kinds))
	harness.Eventually(t, "writes of each kind succeed after the last fault", func() bool { return told.done.Load() >= goal })
	stopWriting()
	writers.Wait()
	db.AwaitNoBackends()

	stored := map[string]int{}
	for _, row := range db.Admin("TABLE writes") {
		stored[row[0]]++
	}
	told.check(t, stored)
}

// check compares what each writer was told with the number of rows that hold its id.
func (l *ledger) check(t *testing.T, stored map[string]int) {
	totals, byKind := map[string]int{}, map[[2]string]int{}
	for id, outcome := range l.outcomes {
		kind := l.kindOf(id)
		totals[outcome]++
		byKind[[2]string{kind.name, outcome}]++
		allowed := map[string][]int{"done": {kind.rows}, "failed": {0}, "unknown": {0, kind.rows}}
		assert.Contains(t, allowed[outcome], stored[strconv.FormatInt(id, 10)], "rows of write %d (%s), reported as %s", id, kind.name, outcome)
	}
	for _, kind := range l.kinds {
		assert.Equal(t, kind.rows > 0, byKind[[2]string{kind.name, "done"}] > 0, "whether any write succeeded: %s", kind.name)
	}
	assert.Positive(t, totals["unknown"], "some fault has met a write")
	t.Logf("%d faults; writes by reported outcome: %v; by kind: %v", *faultCount, totals, byKind)
}
