package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/issuer"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const metadataPath = "/.well-known/oauth-protected-resource"

func (c *cluster) fetch(method, path string, headers ...string) reply {
	c.t.Helper()
	answer, err := send(c.t.Context(), http.DefaultClient, method, c.base()+path, "", headers...)
	require.NoError(c.t, err)
	return answer
}

func (a *agent) pingStatus() int { return a.post(message("ping", nil)).status }

func TestOAuthTellsAClientWhereToSignIn(t *testing.T) {
	t.Parallel()
	db := startCompany(t, "oauth_scopes", "mcp, more", "database", "postgres, template1")
	metadata := func(resource string) string {
		return fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q],"scopes_supported":["mcp","more"],"bearer_methods_supported":["header"]}`,
			resource, db.provider.URL)
	}
	for path, route := range map[string]string{"": "", "/mcp": "", "/mcp/": "", "/mcp/template1": "/template1"} {
		assert.JSONEq(t, metadata(db.URL()+route), db.fetch("GET", metadataPath+path).body, path)
	}
	for request, status := range map[[2]string]int{
		{"GET", metadataPath + "/mcp/other"}: 404, {"GET", metadataPath + "x"}: 404, {"POST", metadataPath}: 405,
		{"OPTIONS", metadataPath}: 204, {"OPTIONS", "/mcp"}: 204, {"GET", "/health"}: 200, {"GET", "/ready"}: 200,
	} {
		assert.Equal(t, status, db.fetch(request[0], request[1], "Origin", "http://localhost").status, request)
	}
	for _, method := range []string{"initialize", "server/discover", "tools/list", "notifications/initialized"} {
		answer := db.as("", "").at(db.URL()+"/template1").with("Origin", "http://localhost").post(message(method, nil))
		assert.Equal(t, http.StatusUnauthorized, answer.status, method)
		assert.Equal(t, `Bearer resource_metadata="`+db.base()+metadataPath+`/mcp/template1", scope="mcp more"`, answer.header.Get("WWW-Authenticate"))
		assert.Contains(t, answer.header.Values("Access-Control-Expose-Headers"), "WWW-Authenticate")
	}

	const public = "https://db.example.test/pg/mcp"
	db.set("oauth_resource_url", public)
	assert.JSONEq(t, metadata(public+"/template1"), db.fetch("GET", metadataPath+"/pg/mcp/template1", "Host", "db.example.test").body)
	assert.Contains(t, db.fetch("POST", "/mcp").header.Get("WWW-Authenticate"), `"https://db.example.test`+metadataPath+`/pg/mcp"`)
}

func TestOAuthDeniesBadTokensAndLogsNone(t *testing.T) {
	t.Parallel()
	db := bootCompany(t, sandbox.Options{Settings: map[string]string{
		"log_connections": "on", "log_statement": "all", setting + "log_calls": "all", setting + "oauth_scopes": "mcp",
	}})
	db.turnOnOAuth()
	sign := func(name string, value any) string {
		return db.key.Sign(db.claims("ann", args{"scope": "mcp", name: value}))
	}
	good := sign("scope", "mcp")
	hmac := db.key
	hmac.Key, hmac.Algorithm = []byte(strings.Repeat("k", 32)), "HS256"
	const noAlgorithm = "eyJhbGciOiJub25lIn0"

	tokens := map[string]string{
		sign("exp", time.Now().Add(-2*time.Minute).Unix()):           "401 invalid_token",
		sign("nbf", time.Now().Add(time.Hour).Unix()):                "401 invalid_token",
		sign("aud", "https://other.test/mcp"):                        "401 invalid_token",
		sign("iss", "https://other.test"):                            "401 invalid_token",
		noAlgorithm + "." + strings.Split(good, ".")[1] + ".":        "401 invalid_token",
		hmac.Sign(db.claims("ann", args{"scope": "mcp"})):            "401 invalid_token",
		issuer.NewKey().Sign(db.claims("ann", args{"scope": "mcp"})): "401 invalid_token",
		sign("scope", "other"):                                       "403 insufficient_scope",
	}
	for token, want := range tokens {
		answer := db.bearer(token).post(callMessage("execute_sql", args{"sql": "SELECT 'got in'"}))
		status, code, _ := strings.Cut(want, " ")
		assert.Equal(t, status, fmt.Sprint(answer.status), answer.body)
		assert.Regexp(t, `^Bearer resource_metadata="http.*", error="`+code+`", scope="mcp"$`, answer.header.Get("WWW-Authenticate"))
	}
	assert.Equal(t, http.StatusUnauthorized, db.as("", "").at(db.URL()+"?access_token="+good).pingStatus())
	assert.NotContains(t, db.Log(), "user=staff")

	unmapped := sign("preferred_username", nil)
	assert.Equal(t, http.StatusOK, db.bearer(unmapped).pingStatus(), "signing in again would not help")
	assert.Contains(t, db.bearer(unmapped).sqlFails("SELECT 1"), `no text in its claim "preferred_username"`)
	assert.Equal(t, `[{"role":"staff","sub":"ann"}]`, db.bearer(good).sql(whoAmI))
	eventually(t, "both calls are logged", func() bool { return strings.Count(db.Log(), `"subject":"ann"`) == 2 })
	assert.NotContains(t, db.Log(), "eyJ", "that starts the header and the claims of every token")
	assert.NotContains(t, db.Log(), strings.Split(good, ".")[2])
}

func TestOAuthFollowsTheProvidersKeys(t *testing.T) {
	t.Parallel()
	db := startCompany(t)
	old, next := db.person("ann", nil), issuer.NewKey()
	old.sql("SELECT 1")
	db.provider.Publish(db.key, next)
	db.key = next
	db.person("ann", nil).sql("SELECT 1")
	old.sql("SELECT 1")

	before := db.provider.Requests.Load()
	inParallel(4, func(int) {
		for range 50 {
			answer, err := db.bearer(issuer.NewKey().Sign(db.claims("ann", nil))).send(t.Context(), message("ping", nil))
			assert.NoError(t, err)
			assert.Equal(t, http.StatusUnauthorized, answer.status)
		}
	})
	assert.LessOrEqual(t, db.provider.Requests.Load()-before, int64(6), "a fetch is two requests, and the setup's reloads may still cause some")

	db.provider.Publish(next)
	db.set()
	eventually(t, "the withdrawn key stops working", func() bool { return old.pingStatus() == http.StatusUnauthorized })
	db.person("ann", nil).sql("SELECT 1")
}

func TestOAuthServesPasswordsWhileTheProviderIsDown(t *testing.T) {
	t.Parallel()
	db := startCompany(t)
	reader, ann := db.agent("reader"), db.person("ann", nil)
	db.provider.Down.Store(true)
	require.NoError(t, db.Stop("fast"))
	require.NoError(t, db.Start())
	require.NoError(t, db.WaitServing())

	assert.Equal(t, `[{"role":"reader","sub":null}]`, reader.sql(whoAmI))
	assert.Equal(t, `[{"role":"reader","sub":null}]`, db.bearer(reader.token()).sql(whoAmI))
	assert.Contains(t, db.as("reader", "guess").sqlFails("SELECT 1"), "password authentication failed")
	answer := ann.post(message("ping", nil))
	assert.Equal(t, []any{http.StatusServiceUnavailable, "60"}, []any{answer.status, answer.header.Get("Retry-After")})
	eventually(t, "the log says why", func() bool { return strings.Contains(db.Log(), "openid-configuration answered 502") })

	db.provider.Down.Store(false)
	db.set()
	eventually(t, "tokens work again", func() bool { return ann.pingStatus() == http.StatusOK })
}

func TestOAuthOffLeavesTheWireAsItWas(t *testing.T) {
	t.Parallel()
	db := bootCompany(t, sandbox.Options{})
	reader := db.agent("reader")
	look := func() (seen []reply) {
		call := callMessage("execute_sql", args{"sql": "SELECT 1 AS x"})
		seen = append(seen, db.fetch("GET", metadataPath), db.fetch("OPTIONS", metadataPath+"/mcp", "Origin", "http://localhost"),
			db.as("", "").post(call), db.person("ann", nil).post(call), reader.with("Origin", "http://localhost").post(call))
		for _, answer := range seen {
			answer.header.Del("Date")
			assert.Empty(t, answer.header.Get("WWW-Authenticate"))
		}
		return seen
	}
	before := look()
	for i, want := range []string{"not found", "not found", "credentials are missing", "credentials are missing", `\"x\":1`} {
		assert.Contains(t, before[i].body, want)
	}
	assert.Zero(t, db.provider.Requests.Load())

	db.turnOnOAuth()
	db.person("ann", nil).sql("SELECT 1")
	db.set("oauth_roles", "no pair")
	assert.Equal(t, before, look())
	eventually(t, "a warning", func() bool { return strings.Contains(db.Log(), `at "no pair" (OAuth stays off)`) })
	db.set("oauth_roles", "", "oauth_issuer", "")
	assert.Equal(t, before, look())
}
