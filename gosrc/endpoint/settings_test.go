package endpoint

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/settings"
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
		assert.Equal(t, want, loopbackAmong(strings.Split(addresses, ", ")), addresses)
	}
}

func TestPostgresKeepsSpareConnections(t *testing.T) {
	assert.Equal(t, 12, connectionsWithin(settings.Postgres{MaxConnections: 20, SuperuserReserved: 3, Reserved: 1}, 32))
}
