package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func ReadSource(t testing.TB, name string) string {
	content, err := os.ReadFile(filepath.Join(Installation.SourceDir, name))
	require.NoError(t, err)
	return string(content)
}

type Example struct{ Language, Text string }

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// ProseOn returns the page without its examples.
func ProseOn(t testing.TB, page string) string {
	return fenced.ReplaceAllString(ReadSource(t, page), "")
}

func ExamplesOn(t testing.TB, page string) (examples []Example) {
	for _, block := range fenced.FindAllStringSubmatch(ReadSource(t, page), -1) {
		examples = append(examples, Example{block[1], block[2]})
	}
	return examples
}

// DocExample returns the page's first example that holds the fragment.
func DocExample(t testing.TB, page, fragment string) string {
	for _, found := range ExamplesOn(t, page) {
		if strings.Contains(found.Text, fragment) {
			return found.Text
		}
	}
	require.Failf(t, "no such example", "%s has none with %q", page, fragment)
	return ""
}
