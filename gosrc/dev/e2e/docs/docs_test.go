package docs

import (
	"cmp"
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
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/execute"
)

func manualPages(t testing.TB) []string {
	entries, err := os.ReadDir(filepath.Join(harness.Installation.SourceDir, "docs"))
	require.NoError(t, err)
	pages := []string{"README.md"}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".md") {
			pages = append(pages, "docs/"+entry.Name())
		}
	}
	return pages
}

// TestExamplesInTheDocsWork runs each page from the top, on the demo's shop. The block after a curl command is its output.
func TestExamplesInTheDocsWork(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		if page == "docs/dbt.md" { // Package dbt runs it, on a dbt project.
			continue
		}
		t.Run(page, func(t *testing.T) {
			db := harness.Boot(t, sandbox.Options{Settings: map[string]string{"logging_collector": "on", "log_destination": "jsonlog"}})
			require.NoError(t, db.WaitServing())
			db.Admin(harness.ReadSource(t, "gosrc/dev/demo/shop.sql"))
			if !strings.Contains(harness.ReadSource(t, page), "CREATE EXTENSION mcp_endpoint;") {
				db.Admin(harness.DocExample(t, "README.md", "CREATE EXTENSION"))
			}
			if page == "docs/recipes.md" {
				db.Admin(harness.DocExample(t, "docs/audit.md", "CREATE VIEW mcp_calls"))
			}
			if strings.Contains(harness.ReadSource(t, page), "continue [the guide](semantic.md)") {
				runExamples(db, t, harness.ExamplesOn(t, "docs/semantic.md"))
			}
			runExamples(db, t, harness.ExamplesOn(t, page))
		})
	}
}

var (
	connectLine = regexp.MustCompile(`(?m)^\\connect \w+\n`)
	docsLogin   = regexp.MustCompile(`(?:-u |PGUSER=)(\w+)(?::| PGPASSWORD=)PASSWORD`)
)

func runExamples(c *harness.Cluster, t *testing.T, examples []harness.Example) {
	var connect string
	for i, found := range examples {
		command := strings.ReplaceAll(strings.TrimSpace(found.Text), "http://127.0.0.1:8765/mcp", c.URL())
		switch login := docsLogin.FindStringSubmatch(command); {
		case found.Language == "sql":
			psql := c.Command("psql", "-X", "-v", "ON_ERROR_STOP=1")
			psql.Stdin = strings.NewReader(connect + found.Text)
			harness.MustRun(t, psql)
			connect = cmp.Or(connectLine.FindString(found.Text), connect)
			if strings.Contains(found.Text, "pg_reload_conf") {
				c.Set()
			}
		case found.Language == "calls":
			runCalls(c, found.Text)
		case login != nil || strings.HasPrefix(command, "curl "):
			if login != nil {
				withKnownPassword(c, login[1])
			}
			shell := exec.Command("sh", "-c", command)
			shell.Env = append(os.Environ(), "PATH="+harness.Installation.BinDir+":"+os.Getenv("PATH"))
			output, err := shell.CombinedOutput()
			require.NoError(t, err, "%s", output)
			if strings.HasPrefix(command, "curl ") {
				assert.Equal(t, strings.TrimSpace(examples[i+1].Text), strings.TrimSpace(string(output)))
			}
		}
	}
}

func TestDocsNameEverySettingAndTool(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	settings := db.Admin("SELECT name FROM pg_settings WHERE starts_with(name, '" + harness.Setting + "')")
	require.NotEmpty(t, settings)
	for _, row := range settings {
		assert.Regexp(t, "(?m)^\\|[^|]*`"+strings.TrimPrefix(row[0], harness.Setting)+"`", harness.ReadSource(t, "docs/operations.md"), row[0])
	}

	var sections []string
	for _, page := range manualPages(t) {
		text := harness.ReadSource(t, page)
		sections = append(sections, heading.Split(text, -1)...)
		assert.True(t, page == "README.md" || strings.Contains(harness.ReadSource(t, "README.md"), "]("+page+")"), "the README links to %s", page)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(text, -1) {
			assert.FileExists(t, filepath.Join(harness.Installation.SourceDir, filepath.Dir(page), link[1]), page)
		}
	}
	builtins := []tools.Tool{execute.SQL}
	for _, set := range engine.Toolsets {
		builtins = append(builtins, set.Tools...)
	}
	names := lists.Map(builtins, func(tool tools.Tool) string { return tool.Name })
	for _, tool := range builtins {
		text := textOnTool(sections, tool.Name, names)
		assert.NotEmpty(t, text, "the docs name %s", tool.Name)
		for argument := range harness.Decode[struct{ Properties args }](t, string(tool.Listing().InputSchema)).Properties {
			named := strings.Contains(text, "`"+argument+"`") || strings.Contains(text, `"`+argument+`":`)
			assert.True(t, named, "the docs name %s where they describe %s", argument, tool.Name)
		}
	}
}

var (
	heading  = regexp.MustCompile(`(?m)^##? `)
	tableRow = regexp.MustCompile("(?m)^\\| `(\\w+)` \\|.*$")
)

// textOnTool is the tool's row, if a table of tools has one. Otherwise it is the sections that name the tool, less other tools' rows.
func textOnTool(sections []string, tool string, tools []string) string {
	var rows, naming strings.Builder
	for _, section := range sections {
		for _, row := range tableRow.FindAllStringSubmatch(section, -1) {
			if row[1] == tool && strings.Contains(section, "| Tool | Arguments") {
				rows.WriteString(row[0])
			}
			if row[1] != tool && slices.Contains(tools, row[1]) {
				section = strings.Replace(section, row[0], "", 1)
			}
		}
		if strings.HasPrefix(section, tool+"\n") || strings.Contains(section, "`"+tool+"`") {
			naming.WriteString(section)
		}
	}
	return cmp.Or(rows.String(), naming.String())
}
