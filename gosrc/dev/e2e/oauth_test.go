package e2e

import (
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/issuer"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const (
	signInPage = "docs/sign-in.md"
	whoAmI     = "SELECT current_user AS role, aidb.claims() ->> 'sub' AS sub"
)

// company is a cluster with an identity provider of its own, on loopback.
type company struct {
	*cluster
	provider *issuer.Issuer
	key      issuer.Key
	// osUser runs the server.
	osUser string
}

// bootCompany has the provider and the extension, and none of the sign-in page's steps.
func bootCompany(t testing.TB, options sandbox.Options) *company {
	t.Helper()
	c := &company{provider: new(issuer.Issuer), key: issuer.NewKey()}
	c.provider.Publish(c.key)
	server := httptest.NewUnstartedServer(c.provider)
	c.provider.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)

	c.cluster = startWith(t, options)
	owner, err := c.Command("/usr/bin/id", "-un").Output()
	require.NoError(t, err)
	c.osUser = strings.TrimSpace(string(owner))
	return c
}

// startCompany lets tokens log in as the role that they name, of which there is one: staff. Settings are as for start.
func startCompany(t testing.TB, settings ...string) *company {
	t.Helper()
	c := bootCompany(t, sandbox.Options{Settings: endpointSettings(settings)})
	c.turnOnOAuth()
	return c
}

func (c *company) turnOnOAuth() {
	c.t.Helper()
	c.admin(docExample(c.t, signInPage, "CREATE ROLE staff"))
	c.mapRoles("staff")
	require.NoError(c.t, c.SetHBA(c.tokenLines()+sandbox.DefaultHBA))
	c.set("oauth_issuer", c.provider.URL, "oauth_resource_url", c.URL())
}

func (c *company) tokenLines() string { return docExample(c.t, signInPage, "peer map=") }

// setHBA waits until the lines apply.
func (c *company) setHBA(lines string) {
	c.t.Helper()
	require.NoError(c.t, c.SetHBA(lines))
	c.set()
}

// mapRoles writes pg_ident.conf, for the next reload.
func (c *company) mapRoles(roles ...string) {
	var lines string
	for _, role := range roles {
		lines += "mcp_endpoint " + c.osUser + " " + role + "\n"
	}
	c.writeIdent(lines)
}

func (c *company) writeIdent(lines string) {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.DataDir, "pg_ident.conf"), []byte(lines), 0o600))
}

// claims are those of a good token for staff, after the changes.
func (c *company) claims(subject string, changes args) args {
	all := args{"iss": c.provider.URL, "aud": c.URL(), "exp": time.Now().Add(2 * time.Hour).Unix(), "sub": subject, "preferred_username": "staff"}
	maps.Copy(all, changes)
	return all
}

// person returns a client that has signed in.
func (c *company) person(subject string, changes args) *agent {
	return c.bearer(c.key.Sign(c.claims(subject, changes)))
}

// claiming returns a client whose token names the role.
func (c *company) claiming(role string) *agent {
	return c.person("ann", args{"preferred_username": role})
}

func (c *cluster) bearer(token string) *agent {
	return c.as("", "").with("Authorization", "Bearer "+token)
}
