package server

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestReloadStormRefusesNothing(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t, "max_connections", "90")
	reader, pid := db.Agent("reader"), db.EndpointPID()
	reader.Client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		_, err := db.Exec("postgres", "SELECT pg_reload_conf(), pg_sleep(0.01) FROM generate_series(1, 200)")
		assert.NoError(t, err)
	}()
	harness.InParallel(64, func(worker int) {
		for ran := false; !ran || worker < 20 && !done.Load(); ran = true {
			sql, want := "SELECT generate_series(1, 5000) AS n", `{"n":5000}]`
			if worker >= 20 {
				sql, want = "SELECT 1/0", "division by zero"
			}
			assert.Contains(t, (<-reader.Begin(t.Context(), "execute_sql", args{"sql": sql})).Text, want)
		}
	})
	harness.InParallel(64, func(worker int) {
		if worker == 32 {
			assert.NoError(t, db.Configure(nil))
		}
		assert.Contains(t, (<-reader.Begin(t.Context(), "execute_sql", args{"sql": "SELECT 1/0"})).Text, "division by zero")
	})
	assert.Equal(t, pid, db.EndpointPID())
	assert.NotContains(t, db.Log(), "stack depth")
}

func TestCertificateRotatesUnderACall(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	finishPlain := db.Hold(db.Agent("reader"))
	old := db.ServeTLS("same-files")
	assert.Equal(t, harness.HeldResult, finishPlain())

	finish := db.Hold(old.As("reader"))
	require.NoError(t, os.Remove(old.CertFile))
	rotated := db.ServeTLS("same-files")
	assert.Equal(t, `[{"x":1}]`, rotated.As("reader").SQL("SELECT 1 AS x"))
	assert.Equal(t, harness.HeldResult, finish())
}

func TestHalfRotatedCertificateKeepsTheOldPair(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	db.Agent("reader")
	secure := db.ServeTLS("old")
	finish, keyFile := db.Hold(secure.As("reader")), db.Value("SHOW "+harness.Setting+"tls_key")
	newCert, newKey, err := db.WriteCertificate("new")
	require.NoError(t, err)
	pem, err := os.ReadFile(newCert)
	require.NoError(t, err)
	secure.Config.RootCAs.AppendCertsFromPEM(pem)

	for _, halfDone := range [][]byte{nil, pem[:100], pem} {
		require.NoError(t, os.WriteFile(secure.CertFile, halfDone, 0o600))
		reloadAndAwait(db, "WARNING: .*tls_key.*stays")
		assert.Equal(t, "old", secure.CertificateName())
	}
	require.NoError(t, os.Rename(newKey, keyFile))
	require.NoError(t, db.Configure(nil))
	harness.Eventually(t, "the new pair is served", func() bool { return secure.CertificateName() == "new" })
	assert.Equal(t, harness.HeldResult, finish())

	require.NoError(t, os.Remove(keyFile))
	reloadAndAwait(db, "WARNING: .*idle.*tls_key")
	assert.True(t, sandbox.PortIsFree(db.EndpointPort))
}

func reloadAndAwait(c *harness.Cluster, logLine string) {
	c.T.Helper()
	logged, wanted := len(c.Log()), regexp.MustCompile(logLine)
	require.NoError(c.T, c.Configure(nil))
	harness.Eventually(c.T, "the log has "+logLine, func() bool { return wanted.MatchString(c.Log()[logged:]) })
}

func TestBadEntriesOfListsAreLeftOut(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	finish := db.Hold(reader)
	db.Set("toolsets", "query, shema", "allowed_origins", "example.com, https://app.example.com", "import_urls", "localhost/data")
	for _, named := range []string{"toolsets.*shema", "allowed_origins.*example.com", "import_urls: entry 1"} {
		reloadAndAwait(db, "WARNING: .*"+harness.Setting+named)
	}
	listed := reader.With("Origin", "https://app.example.com").ToolNames()
	assert.Contains(t, listed, "query")
	assert.NotContains(t, listed, "get_schema")
	assert.Equal(t, http.StatusForbidden, reader.With("Origin", "https://example.com").Post(harness.InitializeMessage).Status)
	assert.Equal(t, harness.HeldResult, finish())
}

func TestAddressChangesUnderACall(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	reader := db.Agent("reader")
	finish := db.Hold(reader)
	endless := reader.Begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
	db.AwaitRunning(1, "pg_sleep")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	oldPort, newPort := db.EndpointPort, free.Addr().(*net.TCPAddr).Port
	require.NoError(t, free.Close())
	db.Set("port", fmt.Sprint(newPort))

	assert.True(t, sandbox.PortIsFree(oldPort))
	assert.Equal(t, `[{"x":1}]`, reader.At(db.URL()).SQL("SELECT 1 AS x"))
	assert.Equal(t, harness.HeldResult, finish())
	assert.Contains(t, (<-endless).Text, "no longer listens")
	db.AwaitRunning(0, "pg_sleep")
}

func TestNotReadyWhileShuttingDown(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.Start(t)
	finish := db.Hold(db.Agent("reader"))
	stopped := make(chan error)
	go func() { stopped <- db.Stop("smart") }()
	status := func(path string) int {
		answer, err := harness.Send(t.Context(), http.DefaultClient, http.MethodGet, db.Base()+path, "")
		require.NoError(t, err)
		return answer.Status
	}
	harness.Eventually(t, "/ready fails", func() bool { return status("/ready") == http.StatusServiceUnavailable })
	assert.Equal(t, http.StatusOK, status("/health"))
	assert.Equal(t, harness.HeldResult, finish())
	require.NoError(t, <-stopped)
}
