package definitions

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/specfile"
)

func load(t *testing.T, content string) Specs {
	t.Helper()
	file := filepath.Join(t.TempDir(), "shop.yaml")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o644))
	specs, _, err := Load([]string{file})
	require.NoError(t, err)
	return specs
}

func stored(kind specfile.Kind, name, json string) definition {
	return definition{identity: identity{kind, name}, JSON: json}
}

func TestToolsAndNotesAreCountedOnlyIfThereAreAny(t *testing.T) {
	d := definer{places: map[identity]string{{specfile.Model, "a"}: "", {specfile.Model, "b"}: ""}}
	assert.Equal(t, "models 2, metrics 0", d.counts())
	d.places[identity{specfile.Note, "t"}] = ""
	assert.Equal(t, "models 2, metrics 0, tools 0, notes 1", d.counts())
}

func TestNamesAreThoseOfOneKind(t *testing.T) {
	specs := load(t, "models: [{name: a}, {name: b}]\nmetrics: [{name: c}]")
	assert.Equal(t, []string{"a", "b"}, specs.names(specfile.Model))
	assert.Empty(t, specs.names(specfile.Tool))
}

func TestChangesAreListedWithDeletionsLast(t *testing.T) {
	same := stored(specfile.Note, "same", "{}")
	tool := stored(specfile.Tool, "recompiled", "{}")
	recompiled := tool
	recompiled.Compiled = "a new comment"
	before := []definition{stored(specfile.Model, "a", "{}"), stored(specfile.Model, "edited", "{}"), tool, same}
	after := []definition{stored(specfile.Metric, "a", "{}"), stored(specfile.Model, "edited", `{"x": 1}`), recompiled, same}

	assert.Equal(t, "create metric a\nchange model edited\nchange tool recompiled\ndelete model a\n", describeChanges(before, after))
	assert.Empty(t, describeChanges(after, after))
}

func TestExportLeavesOutWhatCouldNotBeApplied(t *testing.T) {
	broken := stored(specfile.Model, "gone", `{"name": "gone"}`)
	broken.Problem = "its table was dropped"

	text, warnings, err := write([]definition{broken, stored(specfile.Model, "orders", `{"name": "orders"}`)})
	require.NoError(t, err)
	assert.Equal(t, []string{"model gone is left out: its table was dropped"}, warnings)
	assert.Equal(t, "tools: []\nnotes: []\nmodels:\n- name: orders\nmetrics: []\n", string(text))
}
