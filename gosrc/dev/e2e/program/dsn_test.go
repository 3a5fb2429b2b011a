package program

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

var postgresSerial = big.NewInt(5432)

// servePostgresTLS makes Postgres itself offer TLS, and returns the authority that signed its certificate.
func servePostgresTLS(c *harness.Cluster) (authorityCert, authorityKey string) {
	c.T.Helper()
	load := func(name string) (pair tls.Certificate, certFile, keyFile string) {
		certFile, keyFile, err := c.WriteCertificate(name)
		require.NoError(c.T, err)
		pair, err = tls.LoadX509KeyPair(certFile, keyFile)
		require.NoError(c.T, err)
		return pair, certFile, keyFile
	}
	authority, authorityCert, authorityKey := load("authority")
	own, certFile, keyFile := load("postgres")
	own.Leaf.SerialNumber = postgresSerial
	signed, err := x509.CreateCertificate(rand.Reader, own.Leaf, authority.Leaf, own.Leaf.PublicKey, authority.PrivateKey)
	require.NoError(c.T, err)
	require.NoError(c.T, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	require.NoError(c.T, c.Configure(map[string]string{"ssl": "on", "ssl_cert_file": certFile, "ssl_key_file": keyFile}))
	c.Await("current_setting('ssl')::boolean")
	return authorityCert, authorityKey
}

// writeRevocations writes a list, signed by the pair, that revokes the certificate of Postgres or nothing.
func writeRevocations(t *testing.T, path, certFile, keyFile string, revoke bool, nextUpdate time.Time) string {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	require.NoError(t, err)
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now().Add(-2 * time.Hour), NextUpdate: nextUpdate}
	if revoke {
		list.RevokedCertificateEntries = []x509.RevocationListEntry{{SerialNumber: postgresSerial, RevocationTime: list.ThisUpdate}}
	}
	signed, err := x509.CreateRevocationList(rand.Reader, list, pair.Leaf, pair.PrivateKey.(crypto.Signer))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: signed}), 0o644))
	return path
}

// TestDSNConnectsWhereLibpqDoes gives each string to psql too.
func TestDSNConnectsWhereLibpqDoes(t *testing.T) {
	t.Parallel()
	db, _ := harness.BootPlain(t, sandbox.Options{})
	certFile, keyFile := servePostgresTLS(db)
	otherCert, otherKey, err := db.WriteCertificate("other")
	require.NoError(t, err)
	later := time.Now().Add(time.Hour)
	clean := writeRevocations(t, db.Dir+"/clean.crl", certFile, keyFile, false, later)
	revoked := writeRevocations(t, db.Dir+"/revoked.crl", certFile, keyFile, true, later)
	expired := writeRevocations(t, db.Dir+"/expired.crl", certFile, keyFile, false, time.Now().Add(-time.Hour))
	foreign := writeRevocations(t, db.Dir+"/foreign.crl", otherCert, otherKey, false, later)
	verified := "host=localhost hostaddr=127.0.0.1 sslmode=verify-full sslrootcert=" + certFile

	const sql = "SELECT coalesce(version, 'plain') AS v FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
	for _, c := range []struct {
		dsn, env, want string
		fails          bool
	}{
		{dsn: "host=127.0.0.1 gssencmode=disable sslcompression=0 fallback_application_name=x replication=off", want: "TLSv1.3"},
		{dsn: "host=127.0.0.1 keepalives=1 keepalives_idle=30 keepalives_interval=5 keepalives_count=3 tcp_user_timeout=9000", want: "TLSv1.3"},
		{dsn: "host=" + db.SocketDir + " keepalives=0 tcp_user_timeout=9000 gssencmode=prefer", want: "plain"},
		{dsn: "hostaddr=127.0.0.1 sslmode=require", want: "TLSv1.3"},
		{dsn: "sslmode=require", env: "PGHOSTADDR=127.0.0.1", want: "TLSv1.3"},
		{dsn: "postgresql:///postgres?hostaddr=127.0.0.1&ssl_max_protocol_version=TLSv1.2", want: "TLSv1.2"},
		{dsn: "host=a.invalid,b.invalid hostaddr=127.0.0.1,127.0.0.1 sslmode=disable", want: "plain"},
		{dsn: verified + " sslcrl=" + clean, want: "TLSv1.3"},
		{dsn: verified + " host=db.invalid", want: "db.invalid", fails: true},
		{dsn: verified + " sslcrl=" + revoked, want: "revoked", fails: true},
		{dsn: verified + " sslmode=verify-ca", env: "PGSSLCRL=" + revoked, want: "revoked", fails: true},
		{dsn: verified + " sslcrl=" + expired, want: "no current revocation list", fails: true},
		{dsn: verified + " sslcrl=" + foreign, want: "no current revocation list", fails: true},
	} {
		env := []string{fmt.Sprint("PGPORT=", db.Port), "PGUSER=writer", "PGPASSWORD=sesame", "PGDATABASE=postgres", "PGHOST=" + db.SocketDir}
		if c.env != "" {
			env = append(env, c.env)
		}
		psql := db.Command("psql", "-XAtc", sql, c.dsn)
		psql.Env = append(psql.Env, env...)
		code, output := harness.Finish(t, psql)
		assert.Equal(t, c.fails, code != 0, "psql %s: %s", c.dsn, output)

		client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
		session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: harness.Program(t, env, "stdio", "--dsn", c.dsn)}, nil)
		require.NoError(t, err, c.dsn)
		answer, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_sql", Arguments: args{"sql": sql}})
		require.NoError(t, err)
		assert.Equal(t, c.fails, answer.IsError, c.dsn)
		assert.Contains(t, answer.Content[0].(*sdk.TextContent).Text, c.want, c.dsn)
		require.NoError(t, session.Close())
	}
}

func TestConnectVia(t *testing.T) {
	t.Parallel()
	const overTCP = "SELECT inet_client_addr() IS NOT NULL AS tcp"
	db := harness.Start(t)
	reader := db.Agent("reader")
	answers := func(want string) {
		t.Helper()
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Contains(t, (<-reader.Begin(db.T.Context(), "execute_sql", args{"sql": overTCP})).Text, want)
		}, harness.Patience, 100*time.Millisecond)
	}
	db.Set("login_failures_per_minute", "0")
	require.NoError(t, db.SetHBA("local all postgres trust\nlocal all all peer\nhost all all 127.0.0.1/32 scram-sha-256"))
	answers(harness.Setting + "connect_via = 'tcp'")
	db.Set("connect_via", "tcp")
	answers(`[{"tcp":true}]`)

	require.NoError(t, db.SetHBA("local all postgres trust\nhost all all 127.0.0.1/32 trust"))
	answers("without checking its password\nHINT: For password logins add `host all")
	servePostgresTLS(db)
	require.NoError(t, db.SetHBA("local all postgres trust\nlocal all all scram-sha-256\nhostssl all all 127.0.0.1/32 scram-sha-256"))
	answers(`[{"tcp":true}]`)

	db.Set("connect_via", "socket")
	answers(`[{"tcp":false}]`)
	require.NoError(t, os.Remove(fmt.Sprintf("%s/.s.PGSQL.%d", db.SocketDir, db.Port)))
	answers("cannot connect to Postgres")

	deaf := harness.Boot(t, sandbox.Options{Settings: map[string]string{"listen_addresses": "", harness.Setting + "connect_via": "tcp"}})
	deaf.Admin("CREATE EXTENSION mcp_endpoint")
	deaf.Await("SELECT state = 'idle' AND reason LIKE '%connect_via%listen_addresses%' FROM aidb.endpoint_status")
}
