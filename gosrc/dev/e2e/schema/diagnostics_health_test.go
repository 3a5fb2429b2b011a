package schema

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

type healthFinding struct{ Severity, Check, Evidence, Remedy string }

type healthReply struct {
	Findings  []healthFinding
	Count     int `json:"finding_count"`
	Unchecked []string
	Truncated bool
}

// startPatient returns a cluster that no autovacuum heals, and a role that may see all of it.
func startPatient(t *testing.T, settings map[string]string) (*harness.Cluster, *harness.Agent) {
	t.Helper()
	db := harness.StartWith(t, sandbox.Options{Settings: settings})
	require.NoError(t, db.Configure(map[string]string{"autovacuum": "off"}))
	doctor := db.Agent("doctor")
	db.Admin("GRANT pg_read_all_stats, pg_read_all_data TO doctor")
	return db, doctor
}

func health(a *harness.Agent, arguments args) healthReply {
	a.T.Helper()
	return harness.Decode[healthReply](a.T, a.OK("database_health", arguments))
}

// awaitFindings waits until a check has just that many findings, since statistics arrive late.
func awaitFindings(a *harness.Agent, check string, count int, arguments args) (found []healthFinding) {
	a.T.Helper()
	harness.Eventually(a.T, "database_health reports "+check, func() bool {
		reply := health(a, arguments)
		require.Empty(a.T, reply.Unchecked)
		found = slices.DeleteFunc(reply.Findings, func(f healthFinding) bool { return f.Check != check })
		return len(found) == count
	})
	return found
}

func TestHealthOfAHealthyDatabase(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startStore(t)
	db.Admin(lookAlikes + "INSERT INTO store.orders (region, total) SELECT 'east', n FROM generate_series(1, 1000) AS n")
	limited := health(reader, nil)
	assert.Empty(t, limited.Findings)
	require.Len(t, limited.Unchecked, 2)
	assert.Contains(t, limited.Unchecked[0], "GRANT pg_read_all_stats TO reader")
	assert.Contains(t, limited.Unchecked[1], "GRANT SELECT ON ALL SEQUENCES IN SCHEMA store TO reader")

	db.Admin("GRANT pg_read_all_stats TO reader; GRANT SELECT ON ALL SEQUENCES IN SCHEMA store TO reader")
	assert.Equal(t, `{"findings":[],"finding_count":0,"unchecked":[],"truncated":false}`, reader.OK("database_health", nil))
}

func TestHealthOfTransactions(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, doctor := startPatient(t, map[string]string{"max_prepared_transactions": "1"})
	db.Admin("CREATE TABLE t (n int PRIMARY KEY); CREATE INDEX ON t ((n + 1)); CREATE SEQUENCE s")
	db.Admin("BEGIN; PREPARE TRANSACTION 'forgotten'")
	db.HoldOpen("BEGIN; LOCK t")
	long := awaitFindings(doctor, "long_transaction", 2, args{"long_seconds": 1})
	assert.Contains(t, long[0].Evidence+long[1].Evidence, "idle in transaction")
	assert.Contains(t, long[0].Remedy+long[1].Remedy, "ROLLBACK PREPARED 'forgotten'")
	assert.Empty(t, health(doctor, nil).Findings)

	waiting := doctor.Begin(t.Context(), "query", args{"sql": "TABLE t"})
	blocked := awaitFindings(doctor, "blocked_transaction", 1, nil)[0]
	assert.Contains(t, blocked.Evidence, "AccessShareLock on public.t")
	db.Admin(blocked.Remedy[len("Look at the blocker in pg_stat_activity; to end it: "):])
	assert.False(t, (<-waiting).IsError)

	db.HoldOpen("BEGIN; DROP SEQUENCE s")
	assert.Equal(t, []string{"sequence_near_end: canceling statement due to lock timeout"}, health(doctor, nil).Unchecked)
}

func TestHealthOfConnections(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, doctor := startPatient(t, map[string]string{"max_connections": "33"})
	for range 24 {
		db.HoldOpen("SELECT")
	}
	assert.Contains(t, awaitFindings(doctor, "connection_use", 1, nil)[0].Evidence, "of the 30 connections")
}

