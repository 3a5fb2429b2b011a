package sandbox

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASyncedSpareKeepsNothingOfItsLastUse(t *testing.T) {
	template, spare := t.TempDir(), t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(template, "base"), 0o700))
	for _, name := range []string{"base/changed", "base/deleted", "base/same"} {
		require.NoError(t, os.WriteFile(filepath.Join(template, name), []byte("old"), 0o600))
		require.NoError(t, os.Chtimes(filepath.Join(template, name), time.Time{}, time.Now().Add(-time.Second)))
	}
	require.NoError(t, account{}.syncDir(template, spare))
	require.NoError(t, os.WriteFile(filepath.Join(spare, "base/changed"), []byte("new"), 0o600))
	require.NoError(t, os.Remove(filepath.Join(spare, "base/deleted")))
	require.NoError(t, os.MkdirAll(filepath.Join(spare, "base/added/inner"), 0o700))

	require.NoError(t, account{}.syncDir(template, spare))
	assert.NoError(t, fstest.TestFS(os.DirFS(spare), "base/changed", "base/deleted", "base/same"))
	assert.NoDirExists(t, filepath.Join(spare, "base/added"))
	content, err := os.ReadFile(filepath.Join(spare, "base/changed"))
	require.NoError(t, err)
	assert.Equal(t, "old", string(content))
}
