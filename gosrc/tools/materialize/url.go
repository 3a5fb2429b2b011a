package materialize

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/sqltext"
)

const importURLs fault.Setting = "import_urls"

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// CheckPrefixes refuses entries of the import_urls setting that could not mean what they say. It does not quote them.
func CheckPrefixes(prefixes []string) error {
	for i, prefix := range prefixes {
		if parsePrefix(prefix) == nil {
			return fmt.Errorf("entry %d is not of the form http[s]://host[:port][/path]", i+1)
		}
	}
	return nil
}

func parsePrefix(prefix string) *url.URL {
	parsed, err := url.Parse(prefix)
	if err != nil || defaultPorts[parsed.Scheme] == "" || parsed.Hostname() == "" || parsed.User != nil ||
		strings.ContainsAny(prefix, "?#*") || climbs(parsed.Path) {
		return nil
	}
	return parsed
}

func requireAllowed(prefixes []string, target *url.URL) error {
	if len(prefixes) == 0 {
		return fault.New("importing URLs is off").WithHint("A DBA can list prefixes in %s.", importURLs)
	}
	if climbs(target.Path) || !slices.ContainsFunc(prefixes, func(prefix string) bool { return covers(parsePrefix(prefix), target) }) {
		return fault.New("the URL at %.100q is not under a prefix in %s", target.Host, importURLs)
	}
	return nil
}

// covers compares whole path segments, so /data does not cover /database.
func covers(prefix, target *url.URL) bool {
	return prefix != nil && prefix.Scheme == target.Scheme && port(prefix) == port(target) &&
		sqltext.LowerASCII(prefix.Hostname()) == sqltext.LowerASCII(target.Hostname()) &&
		strings.HasPrefix(target.EscapedPath()+"/", strings.TrimSuffix(prefix.EscapedPath(), "/")+"/")
}

func port(address *url.URL) string { return cmp.Or(address.Port(), defaultPorts[address.Scheme]) }

// climbs reports whether any server might read a decoded path as going up. Some take a backslash
// for a slash, some ignore what follows a semicolon, a space or a NUL, and some decode again.
func climbs(path string) bool {
	if lower := strings.ToLower(path); strings.Contains(lower, "%2e") || strings.Contains(lower, "%2f") ||
		strings.Contains(lower, "%5c") || strings.Contains(lower, "%25") {
		return true
	}
	return slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`/\;?#`, r) }), "..")
}