func TestHealthOfWraparound(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, doctor := startPatient(t, map[string]string{"autovacuum_freeze_max_age": "100000", "autovacuum_multixact_freeze_max_age": "10000"})
	db.Admin("CREATE TABLE t AS SELECT 1 AS n")
	// While this lock lasts, nothing is frozen, and each other locker of the row makes a multixact.
	db.HoldOpen("BEGIN; SELECT FROM t FOR SHARE")
	db.Admin(`DO $$BEGIN FOR i IN 1..201000 LOOP
		IF i <= 21000 THEN PERFORM FROM t FOR SHARE; ELSE PERFORM pg_current_xact_id(); END IF; ROLLBACK; END LOOP; END$$`)
	reply := doctor.OK("database_health", nil)
	assert.Contains(t, reply, `"check":"wraparound","evidence":"the oldest unfrozen transaction ID in database postgres`)
	assert.Contains(t, reply, `"check":"wraparound","evidence":"the oldest unfrozen multixact ID in database postgres`)
}

func TestHealthOfTablesAndIndexes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, doctor := startPatient(t, nil)
	db.Admin(`CREATE TABLE t AS SELECT n, n % 2 AS odd FROM generate_series(1, 60000) AS n; CREATE INDEX idle ON t (n);
		CREATE TABLE u (a int PRIMARY KEY, b text); ALTER TABLE u ADD CONSTRAINT twice UNIQUE (a);
		CREATE INDEX folded ON u (lower(b)); CREATE INDEX folded_again ON u (lower(b));
		CREATE INDEX ON u (upper(b)); CREATE INDEX ON u (a) WHERE a > 0; CREATE INDEX ON u (a DESC); CREATE INDEX ON u USING hash (a)`)
	_, err := db.Exec("postgres", "CREATE UNIQUE INDEX CONCURRENTLY broken ON t (odd)")
	require.Error(t, err)
	db.Admin("DELETE FROM t WHERE odd = 1")

	assert.Contains(t, awaitFindings(doctor, "dead_rows", 1, nil)[0].Evidence, "public.t has about 30000 dead rows")
	assert.Contains(t, awaitFindings(doctor, "invalid_index", 1, nil)[0].Remedy, "REINDEX INDEX CONCURRENTLY public.broken")
	assert.Contains(t, awaitFindings(doctor, "unused_index", 1, nil)[0].Evidence, "public.idle")
	duplicates := awaitFindings(doctor, "duplicate_index", 2, nil)
	assert.ElementsMatch(t, []string{"DROP INDEX CONCURRENTLY public.folded_again", "ALTER TABLE public.u DROP CONSTRAINT twice"},
		[]string{duplicates[0].Remedy, duplicates[1].Remedy})
	assert.Equal(t, []string{"warning", "warning", "info", "info", "info"}, harness.Pluck(t, doctor.OK("database_health", nil), "findings", "severity"))
	assert.Empty(t, health(db.Agent("stranger"), nil).Findings)

	for _, remedy := range []string{duplicates[0].Remedy, duplicates[1].Remedy, "DROP INDEX broken", "VACUUM t", "SELECT FROM t WHERE n = 2"} {
		db.Admin(remedy)
	}
	harness.Eventually(t, "all is mended", func() bool { return health(doctor, nil).Count == 0 })
}

func TestHealthOfDuplicateIndexesThatForeignKeysUse(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, doctor := startPatient(t, nil)
	// A rebuilt index is the younger of the two, and its key stays with it.
	db.Admin("CREATE TABLE a (n int); CREATE UNIQUE INDEX used ON a (n); CREATE TABLE to_a (n int REFERENCES a (n)); CREATE UNIQUE INDEX spare ON a (n)")
	db.Admin("REINDEX INDEX CONCURRENTLY used")
	found := awaitFindings(doctor, "duplicate_index", 1, nil)[0]
	assert.Equal(t, "DROP INDEX CONCURRENTLY public.spare", found.Remedy)
	db.Admin(found.Remedy)

	db.Admin(`CREATE TABLE b (n int UNIQUE); CREATE TABLE to_b (n int REFERENCES b (n) ON DELETE CASCADE); ALTER TABLE b ADD PRIMARY KEY (n);
		CREATE TABLE c (n int); CREATE UNIQUE INDEX ON c (n); CREATE TABLE to_c (n int REFERENCES c (n)); ALTER TABLE c ADD PRIMARY KEY (n)`)
	clerk := db.Agent("clerk")
	db.Admin("GRANT SELECT ON b, c TO clerk")
	assert.Empty(t, health(clerk, nil).Findings)
	for _, found := range awaitFindings(doctor, "duplicate_index", 2, nil) {
		db.Admin(found.Remedy)
	}
	assert.Empty(t, health(doctor, nil).Findings)
	assert.Equal(t, [][]string{{"used", "a"}, {"b_pkey", "c"}, {"c_pkey", "a"}},
		db.Admin("SELECT conindid::regclass, confdeltype FROM pg_constraint WHERE contype = 'f' AND connamespace = 'public'::regnamespace ORDER BY conname"))
}

