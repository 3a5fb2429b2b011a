package specfile

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listOf(item string, count int) string { return "[" + strings.Repeat(item+",", count) + "]" }

// fourLevels repeats a value 160,000 times.
func fourLevels(value string) string {
	text := "l0: &l0 " + value + "\n"
	for level := 1; level <= 4; level++ {
		text += fmt.Sprintf("l%d: &l%[1]d %s\n", level, listOf(fmt.Sprintf("*l%d", level-1), 20))
	}
	return text + "semantic: [{name: m, description: *l4}]"
}

func saveAll(t *testing.T, contents ...string) (files []string) {
	t.Helper()
	dir := t.TempDir()
	for i, content := range contents {
		files = append(files, filepath.Join(dir, fmt.Sprintf("%d.yaml", i)))
		require.NoError(t, os.WriteFile(files[i], []byte(content), 0o644))
	}
	return files
}

func TestWhatExpandsPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	const expands = "expands past the limit"
	long := strings.Repeat("x", 50_000)
	half := "a: &a " + long + "\nsemantic: " + listOf("*a", 400)
	for name, test := range map[string]struct {
		files []string
		want  string
	}{
		"text":           {[]string{fourLevels(long)}, expands},
		"escaped text":   {[]string{fourLevels(`"` + strings.Repeat(`\x01`, 100) + `"`)}, expands},
		"keys":           {[]string{fourLevels("{? " + long + ": 1}")}, expands},
		"values":         {[]string{fourLevels(listOf("1", 20))}, expands},
		"exponents":      {[]string{"- " + listOf("1e131071", 300)}, expands},
		"many specs":     {[]string{"a: &a " + long + "\nsemantic: " + listOf("*a", 1000)}, expands},
		"many files":     {[]string{half, half}, expands},
		"many documents": {[]string{half + "\n---\n" + half}, expands},
		"merges":         {[]string{"- &a {<<: " + listOf("*a", 10_000) + "}"}, expands},
		"merged keys":    {[]string{"a: &a {? " + long + ": 1}\nsemantic: [{<<: " + listOf("*a", 1000) + "}]"}, expands},
		"a skipped list": {[]string{"a: &a " + listOf("1", 5000) + "\nsemantic: []\ntools: " + listOf("*a", 5000)}, expands},
		"includes":       {[]string{"a: &a " + strings.Repeat("./", 25_000) + "0.yaml\nsemantic: {include: " + listOf("*a", 1000) + "}"}, expands},
		"tags":           {[]string{"\n%TAG !t! " + long + "\n---\n" + listOf("!t!a 1", 10_000)}, ":2: the %TAG directive is over the limit"},
		"a dense file":   {[]string{listOf("1", 3_000_000)}, "over the limit of 500000"},
		"a long file":    {[]string{"- " + strings.Repeat("x", maxFileSize)}, "over the limit of 8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			files := saveAll(t, test.files...)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, _, err := Load(files)
			runtime.ReadMemStats(&after)
			require.ErrorContains(t, err, test.want)
			assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), 250<<20, "bytes allocated in all")
		})
	}
}

func TestAliasesWithinTheLimitsExpand(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	specs, _, err := Load(saveAll(t, "a: &a {name: "+long+"}\nsemantic: "+listOf("*a", 600)))
	require.NoError(t, err)
	require.Len(t, specs, 600)
	assert.JSONEq(t, `{"name": "`+long+`"}`, specs[599].JSON)
}
