package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestTLSVersionsAndProtocols(t *testing.T) {
	t.Parallel()
	secure := harness.Start(t).ServeTLS("first")
	caller := secure.As("")
	assert.Equal(t, "HTTP/2.0", caller.Post(harness.InitializeMessage).Proto)
	assert.Equal(t, http.StatusOK, caller.With("Host", "db.example.com").Post(harness.InitializeMessage).Status)

	caller.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: secure.Config}}
	assert.Equal(t, "HTTP/1.1", caller.Post(harness.InitializeMessage).Proto)

	_, err := tls.Dial("tcp", secure.Address, &tls.Config{RootCAs: secure.Config.RootCAs, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11})
	assert.ErrorContains(t, err, "protocol version")
}

func TestBadSettingsIdleTheEndpointUntilCorrected(t *testing.T) {
	t.Parallel()
	db := harness.Boot(t, sandbox.Options{Settings: harness.EndpointSettings([]string{"tls_cert", "missing.crt", "tls_key", "missing.key"})})
	db.Admin("CREATE EXTENSION mcp_endpoint")
	db.Await("SELECT state = 'idle' AND reason LIKE '%tls_cert%missing.crt%' FROM aidb.endpoint_status")
	db.Admin("CREATE DATABASE scratch")
	db.Admin("DROP DATABASE scratch")

	reader, postmaster := db.Agent("reader"), db.PostmasterPID()
	cert, key, err := db.WriteCertificate("one")
	require.NoError(t, err)
	_, otherKey, err := db.WriteCertificate("other")
	require.NoError(t, err)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	_, takenPort, _ := net.SplitHostPort(taken.Addr().String())
	good := []string{"tls_cert", "", "tls_key", "", "host", "127.0.0.1", "port", fmt.Sprint(db.EndpointPort), "database", "postgres"}

	for _, bad := range [][]string{
		{"tls_key", "", "tls_cert", cert}, {"tls_cert", "", "tls_key", key}, {"tls_key", otherKey, "tls_cert", cert},
		{"tls_key", db.Dir, "tls_cert", cert}, {"host", "0.0.0.0"}, {"host", ""}, {"port", takenPort},
		{"database", ""},
	} {
		db.Set(good...)
		assert.Equal(t, `[{"x":1}]`, reader.SQL("SELECT 1 AS x"))
		port, logged := db.EndpointPort, len(db.Log())

		require.NoError(t, db.Configure(harness.EndpointSettings(bad)))
		db.Await(fmt.Sprintf("SELECT state = 'idle' AND reason LIKE '%%%s%%' FROM aidb.endpoint_status", harness.Setting+bad[0]))
		assert.Regexp(t, "WARNING: .*"+harness.Setting+bad[0], db.Log()[logged:])
		assert.True(t, sandbox.PortIsFree(port), bad)
	}

	db.Set(good...)
	require.NoError(t, db.Configure(harness.EndpointSettings([]string{"enabled", "off"})))
	db.Await("SELECT state = 'idle' AND reason LIKE '%enabled%' FROM aidb.endpoint_status")
	assert.True(t, sandbox.PortIsFree(db.EndpointPort))
	db.Set("enabled", "on")
	assert.Equal(t, postmaster, db.PostmasterPID())
	assert.False(t, strings.Contains(db.Log(), "ProcSignalBarrier"))
}
