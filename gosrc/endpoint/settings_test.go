package endpoint

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/settings"
)

func TestDatabasesAreReadAsASearchPath(t *testing.T) {
	assert.Equal(t, []string{"shop", `A, "b"`, "Élan", "my shop"}, databaseNames(` Shop ,"A, ""b""",Élan, My Shop,`))
	for _, malformed := range []string{``, `"open`, `a,,b`, `""`, `"a"b`} {
		assert.Nil(t, databaseNames(malformed), malformed)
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
