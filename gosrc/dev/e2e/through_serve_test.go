package e2e

import (
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
)

var throughServe = flag.Bool("serve", false, "run the tests of tools, models and imports with no library, through mcp-endpoint install and serve")

// servedFiles start the names of the files whose tests -serve runs.
var servedFiles = []string{"cancel", "catalog", "diagnostics", "execute_sql", "hypopg", "materialize", "query", "schema", "semantic", "values"}

// notServed are the tests among them that need what such a database lacks.
var notServed = map[string]string{
	"TestMaterializeNeedsTheVeryOwner": "a superuser as the caller",
	"TestToolsListIsSmall":             "a policy for one role",
	"TestSchemaOverviewNamesTheModels": "a policy for one role",
	"TestHealthOfReplication":          "an endpoint inside a standby",
}

// selectServedTests narrows the run, unless -run does.
func selectServedTests() error {
	if !*throughServe || flag.Lookup("test.run").Value.String() != "" {
		return nil
	}
	var names []string
	for _, prefix := range servedFiles {
		files, _ := filepath.Glob(prefix + "*_test.go") // The pattern is valid.
		if files == nil {
			return errors.New("no file of tests starts with " + prefix)
		}
		for _, file := range files {
			source, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			for _, test := range regexp.MustCompile(`(?m)^func (Test\w+)`).FindAllStringSubmatch(string(source), -1) {
				if notServed[test[1]] == "" {
					names = append(names, test[1])
				}
			}
		}
	}
	return flag.Set("test.run", "^("+strings.Join(names, "|")+")$")
}

// beside is the program that stands in for the library, with the settings that its flags are made from.
type beside struct {
	program  *served
	settings map[string]string
}

// startBeside is startWith on a managed Postgres. Its database belongs to keeper, who is no superuser.
func startBeside(t testing.TB, options sandbox.Options) *cluster {
	t.Helper()
	c := bootWithoutLibrary(t, options)
	c.admin(`CREATE ROLE keeper LOGIN CREATEROLE CREATEDB PASSWORD 'sesame' IN ROLE pg_monitor, pg_signal_backend, pg_read_all_data, pg_write_all_data;
		ALTER DATABASE postgres OWNER TO keeper`)
	c.runs("keeper", 0, "install")
	c.beside = &beside{settings: map[string]string{}}
	c.serveWith(options.Settings)
	return c
}

// serveWith starts the program afresh, with more settings.
func (c *cluster) serveWith(settings map[string]string) {
	c.t.Helper()
	if c.beside.program != nil {
		c.beside.program.kill()
	}
	maps.Copy(c.beside.settings, settings)
	var flags []string
	for name, value := range c.beside.settings {
		name, ours := strings.CutPrefix(name, setting)
		switch {
		case !ours:
			continue
		case strings.HasSuffix(name, "_bytes"):
			value = c.value("SELECT pg_size_bytes('" + value + "')")
		case strings.HasSuffix(name, "_timeout"):
			value = strings.Replace(value, "min", "m", 1)
		case name != "database" && strings.Contains(value, ", "):
			value = strings.ReplaceAll(value, ", ", ",")
		case value == "on" || value == "off":
			value = map[string]string{"on": "true", "off": "false"}[value]
		}
		flags = append(flags, "--"+strings.ReplaceAll(name, "_", "-")+"="+value)
	}
	c.beside.program = c.serve(c.dsn(), flags...)
}

// execBeside runs a script that uses schema aidb as keeper. Any other makes fixtures, which are the provider's business,
// and so is a script that keeper may not run for a reason that has nothing to do with that schema.
func (c *cluster) execBeside(database, sql string) ([][]string, error) {
	if strings.Contains(sql, "aidb.") {
		rows, err := c.Exec(database, "SET SESSION AUTHORIZATION keeper;"+sql)
		refused, _ := errors.AsType[*pgconn.PgError](err)
		if refused == nil || refused.Code != "42501" || refused.Where != "" || c.namesOurs(refused.Message) {
			return rows, err
		}
	}
	return c.Exec(database, sql)
}

func (c *cluster) namesOurs(message string) bool {
	name := sqltext.QuoteLiteral(message[strings.LastIndex(message, " ")+1:])
	return c.value(`SELECT `+name+` IN (SELECT 'aidb' UNION SELECT relname FROM pg_class WHERE relnamespace = 'aidb'::regnamespace
		UNION SELECT proname FROM pg_proc WHERE pronamespace = 'aidb'::regnamespace)`) == "t"
}

var flagMention = regexp.MustCompile(`\B--[a-z]+(-[a-z]+)+\b`)

// asSettings lets a test expect the name of a setting where the program names its flag.
func asSettings(message string) string {
	return flagMention.ReplaceAllStringFunc(message, func(name string) string { return setting + strings.ReplaceAll(name[2:], "-", "_") })
}

// ofLiveTables ends a query of restored definitions. Only an extension can keep those of dropped tables out of a dump.
func ofLiveTables() string {
	if *throughServe {
		return " WHERE relation IN (SELECT oid FROM pg_class)"
	}
	return ""
}
