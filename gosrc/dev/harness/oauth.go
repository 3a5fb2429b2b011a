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
	// StaffPassword is in the passfile of serve.
	StaffPassword = "from-the-file"
)

// Company is a cluster with an identity provider of its own, on loopback.
type Company struct {
	*Cluster
	Provider *issuer.Issuer
	Key      issuer.Key
	// OsUser runs the server.
	OsUser string
}

// StartProvider returns an identity provider on loopback, and the key that it has published.
func StartProvider(t testing.TB) (*issuer.Issuer, issuer.Key) {
	provider, key := new(issuer.Issuer), issuer.NewKey()
	provider.Publish(key)
	server := httptest.NewUnstartedServer(provider)
	provider.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return provider, key
}

// BootCompany has the provider and the extension, and none of the sign-in page's steps.
func BootCompany(t testing.TB, options sandbox.Options) *Company {
	t.Helper()
	return companyOn(StartWith(t, options))
}

func companyOn(cluster *Cluster) *Company {
	c := &Company{Cluster: cluster}
	c.Provider, c.Key = StartProvider(c.T)
	owner, err := c.Command("/usr/bin/id", "-un").Output()
	require.NoError(c.T, err)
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

// StartManagedCompany is StartCompany through serve, in any pass.
func StartManagedCompany(t testing.TB, settings ...string) *Company {
	t.Helper()
	c := companyOn(startBeside(t, sandbox.Options{Settings: EndpointSettings(settings)}))
	c.TurnOnOAuth()
	return c
}

func (c *Company) TurnOnOAuth() {
	c.T.Helper()
	settings := []string{"oauth_issuer", c.Provider.URL, "oauth_resource_url", c.URL(), "oauth_role_claim", "preferred_username"}
	if c.Beside != nil {
		c.Admin("SET ROLE keeper; CREATE ROLE staff LOGIN PASSWORD '" + StaffPassword + "' IN ROLE aidb_oauth, aidb_users")
		c.Set(append(settings, "oauth_passfile", c.WritePassfile("*:*:*:staff:"+StaffPassword))...)
		return
	}
	c.Admin("CREATE ROLE staff LOGIN IN ROLE aidb_oauth, aidb_users")
	c.MapRoles("staff")
	require.NoError(c.T, c.SetHBA(c.TokenLines()+sandbox.DefaultHBA))
	c.Set(settings...)
}

// WritePassfile replaces the file of serve, and returns its path.
func (c *Company) WritePassfile(lines ...string) string {
	return filepath.Join(c.Dir, c.Save("passfile", strings.Join(lines, "\n")+"\n"))
}

// ServeAlso starts one more program with the company's OAuth flags, and returns its URL.
func (c *Company) ServeAlso(dsn string, flags ...string) string {
	c.T.Helper()
	return c.Serve(dsn, append(flags, "--addr=127.0.0.1:0", "--oauth-issuer", c.Provider.URL, "--oauth-resource-url", c.URL(),
		"--oauth-role-claim=preferred_username", "--oauth-passfile", filepath.Join(c.Dir, "passfile"))...).URL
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
