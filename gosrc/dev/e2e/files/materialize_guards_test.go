package files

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

	"mcp_endpoint/gosrc/dev/harness"
)

func TestMaterializeNeedsTheVeryOwner(t *testing.T) {
	t.Parallel()
	site := harness.StartImporting(t)
	site.Maker.OK("materialize", args{"name": "t", "sql": "SELECT current_user::text AS who"})
	others := []*harness.Agent{site.NewMaker("stranger"), site.NewMaker("member"), site.NewMaker("boss")}
	site.Admin("GRANT maker TO member; ALTER ROLE boss SUPERUSER")
	for _, other := range others {
		assert.Contains(t, other.Fails("materialize", args{"name": "t", "sql": "SELECT 'x' AS who"}), `belongs to role "maker"`)
		assert.Contains(t, other.Fails("refresh_table", args{"table": "t"}), `belongs to role "maker"`)
		assert.Contains(t, other.Fails("drop_materialized", args{"name": "t"}), `belongs to role "maker"`)
	}

	// Row security does not bind a superuser, who must still not run what the last owner left.
	site.Admin("ALTER TABLE materialized.t OWNER TO boss")
	assert.Contains(t, others[2].Fails("refresh_table", args{"table": "t"}), "has no origin")
	assert.Equal(t, "(maker)", site.Rows("t"))
	others[2].SQL("DROP TABLE materialized.t")
	others[2].OK("materialize", args{"name": "t", "sql": "SELECT 'new' AS who"})
	others[2].OK("refresh_table", args{"table": "t"})
	assert.Equal(t, "(new)", site.Rows("t"))
}

func TestMaterializeIgnoresLookAlikesOnTheSearchPath(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Write("a.csv", "s,d\nx,2024-01-31\n")
	site.Admin(`CREATE FUNCTION public.pg_get_userbyid(oid) RETURNS name LANGUAGE sql AS 'SELECT (1 / 0)::text::name';
		CREATE DOMAIN public.text AS int; CREATE DOMAIN public.date AS int; ALTER ROLE maker SET search_path = public, pg_catalog`)
	assert.Contains(t, site.Maker.OK("materialize", args{"name": "a", "file": "a.csv"}), `[{"name":"s","type":"text"},{"name":"d","type":"date"}]`)
}

func TestMaterializeReadsOnlyAllowedFiles(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t)
	site.Write("a.csv", "n\n1\n")
	outside := site.Dir + "-private"
	require.NoError(t, os.Mkdir(outside, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "b.csv"), []byte("n\n2\n"), 0o644))
	for link, target := range map[string]string{"in.csv": "a.csv", "out.csv": "../imports-private/b.csv", "dir": outside} {
		require.NoError(t, os.Symlink(target, filepath.Join(site.Dir, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(site.Dir, "pipe.csv"), 0o644))

	site.Maker.OK("materialize", args{"name": "t", "file": "in.csv"})
	for file, want := range map[string]string{
		"../imports-private/b.csv": "outside the import directory", outside + "/b.csv": "outside the import directory",
		"out.csv": "escapes", "dir/b.csv": "escapes", "pipe.csv": "not a regular file",
	} {
		assert.Contains(t, site.Maker.Fails("materialize", args{"name": "t", "file": file}), want)
	}

	site.Write("bomb.csv.gz", gzipText("n\n"+strings.Repeat("1\n", 1<<20)))
	site.Set("import_max_bytes", "1MB")
	assert.Contains(t, site.Maker.Fails("materialize", args{"name": "t", "file": "bomb.csv.gz"}), "import_max_bytes")
	site.Set("import_dir", "")
	assert.Contains(t, site.Maker.Fails("refresh_table", args{"table": "t"}), "importing files is off")
	assert.Equal(t, "(1)", site.Rows("t"))
}

func TestMaterializeFetchesOnlyAllowedURLs(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	site := harness.StartImporting(t, "log_calls", "all", "import_max_bytes", "1MB")
	require.NoError(t, site.Configure(map[string]string{"log_statement": "all"}))
	site.Write("a.csv", "n\n1\n")
	var strays atomic.Int64
	stray := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	unlisted := httptest.NewServer(stray)
	defer unlisted.Close()
	site.Routes.Handle("/", stray)
	site.Routes.Handle("/files/watched.csv", stray)
	site.Routes.Handle("/files/near.csv", http.RedirectHandler("/files/a.csv", http.StatusFound))
	site.Routes.Handle("/files/loop.csv", http.RedirectHandler("/files/loop.csv", http.StatusFound))
	site.Routes.Handle("/files/far.csv", http.RedirectHandler(unlisted.URL+"/files/a.csv", http.StatusFound))
	site.Routes.Handle("/files/up.csv", http.RedirectHandler("/private/a.csv", http.StatusFound))
	site.Routes.HandleFunc("/files/endless.csv", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write([]byte(strings.Repeat("n\n", 4096)))
		}
	})

	const secret = "?token=hush-hush"
	site.Maker.OK("materialize", args{"name": "t", "url": site.Files + "near.csv" + secret})
	site.Maker.OK("refresh_table", args{"table": "t"})
	origin := strings.TrimSuffix(site.Files, "/files/")
	for address, want := range map[string]string{
		unlisted.URL + "/files/a.csv": "not under a prefix", origin + "/files-private/a.csv": "not under a prefix",
		site.Files + "../a.csv": "not under a prefix", site.Files + "%2e%2e/a.csv": "not under a prefix",
		origin + "@" + unlisted.Listener.Addr().String() + "/files/a.csv": "not under a prefix",
		site.Files + "far.csv": "after a redirect", site.Files + "up.csv": "after a redirect", site.Files + "loop.csv": "more than 5 redirects",
		site.Files + "missing.csv": "HTTP 404", site.Files + "endless.csv": "import_max_bytes",
	} {
		refusal := site.Maker.Fails("materialize", args{"name": "t", "url": address + secret})
		assert.Contains(t, refusal, want, address)
		assert.NotContains(t, refusal, "hush")
	}
	assert.Contains(t, site.Agent("reader").Fails("materialize", args{"name": "r", "url": site.Files + "watched.csv"}),
		"GRANT CREATE ON SCHEMA materialized TO reader")
	site.Set("import_urls", "")
	assert.Contains(t, site.Maker.Fails("materialize", args{"name": "t", "url": site.Files + "watched.csv"}), "importing URLs is off")
	assert.Zero(t, strays.Load())
	assert.Contains(t, site.Log(), "COPY aidb.materialized_origins")
	assert.NotContains(t, site.Log(), "hush")
}
