package endpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitNames(t *testing.T) {
	names, err := splitNames(` Shop ,"A, ""b""",Élan`, true)
	require.NoError(t, err)
	assert.Equal(t, []string{"shop", `A, "b"`, "Élan"}, names)

	names, err = splitNames("/run/My Sockets, @abstract", false)
	require.NoError(t, err)
	assert.Equal(t, []string{"/run/My Sockets", "@abstract"}, names)

	for _, malformed := range []string{`"open`, `a,,b`, `""`, `"a"b`} {
		_, err := splitNames(malformed, true)
		assert.Error(t, err, malformed)
	}
}

func TestTCPFallbackGoesOnlyWherePostgresListens(t *testing.T) {
	for addresses, want := range map[string]string{"*": "127.0.0.1", "192.0.2.1, ::1": "::1", "192.0.2.1": "", "": ""} {
		assert.Equal(t, want, rawSettings{"postgres.listen_addresses": addresses}.postgresLoopback(), addresses)
	}
}

func TestPostgresKeepsSpareConnections(t *testing.T) {
	settings, err := rawSettings{
		"max_connections": "32", "postgres.max_connections": "20", "postgres.superuser_reserved_connections": "3", "postgres.reserved_connections": "1",
	}.engineSettings()
	require.NoError(t, err)
	assert.Equal(t, 12, settings.MaxConnections)
}
