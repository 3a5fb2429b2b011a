package harness

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
)

// beside is the program that stands in for the library, with the settings that its flags are made from.
type beside struct {
	program  *Served
	settings map[string]string
}

// startBeside is StartWith on a managed Postgres. Its database belongs to keeper, who is no superuser.
func startBeside(t testing.TB, options sandbox.Options) *Cluster {
	t.Helper()
	options.Contents = sandbox.Managed
	c := BootWithoutLibrary(t, options)
	c.Beside = &beside{settings: map[string]string{}}
	c.serveWith(options.Settings)
	return c
}

// serveWith starts the program afresh, with more settings.
func (c *Cluster) serveWith(settings map[string]string) {
	c.T.Helper()
	if c.Beside.program != nil {
		c.Beside.program.Kill()
	}
	maps.Copy(c.Beside.settings, settings)
	flags := []string{"--allow-any-role"} // As the library does.
	for name, value := range c.Beside.settings {
		name, ours := strings.CutPrefix(name, Setting)
		switch {
		case !ours:
			continue
		case strings.HasSuffix(name, "_bytes"):
			value = c.Value("SELECT pg_size_bytes('" + value + "')")
		case strings.HasSuffix(name, "_timeout"):
			value = strings.Replace(value, "min", "m", 1)
		case name != "database" && strings.Contains(value, ", "):
			value = strings.ReplaceAll(value, ", ", ",")
		case value == "on" || value == "off":
			value = map[string]string{"on": "true", "off": "false"}[value]
		}
		flags = append(flags, "--"+strings.ReplaceAll(name, "_", "-")+"="+value)
	}
	c.Beside.program = c.Serve(c.DSN(), flags...)
}

// asKeeper makes the statements of a script that use schema aidb run as keeper. The others make fixtures, which are
// the provider's business. Once the script has chosen a role, the rest of it is left alone.
func asKeeper(script string) string {
	var rewritten strings.Builder
	roleChosen := false
	for _, statement := range splitStatements(script) {
		roleChosen = roleChosen || choosesRole.MatchString(statement)
		if !roleChosen && strings.Contains(statement, "aidb.") {
			statement = "SET SESSION AUTHORIZATION keeper;" + statement + "\n;RESET SESSION AUTHORIZATION"
		}
		rewritten.WriteString(statement + "\n;")
	}
	// The rows of the script's own last statement are its result.
	return strings.TrimSuffix(rewritten.String(), "RESET SESSION AUTHORIZATION\n;")
}

var choosesRole = regexp.MustCompile(`^SET (ROLE|SESSION AUTHORIZATION) `)

func splitStatements(script string) (statements []string) {
	start := -1
	for offset, token := range sqltext.Scan(script + "\n;") {
		switch {
		case token != ";" && start < 0:
			start = offset
		case token == ";" && start >= 0:
			statements = append(statements, script[start:min(offset, len(script))])
			start = -1
		}
	}
	return statements
}

var flagMention = regexp.MustCompile(`\B--[a-z]+(-[a-z]+)+\b`)

// asSettings lets a test expect the name of a setting where the program names its flag.
func asSettings(message string) string {
	return flagMention.ReplaceAllStringFunc(message, func(name string) string { return Setting + strings.ReplaceAll(name[2:], "-", "_") })
}

// OfLiveTables ends a query of restored definitions. Only an extension can keep those of dropped tables out of a dump.
func OfLiveTables() string {
	if Serving() {
		return " WHERE relation IN (SELECT oid FROM pg_class)"
	}
	return ""
}

// Log is the server's log. In the serve pass the program's follows it, since that has what the library would have logged.
func (c *Cluster) Log() string {
	if c.Beside == nil {
		return c.Cluster.Log()
	}
	return c.Cluster.Log() + c.Beside.program.Log()
}
