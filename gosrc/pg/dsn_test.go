package pg

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDSNNamesWhatItCannotHonour(t *testing.T) {
	for dsn, want := range map[string]string{
		"gssencmode=require": "gssencmode is supported only as disable or prefer", "requirepeer=postgres": "requirepeer",
		"load_balance_hosts=random": "load_balance_hosts", "replication=database": "replication", "requiressl=1": "requiressl",
		"oauth_client_secret=hunter2": "oauth_client_secret", "keepalives=yes": "keepalives", "keepalives_idle=1.5": "keepalives_idle",
		"hostaddr=db.example.com": "not an IP address", "host=a hostaddr=192.0.2.1,192.0.2.2": "one address for each host",
		"ssl_min_protocol_version=1.2": "TLSv1.2", "host=a sslrootcert=system sslcrl=missing.crl": "missing.crl",
		"host=a sslrootcert=system sslcrldir=" + t.TempDir(): "no revocation list",
	} {
		_, err := parseDSN(dsn)
		require.ErrorContains(t, err, want, dsn)
		assert.NotContains(t, err.Error(), "hunter2")
	}

	t.Setenv("PGGSSENCMODE", "require")
	_, err := parseDSN("")
	require.ErrorContains(t, err, "PGGSSENCMODE")
	_, err = parseDSN("gssencmode=disable")
	require.NoError(t, err)
}

func TestDSNErrorsShowNoSecret(t *testing.T) {
	for dsn, want := range map[string]string{
		"password = hunter2 port=x": "invalid port", `password=a\ hunter2 host=db sslmode=x`: "sslmode is invalid", "oauth_client_secret=hunter2 port=x": "invalid port",
		"password=a hunter2": "malformed", "password=a hunter2 port=1": "malformed", "password='a hunter2": "malformed",
		"postgres://db/shop?password=a&hunter2": "malformed", "postgres://me:a@hunter2@db/shop": "malformed",
		"postgresql+psycopg://me:hunter2@db/shop?sslmode=require": "malformed",
	} {
		_, err := parseDSN(dsn)
		if assert.ErrorContains(t, err, want, dsn) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestDSNSendsOnlySettingsToTheServer(t *testing.T) {
	services := filepath.Join(t.TempDir(), "services")
	require.NoError(t, os.WriteFile(services, []byte("[shop]\nhost=db\nhostaddr=192.0.2.1\nkeepalives=1\nsearch_path=shop\n"), 0o600))
	t.Setenv("PGSERVICEFILE", services)
	config, err := parseDSN("service=shop")
	require.NoError(t, err)
	assert.Equal(t, "192.0.2.1", config.Host)
	assert.Equal(t, "shop", config.RuntimeParams["search_path"])
	for name := range keywords {
		assert.NotContains(t, config.RuntimeParams, name)
	}
}

func TestCallersPasswordsLeaveTheMachineUnderTLS(t *testing.T) {
	for dsn, want := range map[string]string{
		"host=db sslmode=prefer": "db:true ", "host=db sslmode=allow": "db:true ", "host=db sslmode=disable": "db:false ",
		"host=localhost hostaddr=192.0.2.1 sslmode=prefer": "192.0.2.1:true ",
		"host=/run,::1,db sslmode=prefer":                  "/run:false ::1:true ::1:false db:true ",
	} {
		t.Setenv("PGSSLMODE", "")
		server, _, err := SharedServerAt(dsn)
		require.NoError(t, err)
		got := ""
		for _, route := range routesOf(server.template) {
			got += fmt.Sprintf("%s:%t ", route.Host, usesTLS(route))
		}
		assert.Equal(t, want, got, dsn)
	}
}

func TestAServerOnAnotherMachineIsVerifiedUnlessSSLModeIsGiven(t *testing.T) {
	for given, verified := range map[[2]string]bool{
		{"host=db"}: true, {"postgres://db/shop"}: true, {"host=localhost hostaddr=192.0.2.1"}: true,
		{"host=localhost"}: false, {"host=db sslmode=require"}: false, {"host=db sslmode=prefer"}: false, {"host=db", "require"}: false,
	} {
		t.Setenv("PGSSLMODE", given[1])
		server, _, err := SharedServerAt(given[0])
		require.NoError(t, err)
		assert.Equal(t, verified, !server.template.TLSConfig.InsecureSkipVerify, given)
		assert.Nil(t, server.template.TLSConfig.RootCAs, "nil stands for the system's authorities")
	}
}
