package transport

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/settings"
)

func TestForwardedAddressesAreBelievedFromTheRight(t *testing.T) {
	var proxies settings.Networks
	require.NoError(t, proxies.Set("127.0.0.1, 10.0.0.0/8"))
	for _, c := range []struct {
		peer    string
		headers []string
		client  string
	}{
		{"192.0.2.1", []string{"198.51.100.1"}, "192.0.2.1"},
		{"127.0.0.1", nil, "127.0.0.1"},
		{"127.0.0.1", []string{"127.0.0.1, 192.0.2.1"}, "192.0.2.1"},
		{"127.0.0.1", []string{"198.51.100.1", "192.0.2.1,10.0.0.2, "}, "192.0.2.1"},
		{"10.0.0.1", []string{"10.0.0.2"}, "10.0.0.2"},
		{"10.0.0.1", []string{"127.0.0.1"}, "10.0.0.1"},
		{"10.0.0.1", []string{"192.0.2.1:4711"}, "192.0.2.1"},
		{"10.0.0.1", []string{"[2001:db8::1]:4711"}, "2001:db8::1"},
		{"10.0.0.1", []string{"[2001:db8::1]"}, "2001:db8::1"},
		{"10.0.0.1", []string{"fe80::1%any text"}, "fe80::1"},
		{"127.0.0.1", []string{"127.0.0.1, unknown"}, "invalid IP"},
	} {
		assert.Equal(t, c.client, clientBehind(netip.MustParseAddr(c.peer), c.headers, proxies).String(), c)
	}
}
