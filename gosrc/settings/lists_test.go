package settings

import (
	"net/netip"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/sqltext"
)

func parseFlags(t *testing.T, arguments ...string) (Calls, Listener) {
	calls, listener := Defaults[Calls](), Defaults[Listener]()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags, &calls)
	AddFlags(flags, &listener)
	require.NoError(t, flags.Parse(arguments))
	return calls, listener
}

func TestRepeatedListFlagsAddUp(t *testing.T) {
	calls, listener := parseFlags(t,
		"--tools=query", "--tools=schema, find_*", "--toolsets=query", "--toolsets=schema",
		"--allowed-addresses=10.0.0.0/8", "--allowed-addresses=192.0.2.1", "--trusted-proxies=::1", "--trusted-proxies=127.0.0.1",
		"--import-urls=https://a/", "--import-urls=https://b/", "--allowed-origins=https://a", "--allowed-origins=https://b",
		"--database=shop", `--database="Sales, EU"`)
	assert.Equal(t, ToolList{{"query", "schema", "find_*"}}, calls.Tools)
	assert.Equal(t, []string{"query", "schema"}, calls.Toolsets)
	assert.Equal(t, Networks{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("192.0.2.1/32")}, calls.AllowedAddresses)
	assert.Equal(t, []string{"https://a/", "https://b/"}, calls.ImportURLs)
	assert.Len(t, listener.TrustedProxies, 2)
	assert.Len(t, listener.AllowedOrigins, 2)
	assert.Equal(t, `shop,"Sales, EU"`, listener.Database)
}

func TestASwitchTakesOnAndOff(t *testing.T) {
	for text, want := range map[string]bool{"=on": true, "=off": false, "=true": true, "=false": false, "": true} {
		calls, _ := parseFlags(t, "--allow-ddl"+text, "--reuse-connections"+text)
		assert.Equal(t, []bool{want, want}, []bool{calls.AllowDDL, calls.ReuseConnections}, text)
	}
}

func TestAQuotedEntryIsOneEntry(t *testing.T) {
	for list, want := range map[string][]string{
		`"https://h/a b/"`:                {"https://h/a b/"},
		"\"https://h/a,b/\",\n https://i": {"https://h/a,b/", "https://i"},
		`a b,, "c""d", ""`:                {"a", "b", `c"d`},
		`"https://h/a b/`:                 {`"https://h/a b/`},
	} {
		assert.Equal(t, want, entries(list), list)
		calls, _ := parseFlags(t, "--import-urls", list)
		assert.Equal(t, want, calls.ImportURLs, list)
	}
}

func TestAnyQuotedEntriesComeBack(t *testing.T) {
	lists := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aé,\" =\n")), 1, 8, -1), 1, 5)
	for seed := range 500 {
		want, list := lists.Example(seed), ""
		for _, entry := range want {
			list += sqltext.QuoteIdent(entry) + ", "
		}
		require.Equal(t, want, entries(list), list)
	}
}

func TestFlagsOutOfRangeAreRefused(t *testing.T) {
	for flag, want := range map[string]string{
		"--max-rows=0": "max_rows must be at least 1", "--max-rows-changed=-2": "at least -1", "--call-timeout=0s": "call_timeout",
		"--max-result-bytes=67108865": "at most 67108864", "--log-calls=some": "one of none, errors, writes, all",
	} {
		calls, _ := parseFlags(t, flag)
		require.ErrorContains(t, Check(&calls), want)
	}
	calls, _ := parseFlags(t, "--max-rows=1", "--max-rows-changed=-1", "--max-result-bytes=67108864", "--import-max-bytes=1")
	assert.NoError(t, Check(&calls))
}
