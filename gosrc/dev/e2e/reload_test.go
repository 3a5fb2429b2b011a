package e2e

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

	"mcp_endpoint/gosrc/dev/sandbox"
)

// hold starts a call that ends only when the returned function is called, which gives its result.
func (c *cluster) hold(caller *agent) (finish func() result) {
	c.t.Helper()
	gate := c.holdOpen("SELECT pg_advisory_lock(1)")
	call := caller.begin(c.t.Context(), "execute_sql", args{"sql": "SELECT pg_advisory_xact_lock(1) AS held"})
	c.awaitRunning(1, "AS held")
	return func() result {
		require.NoError(c.t, gate.Close(c.t.Context()))
		return <-call
	}
}

var heldResult = result{text: `[{"held":null}]`}

func TestReloadStormRefusesNothing(t *testing.T) {
	t.Parallel()
	db := start(t, "max_connections", "90")
	reader, pid := db.agent("reader"), db.endpointPID()
	reader.client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		_, err := db.Exec("postgres", "SELECT pg_reload_conf(), pg_sleep(0.01) FROM generate_series(1, 200)")
		assert.NoError(t, err)
	}()
	inParallel(64, func(worker int) {
		for ran := false; !ran || worker < 20 && !done.Load(); ran = true {
			sql, want := "SELECT generate_series(1, 5000) AS n", `{"n":5000}]`
			if worker >= 20 {
				sql, want = "SELECT 1/0", "division by zero"
			}
			assert.Contains(t, (<-reader.begin(t.Context(), "execute_sql", args{"sql": sql})).text, want)
		}
	})
	inParallel(64, func(worker int) {
		if worker == 32 {
			assert.NoError(t, db.Configure(nil))
		}
		assert.Contains(t, (<-reader.begin(t.Context(), "execute_sql", args{"sql": "SELECT 1/0"})).text, "division by zero")
	})
	assert.Equal(t, pid, db.endpointPID())
	assert.NotContains(t, db.Log(), "stack depth")
}

func TestCertificateRotatesUnderACall(t *testing.T) {
	t.Parallel()
	db := start(t)
	finishPlain := db.hold(db.agent("reader"))
	old := db.serveTLS("same-files")
	assert.Equal(t, heldResult, finishPlain())

	finish := db.hold(old.as("reader"))
	require.NoError(t, os.Remove(old.certFile))
	rotated := db.serveTLS("same-files")
	assert.Equal(t, `[{"x":1}]`, rotated.as("reader").sql("SELECT 1 AS x"))
	assert.Equal(t, heldResult, finish())
}

func TestHalfRotatedCertificateKeepsTheOldPair(t *testing.T) {
	t.Parallel()
	db := start(t)
	db.agent("reader")
	secure := db.serveTLS("old")
	finish, keyFile := db.hold(secure.as("reader")), db.value("SHOW "+setting+"tls_key")
	newCert, newKey, err := db.WriteCertificate("new")
	require.NoError(t, err)
	pem, err := os.ReadFile(newCert)
	require.NoError(t, err)
	secure.config.RootCAs.AppendCertsFromPEM(pem)

	for _, halfDone := range [][]byte{nil, pem[:100], pem} {
		require.NoError(t, os.WriteFile(secure.certFile, halfDone, 0o600))
		db.reloadAndAwait("WARNING: .*tls_key.*stays")
		assert.Equal(t, "old", secure.certificateName())
	}
	require.NoError(t, os.Rename(newKey, keyFile))
	require.NoError(t, db.Configure(nil))
	eventually(t, "the new pair is served", func() bool { return secure.certificateName() == "new" })
	assert.Equal(t, heldResult, finish())

	require.NoError(t, os.Remove(keyFile))
	db.reloadAndAwait("WARNING: .*idle.*tls_key")
	assert.True(t, sandbox.PortIsFree(db.EndpointPort))
}

func (c *cluster) reloadAndAwait(logLine string) {
	c.t.Helper()
	logged, wanted := len(c.Log()), regexp.MustCompile(logLine)
	require.NoError(c.t, c.Configure(nil))
	eventually(c.t, "the log has "+logLine, func() bool { return wanted.MatchString(c.Log()[logged:]) })
}

func TestBadEntriesOfListsAreLeftOut(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	finish := db.hold(reader)
	db.set("toolsets", "query, shema", "allowed_origins", "example.com, https://app.example.com", "import_urls", "localhost/data")
	for _, named := range []string{"toolsets.*shema", "allowed_origins.*example.com", "import_urls: entry 1"} {
		db.reloadAndAwait("WARNING: .*" + setting + named)
	}
	listed := reader.with("Origin", "https://app.example.com").toolNames()
	assert.Contains(t, listed, "query")
	assert.NotContains(t, listed, "get_schema")
	assert.Equal(t, http.StatusForbidden, reader.with("Origin", "https://example.com").post(initializeMessage).status)
	assert.Equal(t, heldResult, finish())
}

func TestAddressChangesUnderACall(t *testing.T) {
	t.Parallel()
	db := start(t)
	reader := db.agent("reader")
	finish := db.hold(reader)
	endless := reader.begin(t.Context(), "execute_sql", args{"sql": "SELECT pg_sleep(300)"})
	db.awaitRunning(1, "pg_sleep")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	oldPort, newPort := db.EndpointPort, free.Addr().(*net.TCPAddr).Port
	require.NoError(t, free.Close())
	db.set("port", fmt.Sprint(newPort))

	assert.True(t, sandbox.PortIsFree(oldPort))
	assert.Equal(t, `[{"x":1}]`, reader.at(db.URL()).sql("SELECT 1 AS x"))
	assert.Equal(t, heldResult, finish())
	assert.Contains(t, (<-endless).text, "no longer listens")
	db.awaitRunning(0, "pg_sleep")
}

func TestNotReadyWhileShuttingDown(t *testing.T) {
	t.Parallel()
	db := start(t)
	finish := db.hold(db.agent("reader"))
	stopped := make(chan error)
	go func() { stopped <- db.Stop("smart") }()
	status := func(path string) int {
		answer, err := send(t.Context(), http.DefaultClient, http.MethodGet, db.base()+path, "")
		require.NoError(t, err)
		return answer.status
	}
	eventually(t, "/ready fails", func() bool { return status("/ready") == http.StatusServiceUnavailable })
	assert.Equal(t, http.StatusOK, status("/health"))
	assert.Equal(t, heldResult, finish())
	require.NoError(t, <-stopped)
}
