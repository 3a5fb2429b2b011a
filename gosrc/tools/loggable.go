package tools

import (
	"net/url"
	"strings"

	"mcp_endpoint/gosrc/rawjson"
)

// SQL is the statement that a built-in tool was given, if it takes just one.
func (a Args) SQL() string { return a.String("sql") }

// Loggable is a call's arguments as JSON text, as ReadArgs sees them, and without the secrets of a URL.
// It stops soon after size bytes.
func Loggable(arguments rawjson.Value, size int) string {
	var members []string
	left := size
	for name, value := range unwrap(arguments).Members() {
		if name == "url" && value.IsString() {
			value = rawjson.AppendString(nil, withoutSecrets(value.String()))
		}
		member := string(rawjson.AppendString(nil, name[:min(len(name), size)])) + ":" + string(value[:min(len(value), size)])
		members, left = append(members, member), left-len(member)
		if left < 0 {
			break
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// withoutSecrets leaves out the parts of a URL where passwords and signatures go.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "..."
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}
