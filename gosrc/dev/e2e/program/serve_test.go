package program

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// inOneLoop cannot be cancelled, and does not notice that its client has gone.
const inOneLoop = `DO $$ BEGIN SET client_connection_check_interval = 0; INSERT INTO t VALUES (2);
	LOOP BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END $$`

func TestServeLogsInAsEachCallerAndNeverAsItself(t *testing.T) {
	t.Parallel()
	db, writer := harness.BootPlain(t, sandbox.Options{HBA: "host all trusted 127.0.0.1/32 trust\n" + sandbox.DefaultHBA})
	db.Agent("trusted")
	db.Admin("CREATE DATABASE other")
	program := db.Serve(db.DSN()+" user=writer password=sesame",
		"--login-failures-per-minute", "2", "--log-calls", "all", "--max-rows", "1", "--database", "postgres, other")

	assert.Equal(t, `[{"me":"writer"}]`, writer.SQL("SELECT session_user AS me"))
	assert.Equal(t, `[{"d":"other"}]`, db.Agent("reader").At(db.URL()+"/other").SQL("SELECT current_database() AS d"))
	assert.Contains(t, db.As("reader", "sesame").SQLFails("TABLE t"), "permission denied")
	assert.Contains(t, db.As("", "").SQLFails("SELECT 1"), "credentials are missing")
	assert.Contains(t, db.As("trusted", "anything").SQLFails("SELECT 1"), "without checking its password")
	assert.Contains(t, writer.SQLFails("VALUES (1), (2)"), "--max-rows")
	assert.Contains(t, writer.With("Origin", "https://example.com").Post(harness.InitializeMessage).Body, "--allowed-origins")
	assert.Contains(t, writer.At(db.URL()+"/template1").Post(harness.InitializeMessage).Body, "--database")

	for _, guess := range []string{"", "hunter2"} {
		assert.Contains(t, db.As("writer", guess).SQLFails("SELECT 1"), "password authentication failed")
	}
	assert.Contains(t, writer.SQLFails("SELECT 1"), "--login-failures-per-minute")
	assert.Regexp(t, `(?m)^{"time":"[^"]+Z","role":"writer"`, program.Log())
	assert.NotRegexp(t, "sesame|hunter2", program.Log())
}

func TestServeWorksWithTheGoSDK(t *testing.T) {
	t.Parallel()
	db, _ := harness.BootPlain(t, sandbox.Options{})
	db.Serve(db.DSN(), "--call-timeout", "10m")
	db.Agent("reader")
	for _, version := range harness.BothEras {
		harness.ListCallAndCancel(t, db, version, &sdk.CommandTransport{Command: harness.Program(t, db.LoginEnv("reader"), "stdio", "--remote", db.URL())})
	}
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	db, writer := harness.BootPlain(t, sandbox.Options{})
	program := db.Serve(db.DSN(), "--drain-timeout", "10m")
	finish := db.Hold(writer)
	require.NoError(t, program.Process.Signal(syscall.SIGTERM))
	harness.Eventually(t, "the port closes", func() bool { return sandbox.PortIsFree(db.EndpointPort) })
	assert.Equal(t, harness.HeldResult, finish())
	require.NoError(t, program.Wait())

	db.Admin("CREATE ROLE nobody; GRANT nobody TO writer; GRANT INSERT ON t TO nobody; ALTER ROLE writer SET role = nobody")
	program = db.Serve(db.DSN(), "--drain-timeout", "10ms")
	endless := writer.Begin(t.Context(), "execute_sql", args{"sql": inOneLoop})
	db.AwaitRunning(1, "pg_sleep")
	require.NoError(t, program.Process.Signal(syscall.SIGTERM))
	assert.Contains(t, (<-endless).Text, "the endpoint is stopping")
	require.NoError(t, program.Wait())
	db.AwaitNoBackends()
	assert.Equal(t, "1", db.Value("SELECT count(*) FROM t"))
}

func TestServeIsReadyWhilePostgresIs(t *testing.T) {
	t.Parallel()
	db, writer := harness.BootPlain(t, sandbox.Options{})
	require.NoError(t, db.Stop("fast"))
	db.Serve(db.DSN()).AwaitLog("warning: cannot connect to Postgres")
	awaitStatus := func(path string, want int) {
		t.Helper()
		harness.Eventually(t, fmt.Sprint(path, " is ", want), func() bool {
			answer, err := harness.Send(t.Context(), http.DefaultClient, http.MethodGet, db.Base()+path, "")
			return err == nil && answer.Status == want
		})
	}
	awaitStatus("/ready", http.StatusServiceUnavailable)
	awaitStatus("/health", http.StatusOK)

	require.NoError(t, db.Start())
	logged := len(db.Log())
	awaitStatus("/ready", http.StatusOK)
	assert.NotContains(t, db.Log()[logged:], "FATAL")

	finish, stopped := db.Hold(writer), make(chan error)
	go func() { stopped <- db.Stop("smart") }()
	awaitStatus("/ready", http.StatusServiceUnavailable)
	assert.Equal(t, harness.HeldResult, finish())
	require.NoError(t, <-stopped)
}

