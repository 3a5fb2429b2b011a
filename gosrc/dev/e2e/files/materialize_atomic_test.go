package files

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// session opens a superuser's connection that keeps its transaction between statements. Each returns its first value.
func session(s *harness.ImportSite) func(sql string) string {
	conn := s.HoldOpen("SELECT")
	return func(sql string) string {
		s.T.Helper()
		results, err := conn.Exec(s.T.Context(), sql).ReadAll()
		require.NoError(s.T, err, sql)
		if rows := results[len(results)-1].Rows; len(rows) > 0 {
			return string(rows[0][0])
		}
		return ""
	}
}

func awaitBlocked(s *harness.ImportSite, count int) {
	s.T.Helper()
	s.Await(fmt.Sprintf("SELECT count(*) = %d FROM pg_locks WHERE NOT granted", count))
}

// spools lists the temporary files that the endpoint has open.
func spools(s *harness.ImportSite) (targets []string) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.EndpointPID()))
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.Contains(target, "mcp_endpoint_import_") {
			targets = append(targets, target)
		}
	}
	return targets
}

func TestMaterializeFailuresKeepTheOldTable(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Maker.OK("materialize", args{"name": "t", "sql": "SELECT 1::bigint AS n"})
	intact := func() {
		t.Helper()
		site.AwaitNoBackends()
		assert.Equal(t, "t", site.MaterializedTables())
		assert.Equal(t, "(1)", site.Rows("t"))
		assert.Contains(t, site.Value("SELECT origin FROM aidb.materialized_origins"), "SELECT 1::bigint")
		harness.Eventually(t, "no temporary file is open", func() bool { return len(spools(site)) == 0 })
	}

	many := "n\n" + strings.Repeat("2\n", 100_000)
	site.Write("many.csv", many)
	site.Write("bad.csv", many+"x\n")
	site.Write("ragged.csv", many+"3,4\n")
	site.Maker.Fails("materialize", args{"name": "t", "url": site.Files + "bad.csv", "options": args{"types": args{"n": "bigint"}}})
	site.Maker.Fails("materialize", args{"name": "t", "url": site.Files + "ragged.csv"})
	site.Maker.Fails("materialize", args{"name": "t", "sql": "SELECT 1 / (1000 - n)::bigint AS n FROM generate_series(1, 1000) AS n"})
	intact()

	// Each way to stop meets a call in the middle of its download, of its COPY and of its swap.
	site.Routes.HandleFunc("/files/stalls.csv", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, many)
		<-r.Context().Done()
	})
	site.Admin(`CREATE FUNCTION wait() RETURNS boolean LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL';
		CREATE DOMAIN slow AS bigint CHECK (wait()); ALTER TABLE materialized.t ADD CHECK (wait())`)
	session(site)("SELECT pg_advisory_lock(1)")
	for _, kill := range []bool{false, true} {
		for stage, origin := range []args{
			{"url": site.Files + "stalls.csv"},
			{"url": site.Files + "many.csv", "options": args{"types": args{"n": "slow"}}},
			{"url": site.Files + "many.csv"},
		} {
			origin["name"] = "t"
			pid, caller := site.EndpointPID(), site.Maker.With("Mcp-Session-Id", "one")
			done := caller.Begin(t.Context(), "materialize", origin)
			if stage == 0 {
				harness.Eventually(t, "the download has a file without a name", func() bool {
					spools := spools(site)
					return len(spools) == 1 && strings.HasSuffix(spools[0], "(deleted)")
				})
			} else {
				awaitBlocked(site, 1)
			}
			if kill {
				require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
				assert.Contains(t, (<-done).Text, "no answer")
				site.AwaitNewEndpoint(pid)
			} else {
				caller.Post(harness.CancelMessage("1"))
				assert.Contains(t, (<-done).Text, "cancel")
			}
			intact()
		}
	}

	site.Set("import_timeout", "200ms")
	assert.Contains(t, site.Maker.Fails("materialize", args{"name": "t", "url": site.Files + "stalls.csv"}), "import_timeout")
	intact()
}

// Over TCP an orderly close waits behind the rows that Postgres has not read, so it would never arrive.
func TestKilledEndpointLeavesNoBackendBehindUnsentRows(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	if !harness.Serving() {
		site.Set("connect_via", "tcp")
	}
	site.Write("many.csv", "n\n"+strings.Repeat("2\n", 500_000))
	site.Admin("CREATE DOMAIN slow AS bigint CHECK (pg_advisory_xact_lock_shared(1) IS NOT NULL)")
	site.HoldOpen("SELECT pg_advisory_lock(1)")
	done := site.Maker.Begin(t.Context(), "materialize", args{"name": "t", "file": "many.csv", "options": args{"types": args{"n": "slow"}}})
	awaitBlocked(site, 1)
	pid, over64KBUnsent := site.EndpointPID(), regexp.MustCompile(fmt.Sprintf(":%04X 01 0{0,3}[1-9A-F]", site.Port))
	harness.Eventually(t, "rows wait in the socket", func() bool { return over64KBUnsent.MatchString(harness.ProcFile(pid, "net/tcp")) })

	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	assert.Contains(t, (<-done).Text, "no answer")
	site.AwaitNoBackends()
}

