package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// secured is an endpoint under TLS.
type secured struct {
	*cluster
	url, address, certFile string
	config                 *tls.Config
}

// serveTLS switches the endpoint to a new certificate, and waits until it is served.
func (c *cluster) serveTLS(name string) *secured {
	c.t.Helper()
	certFile, keyFile, err := c.WriteCertificate(name)
	require.NoError(c.t, err)
	require.NoError(c.t, c.Configure(endpointSettings([]string{"tls_cert", certFile, "tls_key", keyFile})))
	pem, err := os.ReadFile(certFile)
	require.NoError(c.t, err)

	s := &secured{cluster: c, address: fmt.Sprintf("127.0.0.1:%d", c.EndpointPort), certFile: certFile, config: &tls.Config{RootCAs: x509.NewCertPool()}}
	s.url = "https://" + s.address + "/mcp"
	s.config.RootCAs.AppendCertsFromPEM(pem)
	eventually(c.t, "the certificate is served", func() bool {
		socket, err := tls.Dial("tcp", s.address, s.config)
		return err == nil && socket.Close() == nil
	})
	return s
}

func (s *secured) as(role string) *agent {
	caller := s.cluster.as(role, "sesame").at(s.url)
	caller.client = &http.Client{Transport: &http.Transport{TLSClientConfig: s.config.Clone(), ForceAttemptHTTP2: true}}
	s.t.Cleanup(caller.client.CloseIdleConnections)
	return caller
}

// certificateName is that of the certificate which a new connection gets.
func (s *secured) certificateName() string {
	socket, err := tls.Dial("tcp", s.address, s.config)
	require.NoError(s.t, err)
	defer socket.Close()
	return socket.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func TestTLSVersionsAndProtocols(t *testing.T) {
	t.Parallel()
	secure := start(t).serveTLS("first")
	caller := secure.as("")
	assert.Equal(t, "HTTP/2.0", caller.post(initializeMessage).proto)
	assert.Equal(t, http.StatusOK, caller.with("Host", "db.example.com").post(initializeMessage).status)

	caller.client = &http.Client{Transport: &http.Transport{TLSClientConfig: secure.config}}
	assert.Equal(t, "HTTP/1.1", caller.post(initializeMessage).proto)

	_, err := tls.Dial("tcp", secure.address, &tls.Config{RootCAs: secure.config.RootCAs, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11})
	assert.ErrorContains(t, err, "protocol version")
}

func TestBadSettingsIdleTheEndpointUntilCorrected(t *testing.T) {
	t.Parallel()
	db := boot(t, sandbox.Options{Settings: endpointSettings([]string{"tls_cert", "missing.crt", "tls_key", "missing.key"})})
	db.admin("CREATE EXTENSION mcp_endpoint")
	db.await("SELECT state = 'idle' AND reason LIKE '%tls_cert%missing.crt%' FROM aidb.endpoint_status")
	db.admin("CREATE DATABASE scratch")
	db.admin("DROP DATABASE scratch")

	reader, postmaster := db.agent("reader"), db.PostmasterPID()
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
		db.set(good...)
		assert.Equal(t, `[{"x":1}]`, reader.sql("SELECT 1 AS x"))
		port, logged := db.EndpointPort, len(db.Log())

		require.NoError(t, db.Configure(endpointSettings(bad)))
		db.await(fmt.Sprintf("SELECT state = 'idle' AND reason LIKE '%%%s%%' FROM aidb.endpoint_status", setting+bad[0]))
		assert.Regexp(t, "WARNING: .*"+setting+bad[0], db.Log()[logged:])
		assert.True(t, sandbox.PortIsFree(port), bad)
	}

	db.set(good...)
	require.NoError(t, db.Configure(endpointSettings([]string{"enabled", "off"})))
	db.await("SELECT state = 'idle' AND reason LIKE '%enabled%' FROM aidb.endpoint_status")
	assert.True(t, sandbox.PortIsFree(db.EndpointPort))
	db.set("enabled", "on")
	assert.Equal(t, postmaster, db.PostmasterPID())
	assert.False(t, strings.Contains(db.Log(), "ProcSignalBarrier"))
}
