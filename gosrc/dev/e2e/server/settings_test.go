package server

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/settings"
)

func TestGoAndPostgresAgreeOnTheSettings(t *testing.T) {
	t.Parallel()
	defaults := map[string]string{}
	declared := harness.Start(t).Admin("SELECT name, boot_val, min_val, max_val FROM pg_settings WHERE starts_with(name, '" + harness.Setting + "')")
	for _, row := range declared {
		defaults[strings.TrimPrefix(row[0], harness.Setting)] = row[1]
	}
	var calls settings.Calls
	var listener settings.Listener
	var oauth settings.OAuth
	require.NoError(t, settings.Read(defaults, &calls, &listener, &oauth))
	assert.Equal(t, settings.Defaults[settings.OAuth](), oauth)
	assert.Equal(t, settings.Defaults[settings.Calls](), calls)
	assert.Equal(t, settings.Defaults[settings.Listener](), listener)

	for _, row := range declared {
		assertSameRange(t, defaults, strings.TrimPrefix(row[0], harness.Setting), row[2], row[3])
	}

	mention := regexp.MustCompile(`(?:edb\.endpoints_mcp_|settings\.Invalid\("|fault\.Setting\(")([a-z_]+)`)
	for _, dir := range []string{"gosrc", "docs", "extension"} {
		require.NoError(t, fs.WalkDir(os.DirFS(harness.Installation.SourceDir), dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(path, "_test.go") {
				for _, name := range mention.FindAllStringSubmatch(harness.ReadSource(t, path), -1) {
					assert.Contains(t, defaults, name[1], "%s names a setting that does not exist", path)
				}
			}
			return err
		}))
	}
}

// assertSameRange tries a number at both ends of its range in Postgres, and past them. A flag may exceed 32 bits.
func assertSameRange(t *testing.T, defaults map[string]string, name, minimum, maximum string) {
	least, notNumber := strconv.Atoi(minimum)
	if notNumber != nil {
		return
	}
	most, _ := strconv.Atoi(maximum)
	for value, valid := range map[int]bool{least - 1: false, least: true, most: true, most + 1: most == math.MaxInt32} {
		var calls settings.Calls
		values := maps.Clone(defaults)
		values[name] = strconv.Itoa(value)
		require.NoError(t, settings.Read(values, &calls))
		if !reflect.DeepEqual(calls, settings.Defaults[settings.Calls]()) { // Otherwise it is the default, or no setting of a call.
			assert.Equal(t, valid, settings.Check(&calls) == nil, "%s = %d", name, value)
		}
	}
}

func TestTheProgramsErrorsNameItsFlags(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Agent("reader")
	db.Admin("GRANT CREATE ON SCHEMA materialized TO reader")
	command := harness.Program(t, db.LoginEnv("reader"), "stdio", "--max-rows", "1", "--max-result-bytes", "100", "--call-timeout", "3s")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
	require.NoError(t, err)
	defer session.Close()
	_, help := harness.Finish(t, harness.Program(t, nil, "stdio", "--help"))

	for flag, call := range map[string]*sdk.CallToolParams{
		"--max-rows":         {Name: "execute_sql", Arguments: args{"sql": "VALUES (1), (2)"}},
		"--max-result-bytes": {Name: "execute_sql", Arguments: args{"sql": "SELECT repeat('x', 100)"}},
		"--call-timeout":     {Name: "execute_sql", Arguments: args{"sql": "SELECT pg_sleep(300)"}},
		"--import-dir":       {Name: "materialize", Arguments: args{"name": "t", "file": "t.csv"}},
	} {
		answer, err := session.CallTool(t.Context(), call)
		require.NoError(t, err)
		text := answer.Content[0].(*sdk.TextContent).Text
		assert.Contains(t, text, flag)
		assert.NotContains(t, text, harness.Setting)
		assert.Contains(t, help, flag)
	}
}
