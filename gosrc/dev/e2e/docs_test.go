package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

func readSource(t testing.TB, name string) string {
	content, err := os.ReadFile(filepath.Join(installation.SourceDir, name))
	require.NoError(t, err)
	return string(content)
}

func manualPages(t testing.TB) []string {
	entries, err := os.ReadDir(filepath.Join(installation.SourceDir, "docs"))
	require.NoError(t, err)
	pages := []string{"README.md"}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".md") {
			pages = append(pages, "docs/"+entry.Name())
		}
	}
	return pages
}

type example struct{ language, text string }

func examplesOn(t testing.TB, page string) (examples []example) {
	for _, block := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$").FindAllStringSubmatch(readSource(t, page), -1) {
		examples = append(examples, example{block[1], block[2]})
	}
	return examples
}

// docExample returns the page's first example that holds the fragment.
func docExample(t testing.TB, page, fragment string) string {
	for _, found := range examplesOn(t, page) {
		if strings.Contains(found.text, fragment) {
			return found.text
		}
	}
	require.Failf(t, "no such example", "%s has none with %q", page, fragment)
	return ""
}

// TestExamplesInTheDocsWork runs each page from the top, on the demo's shop. The block after a curl command is its output.
func TestExamplesInTheDocsWork(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		t.Run(page, func(t *testing.T) {
			db := boot(t, sandbox.Options{Settings: map[string]string{"logging_collector": "on", "log_destination": "jsonlog"}})
			require.NoError(t, db.WaitServing())
			db.admin(readSource(t, "gosrc/dev/demo/shop.sql"))
			if !strings.Contains(readSource(t, page), "CREATE EXTENSION mcp_endpoint;") {
				db.admin(docExample(t, "README.md", "CREATE EXTENSION"))
			}
			if page == "docs/recipes.md" {
				db.admin(docExample(t, "docs/audit.md", "CREATE VIEW mcp_calls"))
			}
			db.runExamples(t, examplesOn(t, page))
		})
	}
}

var (
	connectLine = regexp.MustCompile(`(?m)^\\connect \w+\n`)
	docsLogin   = regexp.MustCompile(`(?:-u |PGUSER=)(\w+)(?::| PGPASSWORD=)PASSWORD`)
)

func (c *cluster) runExamples(t *testing.T, examples []example) {
	var connect string
	for i, found := range examples {
		command := strings.ReplaceAll(strings.TrimSpace(found.text), "http://127.0.0.1:8765/mcp", c.URL())
		switch login := docsLogin.FindStringSubmatch(command); {
		case found.language == "sql":
			psql := c.Command("psql", "-X", "-v", "ON_ERROR_STOP=1")
			psql.Stdin = strings.NewReader(connect + found.text)
			mustRun(t, psql)
			connect = cmp.Or(connectLine.FindString(found.text), connect)
			if strings.Contains(found.text, "pg_reload_conf") {
				c.set()
			}
		case found.language == "calls":
			c.runCalls(found.text)
		case login != nil || strings.HasPrefix(command, "curl "):
			if login != nil {
				c.withKnownPassword(login[1])
			}
			shell := exec.Command("sh", "-c", command)
			shell.Env = append(os.Environ(), "PATH="+installation.BinDir+":"+os.Getenv("PATH"))
			output, err := shell.CombinedOutput()
			require.NoError(t, err, "%s", output)
			if strings.HasPrefix(command, "curl ") {
				assert.Equal(t, strings.TrimSpace(examples[i+1].text), strings.TrimSpace(string(output)))
			}
		}
	}
}

func TestDocsNameEverySettingAndTool(t *testing.T) {
	t.Parallel()
	db := start(t)
	settings := db.admin("SELECT name FROM pg_settings WHERE starts_with(name, '" + setting + "')")
	require.NotEmpty(t, settings)
	for _, row := range settings {
		assert.Regexp(t, "(?m)^\\|[^|]*`"+strings.TrimPrefix(row[0], setting)+"`", readSource(t, "docs/operations.md"), row[0])
	}

	var manual strings.Builder
	for _, page := range manualPages(t) {
		text := readSource(t, page)
		manual.WriteString(text)
		assert.True(t, page == "README.md" || strings.Contains(readSource(t, "README.md"), "]("+page+")"), "the README links to %s", page)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(text, -1) {
			assert.FileExists(t, filepath.Join(installation.SourceDir, filepath.Dir(page), link[1]), page)
		}
	}
	for _, tool := range db.agent("reader").list() {
		assert.True(t, strings.Contains(manual.String(), "`"+tool.Name+"`"), "the docs name %s", tool.Name)
		for argument := range decode[struct{ Properties args }](t, string(tool.InputSchema)).Properties {
			assert.True(t, strings.Contains(manual.String(), "`"+argument+"`"), "the docs name %s of %s", argument, tool.Name)
		}
	}
}
