package docs

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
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

const maxWords = 2200

func TestPagesAreShortAndTheirLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^:#)]*)(?:#([^)]*))?\)`)
	for _, page := range manualPages(t) {
		text := harness.ReadSource(t, page)
		assert.LessOrEqual(t, len(strings.Fields(text)), maxWords, "the words of %s", page)
		assert.True(t, page == "README.md" || strings.Contains(harness.ReadSource(t, "README.md"), "]("+page+")"), "the README links to %s", page)
		for _, found := range link.FindAllStringSubmatch(harness.ProseOn(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(found[1], filepath.Base(page)))
			exists := assert.FileExists(t, filepath.Join(harness.Installation.SourceDir, target), "a link on %s", page)
			if exists && found[2] != "" {
				assert.Contains(t, anchorsOn(t, target), found[2], "a link from %s to %s", page, target)
			}
		}
	}
}

// anchorsOn names the page's headings as GitHub does.
func anchorsOn(t *testing.T, page string) []string {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	return lists.Map(regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(harness.ProseOn(t, page), -1), func(title []string) string {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
	})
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
		sections = append(sections, heading.Split(harness.ReadSource(t, page), -1)...)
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