func TestServeUnderTLS(t *testing.T) {
	t.Parallel()
	db, _ := harness.BootPlain(t, sandbox.Options{})
	db.Admin("CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame'")
	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	write := func(name string) (certFile, keyFile string) {
		certFile, keyFile, err := db.WriteCertificate(name)
		require.NoError(t, err)
		pem, err := os.ReadFile(certFile)
		require.NoError(t, err)
		trusted.RootCAs.AppendCertsFromPEM(pem)
		return certFile, keyFile
	}
	certFile, keyFile := write("old")
	newCert, newKey := write("new")
	program := db.Serve(db.DSN(), "--addr", harness.OwnAddress(t)+":0", "--tls-cert", certFile, "--tls-key", keyFile)
	secure := &harness.Secured{Cluster: db, URL: program.URL, Address: strings.Split(program.URL, "/")[2], Config: trusted}

	assert.Equal(t, `[{"n":1}]`, secure.As("writer").SQL("TABLE t"))
	assert.Contains(t, secure.As("boss").SQLFails("SELECT 1"), "only from loopback")
	code, output := harness.Finish(t, harness.Program(t, nil, "serve", "--dsn", db.DSN(), "--addr=127.0.0.1:0",
		"--tls-cert", certFile, "--tls-key", keyFile, "--plain-http-from=127.0.0.1"))
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "does not go with --tls-cert")

	require.NoError(t, os.Rename(newCert, certFile))
	assert.Equal(t, "old", secure.CertificateName())
	program.AwaitLog("warning: --tls-cert and --tls-key")
	require.NoError(t, program.Process.Signal(syscall.SIGHUP))
	program.AwaitLog("(?s)(warning: --tls-cert and --tls-key.*){2}")
	assert.Equal(t, "old", secure.CertificateName())
	require.NoError(t, os.Rename(newKey, keyFile))
	assert.Equal(t, "new", secure.CertificateName())
}

func TestServeRefusesToStart(t *testing.T) {
	t.Parallel()
	db, _ := harness.BootPlain(t, sandbox.Options{})
	db.Serve(db.DSN())
	for _, c := range []struct {
		code       int
		want, flag string
	}{
		{1, "--addr.*not loopback.*--tls-cert", "--addr=0.0.0.0:0"}, {1, "not loopback", "--addr=:0"}, {2, "--addr", "--addr=8765"},
		{1, "--tls-cert.*missing.crt", "--tls-cert=missing.crt"}, {1, "--allowed-origins", "--allowed-origins=example.com"},
		{1, "no toolset", "--toolsets=qeury"}, {1, "--metrics-addr", "--metrics-addr=9187"}, {2, "--plain-http-from", "--plain-http-from=ingress"},
		{1, "--metrics-addr.*in use", fmt.Sprint("--metrics-addr=127.0.0.1:", db.EndpointPort)},
		{2, "--max-rows", "--max-rows=0"}, {1, "cannot listen at --addr", fmt.Sprint("--addr=127.0.0.1:", db.EndpointPort)},
		{1, "require_auth", "--dsn=" + db.DSN() + " require_auth=none"}, {1, "gssencmode", "--dsn=" + db.DSN() + " gssencmode=require"},
	} {
		code, output := harness.Finish(t, harness.Program(t, nil, "serve", "--dsn", db.DSN(), "--addr=127.0.0.1:0", c.flag))
		assert.Equal(t, c.code, code, c.flag)
		assert.Regexp(t, c.want, output)
		assert.NotContains(t, output, harness.Setting)
	}
}

func TestServeSendsNoPasswordOffLoopbackWithoutTLSUnlessTold(t *testing.T) {
	t.Parallel()
	own := harness.OwnAddress(t)
	db, writer := harness.BootPlain(t, sandbox.Options{
		Settings: map[string]string{"listen_addresses": own}, HBA: sandbox.DefaultHBA + "host all all samehost scram-sha-256",
	})
	dsn := fmt.Sprintf("host=%s port=%d dbname=postgres", own, db.Port)
	program := db.Serve(dsn)
	assert.Contains(t, writer.SQLFails("SELECT 1"), "sslmode=disable")
	program.Kill()
	db.Serve(dsn + " sslmode=disable")
	assert.Equal(t, `[{"n":1}]`, writer.SQL("TABLE t"))
}
