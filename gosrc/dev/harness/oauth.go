package harness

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
	SignInPage = "docs/sign-in.md"
	WhoAmI     = "SELECT current_user AS role, aidb.claims() ->> 'sub' AS sub"
)

// Company is a cluster with an identity provider of its own, on loopback.
type Company struct {
	*Cluster
	Provider *issuer.Issuer
	Key      issuer.Key
	// OsUser runs the server.
	OsUser string
}

// BootCompany has the provider and the extension, and none of the sign-in page's steps.
func BootCompany(t testing.TB, options sandbox.Options) *Company {
	t.Helper()
	c := &Company{Provider: new(issuer.Issuer), Key: issuer.NewKey()}
	c.Provider.Publish(c.Key)
	server := httptest.NewUnstartedServer(c.Provider)
	c.Provider.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)

	c.Cluster = StartWith(t, options)
	owner, err := c.Command("/usr/bin/id", "-un").Output()
	require.NoError(t, err)
	c.OsUser = strings.TrimSpace(string(owner))
	return c
}

// StartCompany lets tokens log in as the role that they name, of which there is one: staff. Settings are as for start.
func StartCompany(t testing.TB, settings ...string) *Company {
	t.Helper()
	c := BootCompany(t, sandbox.Options{Settings: EndpointSettings(settings)})
	c.TurnOnOAuth()
	return c
}

func (c *Company) TurnOnOAuth() {
	c.T.Helper()
	c.Admin(DocExample(c.T, SignInPage, "CREATE ROLE staff"))
	c.MapRoles("staff")
	require.NoError(c.T, c.SetHBA(c.TokenLines()+sandbox.DefaultHBA))
	c.Set("oauth_issuer", c.Provider.URL, "oauth_resource_url", c.URL(), "oauth_role_claim", "preferred_username")
}

func (c *Company) TokenLines() string { return DocExample(c.T, SignInPage, "peer map=") }

// ApplyHBA waits until the lines apply.
func (c *Company) ApplyHBA(lines string) {
	c.T.Helper()
	require.NoError(c.T, c.SetHBA(lines))
	c.Set()
}

// MapRoles writes pg_ident.conf, for the next reload.
func (c *Company) MapRoles(roles ...string) {
	var lines string
	for _, role := range roles {
		lines += "mcp_endpoint " + c.OsUser + " " + role + "\n"
	}
	c.WriteIdent(lines)
}

func (c *Company) WriteIdent(lines string) {
	require.NoError(c.T, os.WriteFile(filepath.Join(c.DataDir, "pg_ident.conf"), []byte(lines), 0o600))
}

// Claims are those of a good token for staff, after the changes.
func (c *Company) Claims(subject string, changes Args) Args {
	all := Args{"iss": c.Provider.URL, "aud": c.URL(), "exp": time.Now().Add(2 * time.Hour).Unix(), "sub": subject, "preferred_username": "staff"}
	maps.Copy(all, changes)
	return all
}

// Person returns a client that has signed in.
func (c *Company) Person(subject string, changes Args) *Agent {
	return c.Bearer(c.Key.Sign(c.Claims(subject, changes)))
}

// Claiming returns a client whose token names the role.
func (c *Company) Claiming(role string) *Agent {
	return c.Person("ann", Args{"preferred_username": role})
}

func (c *Cluster) Bearer(token string) *Agent {
	return c.As("", "").With("Authorization", "Bearer "+token)
}
