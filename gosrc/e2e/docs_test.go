package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func readDoc(t testing.TB, name string) string {
	content, err := os.ReadFile(filepath.Join(installation.SourceDir, "docs", name))
	require.NoError(t, err)
	return string(content)
}

// docExample returns the page's first example that holds the fragment.
func docExample(t testing.TB, page, fragment string) string {
	for _, block := range fencedBlock.FindAllStringSubmatch(readDoc(t, page), -1) {
		if strings.Contains(block[2], fragment) {
			return block[2]
		}
	}
	require.Failf(t, "no such example", "%s has none with %q", page, fragment)
	return ""
}
