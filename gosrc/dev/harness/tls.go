package harness

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

const HBALineToAdd = "local all +aidb_users scram-sha-256"

// OwnAddress is one of this machine's that is not loopback.
func OwnAddress(t *testing.T) string {
	addresses, err := net.InterfaceAddrs()
	require.NoError(t, err)
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && !network.IP.IsLoopback() {
			return network.IP.String()
		}
	}
	require.Fail(t, "this test needs a network interface with an IPv4 address")
	return ""
}

// Secured is an endpoint under TLS.
type Secured struct {
	*Cluster
	URL, Address, CertFile string
	Config                 *tls.Config
}

// ServeTLS switches the endpoint to a new certificate, and waits until it is served.
func (c *Cluster) ServeTLS(name string) *Secured {
	c.T.Helper()
	certFile, keyFile, err := c.WriteCertificate(name)
	require.NoError(c.T, err)
	require.NoError(c.T, c.Configure(EndpointSettings([]string{"tls_cert", certFile, "tls_key", keyFile})))
	pem, err := os.ReadFile(certFile)
	require.NoError(c.T, err)

	s := &Secured{Cluster: c, Address: fmt.Sprintf("127.0.0.1:%d", c.EndpointPort), CertFile: certFile, Config: &tls.Config{RootCAs: x509.NewCertPool()}}
	s.URL = "https://" + s.Address + "/mcp"
	s.Config.RootCAs.AppendCertsFromPEM(pem)
	Eventually(c.T, "the certificate is served", func() bool {
		socket, err := tls.Dial("tcp", s.Address, s.Config)
		return err == nil && socket.Close() == nil
	})
	return s
}

func (s *Secured) As(role string) *Agent {
	caller := s.Cluster.As(role, "sesame").At(s.URL)
	caller.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: s.Config.Clone(), ForceAttemptHTTP2: true}}
	s.T.Cleanup(caller.Client.CloseIdleConnections)
	return caller
}

// CertificateName is that of the certificate which a new connection gets.
func (s *Secured) CertificateName() string {
	socket, err := tls.Dial("tcp", s.Address, s.Config)
	require.NoError(s.T, err)
	defer socket.Close()
	return socket.ConnectionState().PeerCertificates[0].Subject.CommonName
}
