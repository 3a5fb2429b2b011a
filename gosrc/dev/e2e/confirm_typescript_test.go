//go:build node

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTypeScriptClientConfirmsAndDeclines(t *testing.T) {
	t.Parallel()
	shop := startConfirming(t)
	targets := [][]string{{shop.URL()}}
	for _, mode := range shop.confirmingModes() {
		targets = append(targets, append([]string{programPath()}, mode...))
	}
	for _, version := range bothEras {
		for _, target := range targets {
			shop.admin("UPDATE shop.orders SET total = 0")
			client := node(t, "confirm.mjs", append([]string{version, raiseAll}, target...)...)
			client.Env, client.Stderr = slices.Concat(os.Environ(), shop.loginEnv("clerk"), []string{"TOKEN=" + shop.clerk.token()}), t.Output()
			output, err := client.Output()
			require.NoError(t, err)
			lines := slices.Collect(strings.Lines(string(output)))
			require.Len(t, lines, 3)
			for i, want := range []string{"the user declined", "without a yes", `{"rows_affected":100}`} {
				printed := decode[[2]string](t, lines[i])
				assert.Equal(t, raiseAllText, printed[0])
				assert.Contains(t, printed[1], want)
			}
			assert.Equal(t, "1", shop.raises(), "%s to %s", version, target)
		}
	}
}
