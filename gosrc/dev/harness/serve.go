package harness

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// Served is a running "mcp-endpoint serve".
type Served struct {
	*exec.Cmd
	t            testing.TB
	URL, logFile string
}

// BootWithoutLibrary starts a cluster as a provider would run it.
func BootWithoutLibrary(t testing.TB, options sandbox.Options) *Cluster {
	t.Helper()
	settings := map[string]string{}
	maps.Copy(settings, options.Settings)
	settings["shared_preload_libraries"] = strings.Trim(strings.ReplaceAll(settings["shared_preload_libraries"], "mcp_endpoint", ""), ", ")
	options.Settings = settings
	return Boot(t, options)
}

// DSN names the database postgres over TCP, and no login.
func (c *Cluster) DSN() string { return fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres", c.Port) }

// Serve runs the program at the cluster's endpoint port, where its agents call, unless the flags name another.
func (c *Cluster) Serve(dsn string, flags ...string) *Served {
	c.T.Helper()
	log, err := os.Create(filepath.Join(c.T.TempDir(), "serve.log"))
	require.NoError(c.T, err)
	defer log.Close()
	usual := []string{"serve", "--dsn", dsn, fmt.Sprint("--addr=127.0.0.1:", c.EndpointPort), fmt.Sprint("--reuse-connections=", Reusing())}
	s := &Served{Cmd: Program(c.T, nil, append(usual, flags...)...), t: c.T, logFile: log.Name()}
	s.Dir, s.Stdout, s.Stderr = c.DataDir, log, log
	s.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(c.T, s.Start())
	c.T.Cleanup(func() {
		if s.Kill(); c.T.Failed() {
			log := s.Log()
			c.T.Logf("the end of the program's log:\n%s", log[max(0, len(log)-1000):])
		}
	})
	s.AwaitLog("serving |(?m)^mcp-endpoint: ")
	require.Contains(c.T, s.Log(), "serving ")
	s.URL = regexp.MustCompile(`serving (\S+)`).FindStringSubmatch(s.Log())[1]
	return s
}

func (s *Served) Log() string {
	content, err := os.ReadFile(s.logFile)
	require.NoError(s.t, err)
	return string(content)
}

func (s *Served) AwaitLog(pattern string) {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	Eventually(s.t, "the program logs "+pattern, func() bool { return wanted.MatchString(s.Log()) })
}

// Kill may follow the program's end.
func (s *Served) Kill() {
	_ = s.Process.Kill()
	_ = s.Wait()
}

// Pooler starts PgBouncer for the roles writer and reader, and returns a connection string for it.
func (c *Cluster) Pooler(databases, settings string) string {
	c.T.Helper()
	pooler, err := c.StartPooler(databases, settings, `"writer" "sesame"`+"\n"+`"reader" "sesame"`+"\n")
	require.NoError(c.T, err)
	c.T.Cleanup(func() { assert.NoError(c.T, pooler.Stop()) })
	return fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres", pooler.Port)
}

// BootPlain returns a cluster with nothing of ours in it, and the owner of its table t.
func BootPlain(t *testing.T, options sandbox.Options) (db *Cluster, writer *Agent) {
	t.Helper()
	db = BootWithoutLibrary(t, options)
	db.Admin("CREATE ROLE aidb_users; CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	writer = db.Agent("writer")
	db.Admin("ALTER TABLE t OWNER TO writer")
	return db, writer
}
