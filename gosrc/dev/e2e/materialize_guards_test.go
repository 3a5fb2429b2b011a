package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMaterializeNeedsTheVeryOwner(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.maker.ok("materialize", args{"name": "t", "sql": "SELECT current_user::text AS who"})
	others := []*agent{site.newMaker("stranger"), site.newMaker("member"), site.newMaker("boss")}
	site.admin("GRANT maker TO member; ALTER ROLE boss SUPERUSER")
	for _, other := range others {
		assert.Contains(t, other.fails("materialize", args{"name": "t", "sql": "SELECT 'x' AS who"}), `belongs to role "maker"`)
		assert.Contains(t, other.fails("refresh_table", args{"table": "t"}), `belongs to role "maker"`)
		assert.Contains(t, other.fails("drop_materialized", args{"name": "t"}), `belongs to role "maker"`)
	}

	// Row security does not bind a superuser, who must still not run what the last owner left.
	site.admin("ALTER TABLE materialized.t OWNER TO boss")
	assert.Contains(t, others[2].fails("refresh_table", args{"table": "t"}), "has no origin")
	assert.Equal(t, "(maker)", site.rows("t"))
	others[2].ok("materialize", args{"name": "t", "sql": "SELECT 'new' AS who"})
	others[2].ok("refresh_table", args{"table": "t"})
	assert.Equal(t, "(new)", site.rows("t"))
}

func TestMaterializeIgnoresLookAlikesOnTheSearchPath(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.write("a.csv", "s,d\nx,2024-01-31\n")
	site.admin(`CREATE FUNCTION public.pg_get_userbyid(oid) RETURNS name LANGUAGE sql AS 'SELECT (1 / 0)::text::name';
		CREATE DOMAIN public.text AS int; CREATE DOMAIN public.date AS int; ALTER ROLE maker SET search_path = public, pg_catalog`)
	assert.Contains(t, site.maker.ok("materialize", args{"name": "a", "file": "a.csv"}), `[{"name":"s","type":"text"},{"name":"d","type":"date"}]`)
}

func TestMaterializeReadsOnlyAllowedFiles(t *testing.T) {
	t.Parallel()
	site := startImporting(t)
	site.write("a.csv", "n\n1\n")
	outside := site.dir + "-private"
	require.NoError(t, os.Mkdir(outside, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "b.csv"), []byte("n\n2\n"), 0o644))
	for link, target := range map[string]string{"in.csv": "a.csv", "out.csv": "../imports-private/b.csv", "dir": outside} {
		require.NoError(t, os.Symlink(target, filepath.Join(site.dir, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(site.dir, "pipe.csv"), 0o644))

	site.maker.ok("materialize", args{"name": "t", "file": "in.csv"})
	for file, want := range map[string]string{
		"../imports-private/b.csv": "outside the import directory", outside + "/b.csv": "outside the import directory",
		"out.csv": "escapes", "dir/b.csv": "escapes", "pipe.csv": "not a regular file",
	} {
		assert.Contains(t, site.maker.fails("materialize", args{"name": "t", "file": file}), want)
	}

	site.write("bomb.csv.gz", gzipText("n\n"+strings.Repeat("1\n", 1<<20)))
	site.set("import_max_bytes", "1MB")
	assert.Contains(t, site.maker.fails("materialize", args{"name": "t", "file": "bomb.csv.gz"}), "import_max_bytes")
	site.set("import_dir", "")
	assert.Contains(t, site.maker.fails("refresh_table", args{"table": "t"}), "importing files is off")
	assert.Equal(t, "(1)", site.rows("t"))
}

func TestMaterializeFetchesOnlyAllowedURLs(t *testing.T) {
	t.Parallel()
	site := startImporting(t, "log_calls", "all", "import_max_bytes", "1MB")
	require.NoError(t, site.Configure(map[string]string{"log_statement": "all"}))
	site.write("a.csv", "n\n1\n")
	var strays atomic.Int64
	stray := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	unlisted := httptest.NewServer(stray)
	defer unlisted.Close()
	site.routes.Handle("/", stray)
	site.routes.Handle("/files/watched.csv", stray)
	site.routes.Handle("/files/near.csv", http.RedirectHandler("/files/a.csv", http.StatusFound))
	site.routes.Handle("/files/loop.csv", http.RedirectHandler("/files/loop.csv", http.StatusFound))
	site.routes.Handle("/files/far.csv", http.RedirectHandler(unlisted.URL+"/files/a.csv", http.StatusFound))
	site.routes.Handle("/files/up.csv", http.RedirectHandler("/private/a.csv", http.StatusFound))
	site.routes.HandleFunc("/files/endless.csv", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write([]byte(strings.Repeat("n\n", 4096)))
		}
	})

	const secret = "?token=hush-hush"
	site.maker.ok("materialize", args{"name": "t", "url": site.files + "near.csv" + secret})
	site.maker.ok("refresh_table", args{"table": "t"})
	origin := strings.TrimSuffix(site.files, "/files/")
	for address, want := range map[string]string{
		unlisted.URL + "/files/a.csv": "not under a prefix", origin + "/files-private/a.csv": "not under a prefix",
		site.files + "../a.csv": "not under a prefix", site.files + "%2e%2e/a.csv": "not under a prefix",
		origin + "@" + unlisted.Listener.Addr().String() + "/files/a.csv": "not under a prefix",
		site.files + "far.csv": "after a redirect", site.files + "up.csv": "after a redirect", site.files + "loop.csv": "more than 5 redirects",
		site.files + "missing.csv": "HTTP 404", site.files + "endless.csv": "import_max_bytes",
	} {
		refusal := site.maker.fails("materialize", args{"name": "t", "url": address + secret})
		assert.Contains(t, refusal, want, address)
		assert.NotContains(t, refusal, "hush")
	}
	assert.Contains(t, site.agent("reader").fails("materialize", args{"name": "r", "url": site.files + "watched.csv"}),
		"GRANT CREATE ON SCHEMA materialized TO reader")
	site.set("import_urls", "")
	assert.Contains(t, site.maker.fails("materialize", args{"name": "t", "url": site.files + "watched.csv"}), "importing URLs is off")
	assert.Zero(t, strays.Load())
	assert.Contains(t, site.Log(), "INSERT INTO aidb.materialized_origins")
	assert.NotContains(t, site.Log(), "hush")
}
