package materialize

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/ingest"
)

func TestOnlyRegularFilesInTheDirectoryOpen(t *testing.T) {
	above := t.TempDir()
	dir := filepath.Join(above, "imports")
	outside := filepath.Join(above, "outside.csv")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "folder"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.csv"), nil, 0o644))
	require.NoError(t, os.WriteFile(outside, nil, 0o644))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "link.csv")))

	for _, name := range []string{"a.csv", "folder/../a.csv", filepath.Join(dir, "a.csv")} {
		file, err := openFile(dir, name)
		require.NoError(t, err, name)
		file.close()
	}
	for name, want := range map[string]string{
		"../outside.csv": "outside the import directory", outside: "outside the import directory",
		"link.csv": "cannot open", "missing.csv": "cannot open", "folder": "not a regular file",
	} {
		_, err := openFile(dir, name)
		require.ErrorContains(t, err, want, name)
		assert.NotContains(t, err.Error(), above)
	}
}

func TestAFileThatGrowsWhileItIsReadIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	require.NoError(t, os.WriteFile(path, []byte("a\n"), 0o644))
	file, err := openFile(filepath.Split(path))
	require.NoError(t, err)
	defer file.close()
	require.NoError(t, file.requireUnchanged())

	require.NoError(t, os.WriteFile(path, []byte("a\n1\n"), 0o644))
	assert.ErrorContains(t, file.requireUnchanged(), "the file changed")
}

func TestErrorsNameSettingsAsTheirReaderSetsThem(t *testing.T) {
	_, noDir := openFile("", "a.csv")
	_, badDir := openFile(filepath.Join(t.TempDir(), "missing"), "a.csv")
	for err, setting := range map[error]fault.Setting{
		noDir: "import_dir", badDir: "import_dir", ingest.TooLarge(1): "import_max_bytes",
		downloadError(t.Context(), requireAllowed(nil, nil)): "import_urls",
	} {
		fields := fault.Of(err)
		assert.Contains(t, fields.Render(fault.AsSetting), fault.AsSetting(setting))
		assert.Contains(t, fields.Render(fault.AsFlag), fault.AsFlag(setting))
	}
}
