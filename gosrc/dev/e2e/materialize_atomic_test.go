package e2e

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
)

// session opens a superuser's connection that keeps its transaction between statements. Each returns its first value.
func (s *importSite) session() func(sql string) string {
	conn := s.holdOpen("SELECT")
	return func(sql string) string {
		s.t.Helper()
		results, err := conn.Exec(s.t.Context(), sql).ReadAll()
		require.NoError(s.t, err, sql)
		if rows := results[len(results)-1].Rows; len(rows) > 0 {
			return string(rows[0][0])
		}
		return ""
	}
}

func (s *importSite) awaitBlocked(count int) {
	s.t.Helper()
	s.await(fmt.Sprintf("SELECT count(*) = %d FROM pg_locks WHERE NOT granted", count))
}

// spools lists the temporary files that the endpoint has open.
func (s *importSite) spools() (targets []string) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.endpointPID()))
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.Contains(target, "mcp_endpoint_import_") {
			targets = append(targets, target)
		}
	}
	return targets
}

func TestMaterializeFailuresKeepTheOldTable(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.maker.ok("materialize", args{"name": "t", "sql": "SELECT 1::bigint AS n"})
	intact := func() {
		t.Helper()
		site.awaitNoBackends()
		assert.Equal(t, "t", site.materializedTables())
		assert.Equal(t, "(1)", site.rows("t"))
		assert.Contains(t, site.value("SELECT origin FROM aidb.materialized_origins"), "SELECT 1::bigint")
		eventually(t, "no temporary file is open", func() bool { return len(site.spools()) == 0 })
	}

	many := "n\n" + strings.Repeat("2\n", 100_000)
	site.write("many.csv", many)
	site.write("bad.csv", many+"x\n")
	site.write("ragged.csv", many+"3,4\n")
	site.maker.fails("materialize", args{"name": "t", "url": site.files + "bad.csv", "options": args{"types": args{"n": "bigint"}}})
	site.maker.fails("materialize", args{"name": "t", "url": site.files + "ragged.csv"})
	site.maker.fails("materialize", args{"name": "t", "sql": "SELECT 1 / (1000 - n)::bigint AS n FROM generate_series(1, 1000) AS n"})
	intact()

	// Each way to stop meets a call in the middle of its download, of its COPY and of its swap.
	site.routes.HandleFunc("/files/stalls.csv", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, many)
		<-r.Context().Done()
	})
	site.admin(`CREATE FUNCTION wait() RETURNS boolean LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL';
		CREATE DOMAIN slow AS bigint CHECK (wait()); ALTER TABLE materialized.t ADD CHECK (wait())`)
	site.session()("SELECT pg_advisory_lock(1)")
	for _, kill := range []bool{false, true} {
		for stage, origin := range []args{
			{"url": site.files + "stalls.csv"},
			{"url": site.files + "many.csv", "options": args{"types": args{"n": "slow"}}},
			{"url": site.files + "many.csv"},
		} {
			origin["name"] = "t"
			pid, caller := site.endpointPID(), site.maker.with("Mcp-Session-Id", "one")
			done := caller.begin(t.Context(), "materialize", origin)
			if stage == 0 {
				eventually(t, "the download has a file without a name", func() bool {
					spools := site.spools()
					return len(spools) == 1 && strings.HasSuffix(spools[0], "(deleted)")
				})
			} else {
				site.awaitBlocked(1)
			}
			if kill {
				require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
				assert.Contains(t, (<-done).text, "no answer")
				site.awaitNewEndpoint(pid)
			} else {
				caller.post(cancelMessage("1"))
				assert.Contains(t, (<-done).text, "cancel")
			}
			intact()
		}
	}

	site.set("import_timeout", "200ms")
	assert.Contains(t, site.maker.fails("materialize", args{"name": "t", "url": site.files + "stalls.csv"}), "import_timeout")
	intact()
}

// Over TCP an orderly close waits behind the rows that Postgres has not read, so it would never arrive.
func TestKilledEndpointLeavesNoBackendBehindUnsentRows(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	if !*throughServe {
		site.set("connect_via", "tcp")
	}
	site.write("many.csv", "n\n"+strings.Repeat("2\n", 500_000))
	site.admin("CREATE DOMAIN slow AS bigint CHECK (pg_advisory_xact_lock_shared(1) IS NOT NULL)")
	site.holdOpen("SELECT pg_advisory_lock(1)")
	done := site.maker.begin(t.Context(), "materialize", args{"name": "t", "file": "many.csv", "options": args{"types": args{"n": "slow"}}})
	site.awaitBlocked(1)
	pid, over64KBUnsent := site.endpointPID(), regexp.MustCompile(fmt.Sprintf(":%04X 01 0{0,3}[1-9A-F]", site.Port))
	eventually(t, "rows wait in the socket", func() bool { return over64KBUnsent.MatchString(procFile(pid, "net/tcp")) })

	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	assert.Contains(t, (<-done).text, "no answer")
	site.awaitNoBackends()
}

