package downloads

import (
	"context"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/settings"
)

var limits = settings.Calls{Policy: settings.Policy{ExportMaxBytes: 100}, ExportSpace: 100}

func start(t *testing.T, place Place, role string, size int) (*File, error) {
	file, err := place.Create(t.Context(), role, limits)
	require.NoError(t, err)
	t.Cleanup(file.Discard)
	_, err = file.Write(make([]byte, size))
	return file, err
}

func TestALinkExpiresButADownloadUnderWayGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		place := Place{Store: new(Store), BaseURL: "https://host"}
		file, err := start(t, place, "ann", 50)
		require.NoError(t, err)
		receipt, err := file.Publish("csv")
		require.NoError(t, err)
		assert.Equal(t, 15*time.Minute, time.Until(receipt.Expires))
		path := strings.TrimPrefix(receipt.URL, place.BaseURL)

		time.Sleep(Lifetime - time.Second)
		slow := place.Store.Open(path, netip.Addr{})
		require.NotNil(t, slow)
		time.Sleep(2 * time.Second)
		assert.Nil(t, place.Store.Open(path, netip.Addr{}))
		content, err := io.ReadAll(slow.Content())
		require.NoError(t, err)
		assert.Len(t, content, 50)

		slow.Readers.Done()
		synctest.Wait()
		assert.Zero(t, place.Store.total)
		assert.Empty(t, place.Store.byRole)
	})
}

func TestOneRoleHoldsHalfOfTheSpace(t *testing.T) {
	place := Place{Store: new(Store), BaseURL: "https://host"}
	first, err := start(t, place, "ann", 50)
	require.NoError(t, err)
	_, err = start(t, place, "ann", 1)
	assert.ErrorIs(t, err, ErrBusy)
	_, err = start(t, place, "bob", 50)
	require.NoError(t, err)
	_, err = start(t, place, "cyd", 1)
	assert.ErrorIs(t, err, ErrBusy)
	first.Discard()
	_, err = start(t, place, "cyd", 50)
	assert.NoError(t, err)
}

func TestAFullDiskIsNamedAndLeavesNothing(t *testing.T) {
	place := Place{Store: new(Store), Dir: t.TempDir()}
	file, err := start(t, place, "ann", 10)
	require.NoError(t, err)
	require.NoError(t, file.disk.Close())
	full := filepath.Join(place.Dir, "full") // A link, since Discard removes the file by its name.
	require.NoError(t, os.Symlink("/dev/full", full))
	file.disk, err = os.OpenFile(full, os.O_WRONLY, 0)
	require.NoError(t, err)

	_, err = file.Write([]byte("x"))
	assert.ErrorContains(t, err, "the file cannot be saved in "+place.Dir+": no space left on device")
	file.Discard()
	left, err := os.ReadDir(place.Dir)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Zero(t, place.Store.total)
}

func TestWritingEndsWithTheCall(t *testing.T) {
	call, cancel := context.WithCancel(t.Context())
	file, err := Place{Store: new(Store), Dir: t.TempDir()}.Create(call, "ann", limits)
	require.NoError(t, err)
	defer file.Discard()
	cancel()
	_, err = file.Write([]byte("x"))
	assert.ErrorIs(t, err, context.Canceled)
}
