package materialize

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrefixesCoverOnlyWhatIsUnderThem(t *testing.T) {
	prefixes := []string{"https://data.test/open", "http://whole.test:8080"}
	for address, allowed := range map[string]bool{
		"https://data.test/open":                 true,
		"HTTPS://Data.Test:443/open/a%20b.csv?x": true,
		"https://me:secret@data.test/open/a..b":  true,
		"http://whole.test:8080/any":             true,

		"http://data.test/open/a":             false,
		"http://whole.test/any":               false,
		"https://data.test:444/open/a":        false,
		"https://data.test.other.test/open/a": false,
		"https://data.test@other.test/open/a": false,
		"https://data.test/opened/a":          false,
		"https://data.test/open%2Fa":          false,
		"https://data.test/?/open/a":          false,
		"https://data.test/open/../a":         false,
		"https://data.test/open/%2e%2E/a":     false,
		"https://data.test/open/%252e%252e/a": false,
		"https://data.test/open/..;x/a":       false,
		"https://data.test/open/..%5Ca":       false,
		"file:///open/a":                      false,
	} {
		target, err := url.Parse(address)
		require.NoError(t, err)
		assert.Equal(t, allowed, requireAllowed(prefixes, target) == nil, address)
	}
}

func TestMalformedPrefixesAreRefused(t *testing.T) {
	for _, prefix := range []string{"data.test", "ftp://data.test", "https://", "https://*.test", "https://data.test/?a", "https://me@data.test"} {
		assert.ErrorContains(t, CheckPrefixes([]string{"https://data.test", prefix}), "entry 2", prefix)
	}
}
