package e2e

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

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// served is a running "mcp-endpoint serve".
type served struct {
	*exec.Cmd
	t            testing.TB
	url, logFile string
}

// bootWithoutLibrary starts a cluster as a provider would run it.
func bootWithoutLibrary(t testing.TB, options sandbox.Options) *cluster {
	t.Helper()
	settings := map[string]string{}
	maps.Copy(settings, options.Settings)
	settings["shared_preload_libraries"] = strings.Trim(strings.ReplaceAll(settings["shared_preload_libraries"], "mcp_endpoint", ""), ", ")
	options.Settings = settings
	return boot(t, options)
}

// dsn names the database postgres over TCP, and no login.
func (c *cluster) dsn() string { return fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres", c.Port) }

// serve runs the program at the cluster's endpoint port, where its agents call, unless the flags name another.
func (c *cluster) serve(dsn string, flags ...string) *served {
	c.t.Helper()
	log, err := os.Create(filepath.Join(c.t.TempDir(), "serve.log"))
	require.NoError(c.t, err)
	defer log.Close()
	usual := []string{"serve", "--dsn", dsn, fmt.Sprint("--addr=127.0.0.1:", c.EndpointPort), fmt.Sprint("--reuse-connections=", *reuse)}
	s := &served{Cmd: program(c.t, nil, append(usual, flags...)...), t: c.t, logFile: log.Name()}
	s.Dir, s.Stderr = c.DataDir, log
	s.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(c.t, s.Start())
	c.t.Cleanup(func() {
		if s.kill(); c.t.Failed() {
			log := s.log()
			c.t.Logf("the end of the program's log:\n%s", log[max(0, len(log)-1000):])
		}
	})
	s.awaitLog("serving |mcp-endpoint: ")
	require.Contains(c.t, s.log(), "serving ")
	s.url = regexp.MustCompile(`http\S+`).FindString(s.log())
	return s
}

func (s *served) log() string {
	content, err := os.ReadFile(s.logFile)
	require.NoError(s.t, err)
	return string(content)
}

func (s *served) awaitLog(pattern string) {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	eventually(s.t, "the program logs "+pattern, func() bool { return wanted.MatchString(s.log()) })
}

// kill may follow the program's end.
func (s *served) kill() {
	_ = s.Process.Kill()
	_ = s.Wait()
}
