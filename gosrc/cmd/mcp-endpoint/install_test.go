package main

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/version"
)

func TestUpdatesChainFromTheInstalledRelease(t *testing.T) {
	folders := fstest.MapFS{}
	for _, name := range []string{"02_lock.sql", "0.1.0/50_frozen.sql", "0.2.0/05_before.sql", "0.2.0/06_only.library.sql", "0.2.0/95_after.sql"} {
		folders[name] = &fstest.MapFile{}
	}
	install := []scriptFile{{name: "00_schema.sql"}, {name: "20_types.sql"}}
	for from, want := range map[string][]string{
		"0.1.0":        {"50_frozen.sql", "02_lock.sql", "05_before.sql", "20_types.sql", "95_after.sql"},
		"0.2.0":        {"02_lock.sql", "05_before.sql", "20_types.sql", "95_after.sql"},
		version.Number: {"02_lock.sql", "20_types.sql"},
	} {
		script, err := updateScript(folders, from, install)
		require.NoError(t, err)
		var names []string
		for _, file := range script {
			names = append(names, file.name)
		}
		assert.Equal(t, want, names, from)
	}
	_, err := updateScript(folders, "99.0.0", install)
	assert.ErrorContains(t, err, "does not know")
}
