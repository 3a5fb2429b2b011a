package docs

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
)

// TestExamplesInTheDocsWork runs each page from the top, on a cluster that has only what the page tells its reader to have.
func TestExamplesInTheDocsWork(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		if page == "docs/dbt.md" { // Package dbt runs it, on a dbt project.
			continue
		}
		t.Run(page, func(t *testing.T) {
			if page == "docs/managed.md" {
				followTheManagedGuide(t, page)
				return
			}
			db := harness.Boot(t, sandbox.Options{Settings: logSettingsOn(t, page)})
			require.NoError(t, db.WaitServing())
			follow(db, page)
		})
	}
}

// logSettingsOn returns the settings for which the page has its reader restart Postgres.
func logSettingsOn(t *testing.T, page string) map[string]string {
	settings := map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^(log\w+) = '?([^'\n]+)`).FindAllStringSubmatch(harness.ReadSource(t, page), -1) {
		settings[line[1]] = line[2]
	}
	return settings
}

// follow takes the page's starting point from the text before its first example. If that names none, it is the README's install.
func follow(c *harness.Cluster, page string) {
	text := harness.ReadSource(c.T, page)
	opening, _, _ := strings.Cut(text, "```")
	opening = strings.Join(strings.Fields(opening), " ")
	switch earlier := continues.FindStringSubmatch(opening); {
	case earlier != nil:
		follow(c, filepath.Join(filepath.Dir(page), earlier[1]))
	case strings.Contains(opening, "`make demo`") && page != "README.md":
		setUpTheDemo(c)
	case !strings.Contains(text, "CREATE EXTENSION mcp_endpoint;"):
		c.Admin(harness.DocExample(c.T, "README.md", "CREATE EXTENSION"))
	}
	runExamples(c, harness.ExamplesOn(c.T, page))
}

func setUpTheDemo(c *harness.Cluster) {
	c.Admin("CREATE EXTENSION mcp_endpoint")
	for _, script := range []string{"shop", "tools", "models"} {
		c.Admin(harness.ReadSource(c.T, "gosrc/dev/demo/"+script+".sql"))
	}
	c.Admin("SELECT aidb.create_agent('reader', read => '{shop}'), aidb.create_agent('writer', write => '{shop}')")
}

// followTheManagedGuide runs its SQL as an owner who is no superuser. The test of the image takes the other steps.
func followTheManagedGuide(t *testing.T, page string) {
	db := harness.BootWithoutLibrary(t, sandbox.Options{Contents: sandbox.Managed})
	db.Admin("SET SESSION AUTHORIZATION keeper; CREATE SCHEMA shop")
	for _, example := range harness.ExamplesOn(t, page) {
		if example.Language == "sql" {
			db.Admin("SET SESSION AUTHORIZATION keeper;" + example.Text)
		}
	}
}

var (
	continues     = regexp.MustCompile(`continues? \[[^\]]+\]\(([\w-]+\.md)`)
	connectLine   = regexp.MustCompile(`(?m)^\\connect \w+\n`)
	docsLogin     = regexp.MustCompile(`(?:-u |PGUSER=)(\w+)(?::| PGPASSWORD=)PASSWORD`)
	inspectorCall = regexp.MustCompile(`--tool-name (\w+) --tool-arg '(\w+)=([^']*)'`)
)

// runExamples takes the block after a curl command for its output.
func runExamples(c *harness.Cluster, examples []harness.Example) {
	var connect string
	for i, found := range examples {
		command := strings.ReplaceAll(strings.TrimSpace(found.Text), "http://127.0.0.1:8765/mcp", c.URL())
		switch {
		case found.Language == "sql":
			psql := c.Command("psql", "-X", "-v", "ON_ERROR_STOP=1")
			psql.Stdin = strings.NewReader(connect + found.Text)
			harness.MustRun(c.T, psql)
			connect = cmp.Or(connectLine.FindString(found.Text), connect)
			if strings.Contains(found.Text, "pg_reload_conf") {
				c.Set()
			}
		case found.Language == "calls":
			runCalls(c, found.Text)
		case inspectorCall.MatchString(command):
			call := inspectorCall.FindStringSubmatch(command)
			arguments, err := json.Marshal(args{call[2]: call[3]})
			require.NoError(c.T, err)
			withKnownPassword(c, "agent").OK(call[1], string(arguments))
		case strings.HasPrefix(command, "curl "):
			assert.Equal(c.T, strings.TrimSpace(examples[i+1].Text), runShell(c, command))
		case docsLogin.MatchString(command):
			runShell(c, command)
		}
	}
}

func runShell(c *harness.Cluster, command string) string {
	if login := docsLogin.FindStringSubmatch(command); login != nil {
		withKnownPassword(c, login[1])
	}
	shell := exec.Command("sh", "-c", command)
	shell.Env = append(os.Environ(), "PATH="+harness.Installation.BinDir+":"+os.Getenv("PATH"))
	output, err := shell.CombinedOutput()
	require.NoError(c.T, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// withKnownPassword gives a role of the docs, whose password is generated, the placeholder that the docs use for it.
func withKnownPassword(c *harness.Cluster, role string) *harness.Agent {
	c.Admin("ALTER ROLE " + sqltext.QuoteIdent(role) + " PASSWORD 'PASSWORD'")
	return c.As(role, "PASSWORD")
}

// runCalls runs an example of the kind "calls": a line `role> tool {arguments}`, then its answer, in which ... is any text.
func runCalls(c *harness.Cluster, transcript string) {
	c.AwaitNoBackends() // A kept connection would miss the ALTER ROLE of the example before.
	for lines := range slices.Chunk(strings.Split(strings.TrimSpace(transcript), "\n"), 2) {
		call := regexp.MustCompile(`^(\w+)> (\S+) (.+)$`).FindStringSubmatch(lines[0])
		require.NotNil(c.T, call, lines[0])
		answer := withKnownPassword(c, call[1]).Call(call[2], call[3])
		if answer.IsError {
			answer.Text = "error: " + answer.Text
		}
		assert.Equal(c.T, strings.HasPrefix(lines[1], "error: "), answer.IsError, answer.Text)
		assert.Regexp(c.T, "(?s)^"+strings.ReplaceAll(regexp.QuoteMeta(lines[1]), `\.\.\.`, ".*")+"$", answer.Text, lines[0])
	}
}