func TestMaterializeNeverShowsAnEmptyTable(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Maker.OK("materialize", args{"name": "t", "sql": "SELECT 1 AS n"})
	site.Admin(`CREATE VIEW v AS TABLE materialized.t; GRANT SELECT ON materialized.t TO PUBLIC;
		ALTER TABLE materialized.t ADD CHECK (pg_advisory_xact_lock_shared(1) IS NOT NULL)`)
	early, gate := session(site), session(site)
	early("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	gate("SELECT pg_advisory_lock(1)")

	done := site.Maker.Begin(t.Context(), "materialize", args{"name": "t", "sql": "SELECT 2 AS n"})
	awaitBlocked(site, 1)
	assert.Equal(t, "(1)", site.Rows("t"), "between the DELETE and the INSERT")
	gate("SELECT pg_advisory_unlock(1)")
	require.False(t, (<-done).IsError)
	assert.Equal(t, "1", early("TABLE materialized.t"))
	early("COMMIT")
	assert.Equal(t, "2 true", site.Value("SELECT n || ' ' || has_table_privilege('public', 'materialized.t', 'SELECT') FROM v"))

	wider := args{"name": "t", "sql": "SELECT 3 AS n, 4 AS m"}
	assert.Contains(t, site.Maker.Fails("materialize", wider), "on view public.v")
	site.Admin("DROP VIEW v")
	assert.Contains(t, site.Maker.Fails("materialize", wider), "grants")
	assert.Equal(t, "(2)", site.Rows("t"))
}

func TestMaterializeTwiceAtOnce(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Admin("ALTER ROLE maker SET default_transaction_isolation = 'repeatable read'")
	gate := session(site)
	// The first round creates, the second keeps the columns, and the third changes them.
	for _, kind := range []string{"int", "int", "bigint"} {
		gate("SELECT pg_advisory_lock(1)")
		var calls []<-chan harness.Result
		for n := range 2 {
			calls = append(calls, site.Maker.Begin(t.Context(), "materialize", args{
				"name": "t", "sql": fmt.Sprintf("SELECT %d::%s AS n FROM pg_advisory_xact_lock_shared(1), generate_series(1, 1000)", n, kind),
			}))
		}
		awaitBlocked(site, 2)
		gate("SELECT pg_advisory_unlock(1)")
		for _, done := range calls {
			answer := <-done
			assert.False(t, answer.IsError, answer.Text)
		}
		assert.Equal(t, [][]string{{"1000", "1"}}, site.Admin("SELECT count(*), count(DISTINCT n) FROM materialized.t"))
		assert.Equal(t, site.Value("SELECT min(n) FROM materialized.t"), site.Value("SELECT substr(origin->>'sql', 8, 1) FROM aidb.materialized_origins"))
	}
}

func TestMaterializedTableDroppedDuringTheWait(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	gate, origin := session(site), args{"name": "t", "sql": "SELECT 1 AS n"}
	race := func(tool string, given args) string {
		site.Maker.OK("materialize", origin)
		gate("BEGIN; LOCK materialized.t IN SHARE MODE")
		done := site.Maker.Begin(t.Context(), tool, given)
		awaitBlocked(site, 1)
		gate("DROP TABLE materialized.t; COMMIT")
		return (<-done).Text
	}
	assert.Equal(t, `{"dropped":false}`, race("drop_materialized", args{"name": "t"}))
	assert.Contains(t, race("materialize", origin), `"row_count":1`)
}

func TestMaterializeReplacesAllRowsAndNoOthers(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	origin := args{"name": "t", "sql": "SELECT 1 AS n"}
	site.Maker.OK("materialize", origin)
	site.Admin("ALTER TABLE materialized.t ADD UNIQUE (n); CREATE TABLE child (n int REFERENCES materialized.t (n) ON DELETE CASCADE)")
	assert.Contains(t, site.Maker.Fails("materialize", origin), "would change public.child")
	site.Admin("DROP TABLE child; ALTER TABLE materialized.t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	assert.Contains(t, site.Maker.Fails("materialize", origin), "row-level security")
}

// A subscriber stops at the first change to a table that it lacks.
func TestStagedRowsStayOutOfPublications(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Admin("ALTER SYSTEM SET wal_level = logical")
	require.NoError(t, site.Restart())
	require.NoError(t, site.WaitServing())
	site.Write("a.csv", "n\n1\n")
	for _, scope := range []string{"ALL TABLES", "TABLES IN SCHEMA materialized"} {
		site.Admin("CREATE PUBLICATION everything FOR " + scope)
		site.Admin("SELECT pg_create_logical_replication_slot('subscriber', 'pgoutput')")
		tablesSent := func() string {
			return site.Value(`SELECT coalesce(string_agg(DISTINCT substring(encode(data, 'escape') FROM 'materialized.000(\w+)'), ' '), '')
				FROM pg_logical_slot_get_binary_changes('subscriber', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')`)
		}
		site.Maker.OK("materialize", args{"name": "from_file", "file": "a.csv"})
		site.Maker.OK("materialize", args{"name": "from_sql", "sql": "SELECT 1"})
		assert.Empty(t, tablesSent())
		assert.Equal(t, "p p", site.Value("SELECT string_agg(relpersistence::text, ' ') FROM pg_class WHERE relname IN ('from_file', 'from_sql')"))

		assert.Contains(t, site.Maker.Fails("refresh_table", args{"table": "from_file"}), "replica identity")
		site.Maker.SQL("ALTER TABLE materialized.from_file REPLICA IDENTITY FULL")
		site.Maker.OK("refresh_table", args{"table": "from_file"})
		assert.Equal(t, "from_file", tablesSent())
		site.Admin("DROP PUBLICATION everything; DROP TABLE materialized.from_file, materialized.from_sql; SELECT pg_drop_replication_slot('subscriber')")
	}
}
