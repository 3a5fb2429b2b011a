package harness

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// ImportSite is a cluster that may import from a directory, and from a server that has the same files under /files/.
type ImportSite struct {
	*Cluster
	Dir, Files string
	Routes     *http.ServeMux
	// Maker may create tables in schema materialized, and is a member of nothing.
	Maker *Agent
}

func StartImporting(t testing.TB, settings ...string) *ImportSite {
	t.Helper()
	site := &ImportSite{Cluster: Start(t, settings...), Routes: http.NewServeMux()}
	site.Dir = filepath.Join(site.Cluster.Dir, "imports")
	require.NoError(t, os.Mkdir(site.Dir, 0o755))
	site.Routes.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(site.Dir))))
	server := httptest.NewServer(site.Routes)
	t.Cleanup(server.Close)
	site.Files = server.URL + "/files/"
	site.Set("import_dir", site.Dir, "import_urls", server.URL+"/files")
	site.Maker = site.NewMaker("maker")
	return site
}

func (s *ImportSite) NewMaker(role string) *Agent {
	s.Admin("CREATE ROLE " + role + " LOGIN PASSWORD 'sesame'; GRANT CREATE ON SCHEMA materialized TO " + role)
	return s.As(role, "sesame")
}

func (s *ImportSite) Write(name, content string) {
	s.T.Helper()
	require.NoError(s.T, os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o644))
}

// Rows returns a materialized table's rows on one line.
func (s *ImportSite) Rows(name string) string {
	s.T.Helper()
	return s.Value("SELECT string_agg(r::text, ' ' ORDER BY r::text) FROM materialized." + name + " AS r")
}

func (s *ImportSite) MaterializedTables() string {
	s.T.Helper()
	return s.Value("SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables WHERE schemaname = 'materialized'")
}
