//go:build node

package oauth

import (
	"bufio"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

func TestTypeScriptClientSignsIn(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.StartCompany(t)
	db.Admin(harness.DocExample(t, harness.SignInPage, "CREATE POLICY own") + "INSERT INTO tickets VALUES ('ann'), ('bob'), ('cy')")

	provider := harness.Node(t, "provider.mjs", db.URL())
	provider.Stderr = t.Output()
	output, err := provider.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, provider.Start())
	t.Cleanup(func() { _ = provider.Wait() }) // The test's context has killed it.
	lines := bufio.NewScanner(output)
	next := func() string {
		require.True(t, lines.Scan(), "the provider has ended")
		return lines.Text()
	}
	db.Set("oauth_issuer", next(), "oauth_scopes", "mcp", "oauth_role_claim", "groups", "oauth_roles", "support=staff")
	_, checked := harness.Finish(t, harness.Program(t, nil, "check", db.URL()))
	assert.Contains(t, checked, "it publishes keys, and clients can register themselves\n")

	for _, reuse := range []string{"off", "on"} {
		db.Set("reuse_connections", reuse)
		for _, version := range harness.BothEras {
			code, printed := harness.Finish(t, harness.Node(t, "sign_in.mjs", version, db.URL(), "ann", "bob"))
			require.Zero(t, code, printed)
			assert.Equal(t, fmt.Sprintf("%[1]s [[\"staff\",\"ann\"]]\n%[1]s [[\"staff\",\"bob\"]]\n", version), printed)
			assert.ElementsMatch(t, slices.Repeat([]string{"registered", "authorization_code", "refresh_token"}, 2),
				[]string{next(), next(), next(), next(), next(), next()})
		}
	}
}