func TestMaterializeNeverShowsAnEmptyTable(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.maker.ok("materialize", args{"name": "t", "sql": "SELECT 1 AS n"})
	site.admin(`CREATE VIEW v AS TABLE materialized.t; GRANT SELECT ON materialized.t TO PUBLIC;
		ALTER TABLE materialized.t ADD CHECK (pg_advisory_xact_lock_shared(1) IS NOT NULL)`)
	early, gate := site.session(), site.session()
	early("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	gate("SELECT pg_advisory_lock(1)")

	done := site.maker.begin(t.Context(), "materialize", args{"name": "t", "sql": "SELECT 2 AS n"})
	site.awaitBlocked(1)
	assert.Equal(t, "(1)", site.rows("t"), "between the DELETE and the INSERT")
	gate("SELECT pg_advisory_unlock(1)")
	require.False(t, (<-done).isError)
	assert.Equal(t, "1", early("TABLE materialized.t"))
	early("COMMIT")
	assert.Equal(t, "2 true", site.value("SELECT n || ' ' || has_table_privilege('public', 'materialized.t', 'SELECT') FROM v"))

	wider := args{"name": "t", "sql": "SELECT 3 AS n, 4 AS m"}
	assert.Contains(t, site.maker.fails("materialize", wider), "other objects depend on it")
	site.admin("DROP VIEW v")
	assert.Contains(t, site.maker.call("materialize", wider).notices, "grants")
	assert.Equal(t, "(3,4)", site.rows("t"))
}

func TestMaterializeTwiceAtOnce(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.admin("ALTER ROLE maker SET default_transaction_isolation = 'repeatable read'")
	gate := site.session()
	// The first round creates, the second keeps the columns, and the third changes them.
	for _, kind := range []string{"int", "int", "bigint"} {
		gate("SELECT pg_advisory_lock(1)")
		var calls []<-chan result
		for n := range 2 {
			calls = append(calls, site.maker.begin(t.Context(), "materialize", args{
				"name": "t", "sql": fmt.Sprintf("SELECT %d::%s AS n FROM pg_advisory_xact_lock_shared(1), generate_series(1, 1000)", n, kind),
			}))
		}
		site.awaitBlocked(2)
		gate("SELECT pg_advisory_unlock(1)")
		for _, done := range calls {
			answer := <-done
			assert.False(t, answer.isError, answer.text)
		}
		assert.Equal(t, [][]string{{"1000", "1"}}, site.admin("SELECT count(*), count(DISTINCT n) FROM materialized.t"))
		assert.Equal(t, site.value("SELECT min(n) FROM materialized.t"), site.value("SELECT substr(origin->>'sql', 8, 1) FROM aidb.materialized_origins"))
	}
}

func TestMaterializedTableDroppedDuringTheWait(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	gate, origin := site.session(), args{"name": "t", "sql": "SELECT 1 AS n"}
	race := func(tool string, given args) string {
		site.maker.ok("materialize", origin)
		gate("BEGIN; LOCK materialized.t IN SHARE MODE")
		done := site.maker.begin(t.Context(), tool, given)
		site.awaitBlocked(1)
		gate("DROP TABLE materialized.t; COMMIT")
		return (<-done).text
	}
	assert.Equal(t, `{"dropped":false}`, race("drop_materialized", args{"name": "t"}))
	assert.Contains(t, race("materialize", origin), `"row_count":1`)
}

func TestMaterializeReplacesAllRowsAndNoOthers(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	origin := args{"name": "t", "sql": "SELECT 1 AS n"}
	site.maker.ok("materialize", origin)
	site.admin("ALTER TABLE materialized.t ADD UNIQUE (n); CREATE TABLE child (n int REFERENCES materialized.t (n) ON DELETE CASCADE)")
	assert.Contains(t, site.maker.fails("materialize", origin), "would change public.child")
	site.admin("DROP TABLE child; ALTER TABLE materialized.t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	assert.Contains(t, site.maker.fails("materialize", origin), "row-level security")
}

// A subscriber stops at the first change to a table that it lacks.
func TestStagedRowsStayOutOfPublications(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.admin("ALTER SYSTEM SET wal_level = logical")
	require.NoError(t, site.Restart())
	require.NoError(t, site.WaitServing())
	site.write("a.csv", "n\n1\n")
	for _, scope := range []string{"ALL TABLES", "TABLES IN SCHEMA materialized"} {
		site.admin("CREATE PUBLICATION everything FOR " + scope)
		site.admin("SELECT pg_create_logical_replication_slot('subscriber', 'pgoutput')")
		tablesSent := func() string {
			return site.value(`SELECT coalesce(string_agg(DISTINCT substring(encode(data, 'escape') FROM 'materialized.000(\w+)'), ' '), '')
				FROM pg_logical_slot_get_binary_changes('subscriber', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')`)
		}
		site.maker.ok("materialize", args{"name": "from_file", "file": "a.csv"})
		site.maker.ok("materialize", args{"name": "from_sql", "sql": "SELECT 1"})
		assert.Empty(t, tablesSent())
		assert.Equal(t, "p p", site.value("SELECT string_agg(relpersistence::text, ' ') FROM pg_class WHERE relname IN ('from_file', 'from_sql')"))

		assert.Contains(t, site.maker.fails("refresh_table", args{"table": "from_file"}), "replica identity")
		site.maker.sql("ALTER TABLE materialized.from_file REPLICA IDENTITY FULL")
		site.maker.ok("refresh_table", args{"table": "from_file"})
		assert.Equal(t, "from_file", tablesSent())
		site.admin("DROP PUBLICATION everything; DROP TABLE materialized.from_file, materialized.from_sql; SELECT pg_drop_replication_slot('subscriber')")
	}
}
