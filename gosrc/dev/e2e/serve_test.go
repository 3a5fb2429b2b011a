package e2e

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

	"mcp_endpoint/gosrc/dev/sandbox"
)

// bootPlain returns a cluster with nothing of ours in it, and the owner of its table t.
func bootPlain(t *testing.T, options sandbox.Options) (db *cluster, writer *agent) {
	t.Helper()
	db = bootWithoutLibrary(t, options)
	db.admin("CREATE ROLE aidb_users; CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	writer = db.agent("writer")
	db.admin("ALTER TABLE t OWNER TO writer")
	return db, writer
}

// inOneLoop cannot be cancelled, and does not notice that its client has gone.
const inOneLoop = `DO $$ BEGIN SET client_connection_check_interval = 0; INSERT INTO t VALUES (2);
	LOOP BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END $$`

func TestServeLogsInAsEachCallerAndNeverAsItself(t *testing.T) {
	t.Parallel()
	db, writer := bootPlain(t, sandbox.Options{HBA: "host all trusted 127.0.0.1/32 trust\n" + sandbox.DefaultHBA})
	db.agent("trusted")
	db.admin("CREATE DATABASE other")
	program := db.serve(db.dsn()+" user=writer password=sesame",
		"--login-failures-per-minute", "2", "--log-calls", "all", "--max-rows", "1", "--database", "postgres, other")

	assert.Equal(t, `[{"me":"writer"}]`, writer.sql("SELECT session_user AS me"))
	assert.Equal(t, `[{"d":"other"}]`, db.agent("reader").at(db.URL()+"/other").sql("SELECT current_database() AS d"))
	assert.Contains(t, db.as("reader", "sesame").sqlFails("TABLE t"), "permission denied")
	assert.Contains(t, db.as("", "").sqlFails("SELECT 1"), "credentials are missing")
	assert.Contains(t, db.as("trusted", "anything").sqlFails("SELECT 1"), "without checking its password")
	assert.Contains(t, writer.sqlFails("VALUES (1), (2)"), "--max-rows")
	assert.Contains(t, writer.with("Origin", "https://example.com").post(initializeMessage).body, "--allowed-origins")
	assert.Contains(t, writer.at(db.URL()+"/template1").post(initializeMessage).body, "--database")

	for _, guess := range []string{"", "hunter2"} {
		assert.Contains(t, db.as("writer", guess).sqlFails("SELECT 1"), "password authentication failed")
	}
	assert.Contains(t, writer.sqlFails("SELECT 1"), "--login-failures-per-minute")
	assert.Contains(t, program.log(), `mcp_endpoint call: {"role":"writer"`)
	assert.NotRegexp(t, "sesame|hunter2", program.log())
}

func TestServeWorksWithTheGoSDK(t *testing.T) {
	t.Parallel()
	db, _ := bootPlain(t, sandbox.Options{})
	db.serve(db.dsn(), "--call-timeout", "10m")
	db.agent("reader")
	for _, version := range bothEras {
		listCallAndCancel(t, db, version, &sdk.CommandTransport{Command: program(t, db.loginEnv("reader"), "stdio", "--remote", db.URL())})
	}
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	db, writer := bootPlain(t, sandbox.Options{})
	program := db.serve(db.dsn(), "--drain-timeout", "10m")
	finish := db.hold(writer)
	require.NoError(t, program.Process.Signal(syscall.SIGTERM))
	eventually(t, "the port closes", func() bool { return sandbox.PortIsFree(db.EndpointPort) })
	assert.Equal(t, heldResult, finish())
	require.NoError(t, program.Wait())

	db.admin("CREATE ROLE nobody; GRANT nobody TO writer; GRANT INSERT ON t TO nobody; ALTER ROLE writer SET role = nobody")
	program = db.serve(db.dsn(), "--drain-timeout", "10ms")
	endless := writer.begin(t.Context(), "execute_sql", args{"sql": inOneLoop})
	db.awaitRunning(1, "pg_sleep")
	require.NoError(t, program.Process.Signal(syscall.SIGTERM))
	assert.Contains(t, (<-endless).text, "the endpoint is stopping")
	require.NoError(t, program.Wait())
	db.awaitNoBackends()
	assert.Equal(t, "1", db.value("SELECT count(*) FROM t"))
}

func TestServeIsReadyWhilePostgresIs(t *testing.T) {
	t.Parallel()
	db, writer := bootPlain(t, sandbox.Options{})
	require.NoError(t, db.Stop("fast"))
	db.serve(db.dsn()).awaitLog("warning: cannot connect to Postgres")
	awaitStatus := func(path string, want int) {
		t.Helper()
		eventually(t, fmt.Sprint(path, " is ", want), func() bool {
			answer, err := send(t.Context(), http.DefaultClient, http.MethodGet, db.base()+path, "")
			return err == nil && answer.status == want
		})
	}
	awaitStatus("/ready", http.StatusServiceUnavailable)
	awaitStatus("/health", http.StatusOK)

	require.NoError(t, db.Start())
	logged := len(db.Log())
	awaitStatus("/ready", http.StatusOK)
	assert.NotContains(t, db.Log()[logged:], "FATAL")

	finish, stopped := db.hold(writer), make(chan error)
	go func() { stopped <- db.Stop("smart") }()
	awaitStatus("/ready", http.StatusServiceUnavailable)
	assert.Equal(t, heldResult, finish())
	require.NoError(t, <-stopped)
}

func TestServeUnderTLS(t *testing.T) {
	t.Parallel()
	db, _ := bootPlain(t, sandbox.Options{})
	db.admin("CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame'")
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
	program := db.serve(db.dsn(), "--addr", ownAddress(t)+":0", "--tls-cert", certFile, "--tls-key", keyFile)
	secure := &secured{cluster: db, url: program.url, address: strings.Split(program.url, "/")[2], config: trusted}

	assert.Equal(t, `[{"n":1}]`, secure.as("writer").sql("TABLE t"))
	assert.Contains(t, secure.as("boss").sqlFails("SELECT 1"), "only from loopback")

	require.NoError(t, os.Rename(newCert, certFile))
	require.NoError(t, program.Process.Signal(syscall.SIGHUP))
	program.awaitLog("warning: --tls-cert and --tls-key")
	assert.Equal(t, "old", secure.certificateName())
	require.NoError(t, os.Rename(newKey, keyFile))
	require.NoError(t, program.Process.Signal(syscall.SIGHUP))
	eventually(t, "the new pair is served", func() bool { return secure.certificateName() == "new" })
}

func TestServeRefusesToStart(t *testing.T) {
	t.Parallel()
	db, _ := bootPlain(t, sandbox.Options{})
	db.serve(db.dsn())
	for _, c := range []struct {
		code       int
		want, flag string
	}{
		{1, "--addr.*not loopback.*--tls-cert", "--addr=0.0.0.0:0"}, {1, "not loopback", "--addr=:0"}, {2, "--addr", "--addr=8765"},
		{1, "--tls-cert.*missing.crt", "--tls-cert=missing.crt"}, {1, "--allowed-origins", "--allowed-origins=example.com"},
		{1, "no toolset", "--toolsets=qeury"},
		{2, "--max-rows", "--max-rows=0"}, {1, "cannot listen at --addr", fmt.Sprint("--addr=127.0.0.1:", db.EndpointPort)},
		{1, "require_auth", "--dsn=" + db.dsn() + " require_auth=none"}, {1, "gssencmode", "--dsn=" + db.dsn() + " gssencmode=require"},
	} {
		code, output := finish(t, program(t, nil, "serve", "--dsn", db.dsn(), "--addr=127.0.0.1:0", c.flag))
		assert.Equal(t, c.code, code, c.flag)
		assert.Regexp(t, c.want, output)
		assert.NotContains(t, output, setting)
	}
}

func TestServeSendsNoPasswordOffLoopbackWithoutTLSUnlessTold(t *testing.T) {
	t.Parallel()
	own := ownAddress(t)
	db, writer := bootPlain(t, sandbox.Options{
		Settings: map[string]string{"listen_addresses": own}, HBA: sandbox.DefaultHBA + "host all all samehost scram-sha-256",
	})
	dsn := fmt.Sprintf("host=%s port=%d dbname=postgres", own, db.Port)
	program := db.serve(dsn)
	assert.Contains(t, writer.sqlFails("SELECT 1"), "sslmode=disable")
	program.kill()
	db.serve(dsn + " sslmode=disable")
	assert.Equal(t, `[{"n":1}]`, writer.sql("TABLE t"))
}
