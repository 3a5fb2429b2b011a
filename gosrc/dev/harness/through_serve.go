package harness

import (
	"errors"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
)

// beside is the program that stands in for the library, with the settings that its flags are made from.
type beside struct {
	program  *Served
	settings map[string]string
}

// startBeside is startWith on a managed Postgres. Its database belongs to keeper, who is no superuser.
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
	var flags []string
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

// execBeside runs a script that uses schema aidb as keeper. Any other makes fixtures, which are the provider's business,
// and so is a script that keeper may not run for a reason that has nothing to do with that schema.
func (c *Cluster) execBeside(database, sql string) ([][]string, error) {
	if strings.Contains(sql, "aidb.") {
		rows, err := c.Exec(database, "SET SESSION AUTHORIZATION keeper;"+sql)
		refused, _ := errors.AsType[*pgconn.PgError](err)
		if refused == nil || refused.Code != "42501" || refused.Where != "" || c.namesOurs(refused.Message) {
			return rows, err
		}
	}
	return c.Exec(database, sql)
}

func (c *Cluster) namesOurs(message string) bool {
	name := sqltext.QuoteLiteral(message[strings.LastIndex(message, " ")+1:])
	return c.Value(`SELECT `+name+` IN (SELECT 'aidb' UNION SELECT relname FROM pg_class WHERE relnamespace = 'aidb'::regnamespace
		UNION SELECT proname FROM pg_proc WHERE pronamespace = ANY ('{aidb, aidb_private}'::regnamespace[]))`) == "t"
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