func TestHealthOfSequences(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, doctor := startPatient(t, map[string]string{"max_connections": "10", "max_locks_per_transaction": "10"})
	db.Admin(`CREATE TABLE t (n int); CREATE SEQUENCE wider OWNED BY t.n; SELECT setval('wider', 2100000000);
		CREATE SEQUENCE falling AS smallint INCREMENT -1; SELECT setval('falling', -30000);
		CREATE SEQUENCE wheel MAXVALUE 10 CYCLE; SELECT setval('wheel', 10)`)
	found := awaitFindings(doctor, "sequence_near_end", 2, nil)
	assert.Equal(t, "sequence public.wider is at 2100000000 and ends at 2147483647 (97% used)", found[0].Evidence)
	assert.Equal(t, []string{"critical", "warning"}, []string{found[0].Severity, found[1].Severity})
	db.Admin(found[0].Remedy + ";" + found[1].Remedy)
	assert.Empty(t, health(doctor, nil).Findings)

	db.Admin(`CREATE DOMAIN id AS int; CREATE SEQUENCE shared; SELECT setval('shared', 2100000000);
		CREATE TABLE u (big bigint DEFAULT nextval('shared'), bucket smallint DEFAULT nextval('shared') % 8, n id DEFAULT nextval('shared'))`)
	clerk := db.Agent("clerk")
	db.Admin("GRANT SELECT ON u TO clerk")
	assert.Contains(t, clerk.OK("database_health", nil), "Sequences that you cannot read: 1.")
	shared := awaitFindings(doctor, "sequence_near_end", 1, nil)[0]
	assert.Contains(t, shared.Remedy, "ALTER TABLE public.u ALTER n TYPE bigint")
	db.Admin(shared.Remedy)
	assert.Empty(t, health(doctor, nil).Findings)

	// These are more than the lock table holds.
	db.Admin(`DO $$BEGIN FOR n IN 1..3000 LOOP
		EXECUTE format('CREATE SEQUENCE s%s MAXVALUE 3000; SELECT setval(''s%1$s'', %1$s)', n); COMMIT; END LOOP; END$$`)
	reply := health(doctor, nil)
	assert.Empty(t, reply.Unchecked)
	assert.Equal(t, 600, reply.Count)
	assert.True(t, reply.Truncated)
	require.Len(t, reply.Findings, 10)
	assert.Contains(t, reply.Findings[0].Evidence, "public.s3000 ")
}

func TestHealthOfReplication(t *testing.T) {
	t.Parallel()
	db, doctor := startPatient(t, map[string]string{"wal_keep_size": "256MB"})
	started, err := db.NewStandby()
	require.NoError(t, err)
	standby := harness.Adopt(t, started)
	require.NoError(t, standby.WaitServing())
	db.Await("SELECT count(*) = 1 FROM pg_stat_replication WHERE replay_lsn = pg_current_wal_lsn()")
	assert.Empty(t, health(doctor, nil).Findings)

	standby.Admin("SELECT pg_wal_replay_pause()")
	db.Admin("SELECT pg_create_physical_replication_slot('abandoned', true)")
	db.Admin("SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal() FROM generate_series(1, 96)") // A segment has 1 MB.
	assert.Contains(t, awaitFindings(doctor, "stale_slot", 1, nil)[0].Remedy, "pg_drop_replication_slot('abandoned')")
	assert.Contains(t, awaitFindings(doctor, "replication_lag", 1, nil)[0].Evidence, "standby 'walreceiver'")
	assert.Contains(t, awaitFindings(standby.As("doctor", "sesame"), "replication_lag", 1, nil)[0].Evidence, "this standby")

	standby.Admin("SELECT pg_wal_replay_resume()")
	awaitFindings(doctor, "replication_lag", 0, nil)
}
