package specfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadFollowsIncludes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "shop [1]")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "parts"), 0o755))
	save := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		return filepath.Join(dir, name)
	}
	top := save("top.yaml", "include: [not-ours.yaml]\nsemantic:\n  include: [./parts/*.yaml, top.yaml]\n  time_spine: {source: days}\n")
	named := save("parts/a.yaml", "- name: a\n")
	save("parts/b.yaml", "name: feed\nkind: http\nmodels: [{name: b}]\n")

	specs, notices, err := Load([]string{top, named})
	require.NoError(t, err)
	require.Len(t, specs, 2)
	assert.Equal(t, []string{"a", "b"}, []string{specs[0].Name(), specs[1].Name()})
	assert.Equal(t, []string{top + ":4: time_spine has no effect here"}, notices)

	for include, message := range map[string]string{
		"[prats/*.yaml]": `:2: no file matches "prats/*.yaml"`, "['[']": "syntax error in pattern", "parts": ":2: expected a list", "[{}]": "no file matches",
	} {
		_, _, err := Load([]string{save("bad.yaml", "semantic:\n  include: "+include)})
		assert.ErrorContains(t, err, message, include)
	}
}

func TestASkippedListIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shared.yaml")
	require.NoError(t, os.WriteFile(file, []byte("semantic: [{name: m}]\nnotes: []\ntools: [{name: t, sql: SELECT 1}]"), 0o644))
	_, notices, err := Load([]string{file})
	require.NoError(t, err)
	assert.Equal(t, []string{file + ":3: tools is skipped as another program's: no item has sql_statement, function or relation"}, notices)
}
