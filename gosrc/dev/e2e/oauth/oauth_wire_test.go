package oauth

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/issuer"
	"mcp_endpoint/gosrc/dev/sandbox"
)

const metadataPath = "/.well-known/oauth-protected-resource"

func fetch(c *harness.Cluster, method, path string, headers ...string) harness.Reply {
	c.T.Helper()
	answer, err := harness.Send(c.T.Context(), http.DefaultClient, method, c.Base()+path, "", headers...)
	require.NoError(c.T, err)
	return answer
}

func pingStatus(a *harness.Agent) int { return a.Post(harness.Message("ping", nil)).Status }

func TestOAuthTellsAClientWhereToSignIn(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.StartCompany(t, "oauth_scopes", "mcp, more", "database", "postgres, template1")
	metadata := func(resource string) string {
		return fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q],"scopes_supported":["mcp","more"],"bearer_methods_supported":["header"]}`,
			resource, db.Provider.URL)
	}
	for path, route := range map[string]string{"": "", "/mcp": "", "/mcp/": "", "/mcp/template1": "/template1"} {
		assert.JSONEq(t, metadata(db.URL()+route), fetch(db.Cluster, "GET", metadataPath+path).Body, path)
	}
	for request, status := range map[[2]string]int{
		{"GET", metadataPath + "/mcp/other"}: 404, {"GET", metadataPath + "x"}: 404, {"POST", metadataPath}: 405,
		{"OPTIONS", metadataPath}: 204, {"OPTIONS", "/mcp"}: 204, {"GET", "/health"}: 200, {"GET", "/ready"}: 200,
	} {
		assert.Equal(t, status, fetch(db.Cluster, request[0], request[1], "Origin", "http://localhost").Status, request)
	}
	for _, method := range []string{"initialize", "server/discover", "tools/list", "notifications/initialized"} {
		answer := db.As("", "").At(db.URL()+"/template1").With("Origin", "http://localhost").Post(harness.Message(method, nil))
		assert.Equal(t, http.StatusUnauthorized, answer.Status, method)
		assert.Equal(t, `Bearer resource_metadata="`+db.Base()+metadataPath+`/mcp/template1", scope="mcp more"`, answer.Header.Get("WWW-Authenticate"))
		assert.Contains(t, answer.Header.Values("Access-Control-Expose-Headers"), "WWW-Authenticate")
	}

	const public = "https://db.example.test/pg/mcp"
	db.Set("oauth_resource_url", public)
	assert.JSONEq(t, metadata(public+"/template1"), fetch(db.Cluster, "GET", metadataPath+"/pg/mcp/template1", "Host", "db.example.test").Body)
	assert.Contains(t, fetch(db.Cluster, "POST", "/mcp").Header.Get("WWW-Authenticate"), `"https://db.example.test`+metadataPath+`/pg/mcp"`)
}

func TestOAuthDeniesBadTokensAndLogsNone(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.BootCompany(t, sandbox.Options{Settings: map[string]string{
		"log_connections": "on", "log_statement": "all", harness.Setting + "log_calls": "all", harness.Setting + "oauth_scopes": "mcp",
	}})
	db.TurnOnOAuth()
	sign := func(name string, value any) string {
		return db.Key.Sign(db.Claims("ann", args{"scope": "mcp", name: value}))
	}
	good := sign("scope", "mcp")
	hmac := db.Key
	hmac.Key, hmac.Algorithm = []byte(strings.Repeat("k", 32)), "HS256"
	const noAlgorithm = "eyJhbGciOiJub25lIn0"

	tokens := map[string]string{
		sign("exp", time.Now().Add(-2*time.Minute).Unix()):           "401 invalid_token",
		sign("nbf", time.Now().Add(time.Hour).Unix()):                "401 invalid_token",
		sign("aud", "https://other.test/mcp"):                        "401 invalid_token",
		sign("iss", "https://other.test"):                            "401 invalid_token",
		noAlgorithm + "." + strings.Split(good, ".")[1] + ".":        "401 invalid_token",
		hmac.Sign(db.Claims("ann", args{"scope": "mcp"})):            "401 invalid_token",
		issuer.NewKey().Sign(db.Claims("ann", args{"scope": "mcp"})): "401 invalid_token",
		sign("scope", "other"):                                       "403 insufficient_scope",
	}
	for token, want := range tokens {
		answer := db.Bearer(token).Post(harness.CallMessage("execute_sql", args{"sql": "SELECT 'got in'"}))
		status, code, _ := strings.Cut(want, " ")
		assert.Equal(t, status, fmt.Sprint(answer.Status), answer.Body)
		assert.Regexp(t, `^Bearer resource_metadata="http.*", error="`+code+`", scope="mcp"$`, answer.Header.Get("WWW-Authenticate"))
	}
	assert.Equal(t, http.StatusUnauthorized, pingStatus(db.As("", "").At(db.URL()+"?access_token="+good)))
	assert.NotContains(t, db.Log(), "user=staff")

	unmapped := sign("preferred_username", nil)
	assert.Equal(t, http.StatusOK, pingStatus(db.Bearer(unmapped)), "signing in again would not help")
	assert.Contains(t, db.Bearer(unmapped).SQLFails("SELECT 1"), `no text in its claim "preferred_username"`)
	assert.Equal(t, `[{"role":"staff","sub":"ann"}]`, db.Bearer(good).SQL(harness.WhoAmI))
	harness.Eventually(t, "both calls are logged", func() bool { return strings.Count(db.Log(), `"subject":"ann"`) == 2 })
	assert.NotContains(t, db.Log(), "eyJ", "that starts the header and the claims of every token")
	assert.NotContains(t, db.Log(), strings.Split(good, ".")[2])
}

func TestOAuthFollowsTheProvidersKeys(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.StartCompany(t)
	old, next := db.Person("ann", nil), issuer.NewKey()
	old.SQL("SELECT 1")
	db.Provider.Publish(db.Key, next)
	db.Key = next
	db.Person("ann", nil).SQL("SELECT 1")
	old.SQL("SELECT 1")

	before := db.Provider.Requests.Load()
	harness.InParallel(4, func(int) {
		for range 50 {
			answer, err := db.Bearer(issuer.NewKey().Sign(db.Claims("ann", nil))).Send(t.Context(), harness.Message("ping", nil))
			assert.NoError(t, err)
			assert.Equal(t, http.StatusUnauthorized, answer.Status)
		}
	})
	assert.LessOrEqual(t, db.Provider.Requests.Load()-before, int64(6), "a fetch is two requests, and the setup's reloads may still cause some")

	db.Provider.Publish(next)
	db.Set()
	harness.Eventually(t, "the withdrawn key stops working", func() bool { return pingStatus(old) == http.StatusUnauthorized })
	db.Person("ann", nil).SQL("SELECT 1")
}

func TestOAuthServesPasswordsWhileTheProviderIsDown(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.StartCompany(t)
	reader, ann := db.Agent("reader"), db.Person("ann", nil)
	db.Provider.Down.Store(true)
	require.NoError(t, db.Stop("fast"))
	require.NoError(t, db.Start())
	require.NoError(t, db.WaitServing())
	db.Set() // This is what starts the program afresh, in that pass.

	assert.Equal(t, `[{"role":"reader","sub":null}]`, reader.SQL(harness.WhoAmI))
	assert.Equal(t, `[{"role":"reader","sub":null}]`, db.Bearer(reader.Token()).SQL(harness.WhoAmI))
	assert.Contains(t, db.As("reader", "guess").SQLFails("SELECT 1"), "password authentication failed")
	answer := ann.Post(harness.Message("ping", nil))
	assert.Equal(t, []any{http.StatusServiceUnavailable, "60"}, []any{answer.Status, answer.Header.Get("Retry-After")})
	harness.Eventually(t, "the log says why", func() bool { return strings.Contains(db.Log(), "openid-configuration answered 502") })

	db.Provider.Down.Store(false)
	db.Set()
	harness.Eventually(t, "tokens work again", func() bool { return pingStatus(ann) == http.StatusOK })
}

func TestOAuthOffLeavesTheWireAsItWas(t *testing.T) {
	t.Parallel()
	db := harness.BootCompany(t, sandbox.Options{})
	reader := db.Agent("reader")
	look := func() (seen []harness.Reply) {
		call := harness.CallMessage("execute_sql", args{"sql": "SELECT 1 AS x"})
		seen = append(seen, fetch(db.Cluster, "GET", metadataPath), fetch(db.Cluster, "OPTIONS", metadataPath+"/mcp", "Origin", "http://localhost"),
			db.As("", "").Post(call), db.Person("ann", nil).Post(call), reader.With("Origin", "http://localhost").Post(call))
		for _, answer := range seen {
			answer.Header.Del("Date")
			assert.Empty(t, answer.Header.Get("WWW-Authenticate"))
		}
		return seen
	}
	before := look()
	for i, want := range []string{"not found", "not found", "credentials are missing", "credentials are missing", `\"x\":1`} {
		assert.Contains(t, before[i].Body, want)
	}
	assert.Zero(t, db.Provider.Requests.Load())

	db.TurnOnOAuth()
	db.Person("ann", nil).SQL("SELECT 1")
	db.Set("oauth_roles", "no pair")
	assert.Equal(t, before, look())
	harness.Eventually(t, "a warning", func() bool { return strings.Contains(db.Log(), `at "no pair" (OAuth stays off)`) })
	db.Set("oauth_roles", "", "oauth_issuer", "")
	assert.Equal(t, before, look())
}
