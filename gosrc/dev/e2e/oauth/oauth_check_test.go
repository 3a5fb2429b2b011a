package oauth

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// signInSteps are the lines of the sign-in page's examples, each of which a new user could leave out.
// The role is made by hand, so that each part of create_agent can be missing too.
func signInSteps(t *testing.T) []string {
	steps := []string{"CREATE ROLE staff LOGIN;", "GRANT aidb_oauth TO staff;", "GRANT aidb_users TO staff;"}
	for _, fragment := range []string{"peer map=", "mcp_endpoint  postgres", "oauth_issuer ="} {
		for line := range strings.Lines(strings.TrimSpace(harness.DocExample(t, harness.SignInPage, fragment))) {
			steps = append(steps, strings.TrimSpace(line))
		}
	}
	return steps
}

// follow takes the steps afresh, on Debian's pg_hba.conf as the README leaves it.
func follow(c *harness.Company, steps []string) {
	c.Admin("DROP ROLE IF EXISTS staff")
	own := strings.NewReplacer("https://id.example.com", c.Provider.URL, "https://db.example.com/mcp", c.URL(), " postgres ", " "+c.OsUser+" ")
	settings := []string{"oauth_issuer", "", "oauth_resource_url", "", "oauth_scopes", "", "oauth_role_claim", "", "oauth_roles", ""}
	var hba, ident string
	for _, step := range steps {
		switch step = own.Replace(step); {
		case strings.HasSuffix(step, ";"):
			_, _ = c.Exec("postgres", step) // A grant fails if the role was left out.
		case strings.HasPrefix(step, harness.Setting):
			settings = append(settings, regexp.MustCompile(`(oauth_\w+) = '(.*)'`).FindStringSubmatch(step)[1:]...)
		case strings.HasPrefix(step, "mcp_endpoint"):
			ident += step + "\n"
		default:
			hba += step + "\n"
		}
	}
	c.WriteIdent(ident)
	assert.NoError(c.T, c.SetHBA("local all postgres trust\n"+hba+harness.HBALineToAdd+"\nlocal all all peer\nhost all all 127.0.0.1/32 scram-sha-256"))
	c.Set(settings...)
}

func TestOAuthCheckNamesEachStepThatWasLeftOut(t *testing.T) {
	t.Parallel()
	db := harness.BootCompany(t, sandbox.Options{})
	sign := func(name string, value any) string {
		return db.Key.Sign(db.Claims("ann", args{"preferred_username": nil, "scope": "mcp", "groups": []string{"all", "support"}, name: value}))
	}
	good := sign("scope", "mcp")
	expect := func(want string, arguments ...string) {
		t.Helper()
		command := harness.Program(t, nil, append([]string{"check"}, arguments...)...)
		command.Stdin = strings.NewReader("Bearer " + good + "\r\n")
		code, output := harness.Finish(t, command)
		assert.Regexp(t, "(?s)"+want, output)
		assert.Equal(t, strings.HasPrefix(want, "ok"), code == 0, output)
		assert.NotContains(t, output, "eyJ")
	}

	steps := signInSteps(t)
	wants := []string{
		`FAIL +login.*Fix:.*CREATE ROLE "staff"`, `FAIL +login.*Fix:.*GRANT aidb_oauth TO "staff"`, `FAIL +grants.*Fix:.*GRANT aidb_users TO "staff"`,
		"FAIL +login.*Fix:.*peer map=mcp_endpoint", `FAIL +TCP.*Fix:.*host all \+aidb_oauth all reject`, "FAIL +login.*Fix:.*pg_ident.conf",
		"FAIL +metadata.*Fix:.*oauth_issuer", "FAIL +metadata.*Fix:.*oauth_resource_url", "ok +token.*no scope is required",
		"FAIL +metadata.*Fix:.*oauth_role_claim", `FAIL +login.*"support".*Fix:.*oauth_roles`,
	}
	assert.Len(t, steps, len(wants))
	for i, want := range wants {
		follow(db, append(steps[:i:i], steps[i+1:]...))
		expect(want, db.URL(), "--token", good)
	}

	follow(db, steps)
	expect("ok +metadata.*ok +provider.*only to port 443.*ok +token.*ok +login +role staff.*ok +TCP.*ok +tools", db.URL(), "--token", "-")
	expect("FAIL +token.*Fix:.*aud claim", db.URL(), "--token", sign("aud", "account"))
	expect("FAIL +token.*Fix: Add the scope", db.URL(), "--token", sign("scope", "openid"))
	expect("FAIL +token.*expired.*Fix: Get a new", db.URL(), "--token", sign("exp", 1))
	expect("FAIL +token.*Fix:.*JWT access tokens", db.URL(), "--token", "opaque")
	expect("FAIL +login.*Fix: Have the provider put that claim", db.URL(), "--token", sign("groups", nil))
	expect("FAIL +token.*Fix: Pass an access token", db.URL())
	expect("the token is empty", db.URL(), "--token", "")
	expect("FAIL +MCP.*End the URL with /mcp", db.Base(), "--token", good)

	for _, user := range []string{"staff", "+team"} {
		db.Admin("DROP ROLE IF EXISTS team; CREATE ROLE team ROLE staff")
		db.ApplyHBA("host all " + user + " 127.0.0.1/32 scram-sha-256\n" + db.TokenLines() + sandbox.DefaultHBA)
		expect("FAIL +TCP", db.URL(), "--token", good)
	}
	db.ApplyHBA("host all others 127.0.0.1/32 scram-sha-256\nhost all +others 127.0.0.1/32 scram-sha-256\n" + db.TokenLines() + sandbox.DefaultHBA)
	expect("ok +provider[^\n]*declares no PKCE.*ok +TCP", db.URL(), "--token", good)

	for tools, want := range map[string]string{"query": "ok +login +role staff.*ok +TCP", "schema": "ok +login +accepted.*ok +tools"} {
		db.Admin(fmt.Sprintf("ALTER ROLE staff SET %stools = '%s'", harness.Setting, tools))
		db.Set()
		expect(want, db.URL(), "--token", good)
	}
	db.Set("oauth_issuer", db.Provider.URL+"/")
	expect("FAIL +provider.*gives the issuer as", db.URL(), "--token", good)
	db.Set("oauth_resource_url", "https://db.example.test/mcp")
	expect("FAIL +metadata.*Fix: Use that URL", db.URL(), "--token", good)
}
