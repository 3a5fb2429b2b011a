//go:build node

package agents

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestTypeScriptClientConfirmsAndDeclines(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	shop := startConfirming(t)
	targets := [][]string{{shop.URL()}}
	for _, mode := range shop.confirmingModes() {
		targets = append(targets, append([]string{harness.ProgramPath()}, mode...))
	}
	for _, version := range harness.BothEras {
		for _, target := range targets {
			shop.Admin("UPDATE shop.orders SET total = 0")
			client := harness.Node(t, "confirm.mjs", append([]string{version, harness.RaiseAll}, target...)...)
			client.Env, client.Stderr = slices.Concat(os.Environ(), shop.LoginEnv("clerk"), []string{"TOKEN=" + shop.clerk.Token()}), t.Output()
			output, err := client.Output()
			require.NoError(t, err)
			lines := slices.Collect(strings.Lines(string(output)))
			require.Len(t, lines, 3)
			for i, want := range []string{"the user declined", "without a yes", `{"rows_affected":100}`} {
				printed := harness.Decode[[2]string](t, lines[i])
				assert.Equal(t, harness.RaiseAllText, printed[0])
				assert.Contains(t, printed[1], want)
			}
			assert.Equal(t, "1", shop.raises(), "%s to %s", version, target)
		}
	}
}
