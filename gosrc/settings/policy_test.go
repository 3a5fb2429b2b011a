package settings

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func reportWith(name, value string) map[string]string {
	reported := map[string]string{}
	for f := range fields(&Policy{}) {
		reported[Prefix+f.name] = f.Get("default")
	}
	reported[Prefix+name] = value
	return reported
}

func TestReportedValuesAreReadInEveryUnit(t *testing.T) {
	for shown, want := range map[string]time.Duration{
		"1ms": time.Millisecond, "90s": 90 * time.Second, "2min": 2 * time.Minute, "3h": 3 * time.Hour, "24d": 24 * 24 * time.Hour,
	} {
		policy, err := ReadReported(reportWith("call_timeout", shown))
		require.NoError(t, err)
		assert.Equal(t, want, policy.CallTimeout)
	}
	for shown, want := range map[string]int{"0": 0, "1000B": 1000, "40kB": 40 << 10, "64MB": 64 << 20} {
		policy, err := ReadReported(reportWith("reply_budget", shown))
		require.NoError(t, err)
		assert.Equal(t, want, policy.ReplyBudget)
	}
	_, err := ReadReported(reportWith("max_rows", "7 dwarfs"))
	require.ErrorContains(t, err, "max_rows")
	_, err = ReadReported(nil)
	require.ErrorContains(t, err, "allow_ddl: the server did not report it")
}

func TestNetworks(t *testing.T) {
	var networks Networks
	require.NoError(t, networks.Set("192.0.2.1,\n\"10.0.0.0/8\" 2001:DB8::/32, ::ffff:198.51.100.0/120,"))
	for address, has := range map[string]bool{
		"192.0.2.1": true, "::ffff:192.0.2.1": true, "192.0.2.2": false, "10.255.0.1": true,
		"2001:db8::1%eth0": true, "2001:db9::1": false, "198.51.100.9": true,
	} {
		assert.Equal(t, has, networks.Has(netip.MustParseAddr(address)), address)
	}
	assert.False(t, networks.Has(netip.Addr{}))
	for _, bad := range []string{"localhost", "*", "10.0.0", "10.0.0.0/33", "10.0.0.1/8", "010.0.0.1", "10.0.0.1;10.0.0.2"} {
		assert.ErrorContains(t, networks.Set("::1, "+bad), bad)
	}
}
