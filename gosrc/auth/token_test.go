package auth

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"flag"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/issuer"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

const (
	issuerURL   = "https://id.test"
	resourceURL = "https://db.test/mcp"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is read later, and so overrides this.
	m.Run()
}

type object = map[string]any

// inMemory answers the endpoint's requests to a provider without a socket, so that tests can run on a made-up clock.
// A fetch can outlive its test, so the client keeps one transport, and only the handler changes.
type inMemory struct{ handler atomic.Pointer[http.Handler] }

var providerInMemory = sync.OnceValue(func() *inMemory {
	transport := new(inMemory)
	providerClient.Transport = transport
	return transport
})

func answerAsProvider(handler http.Handler) { providerInMemory().handler.Store(&handler) }

func (m *inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	(*m.handler.Load()).ServeHTTP(recorder, r)
	return recorder.Result(), r.Context().Err()
}

// fixture is a started OAuth with its provider, which publishes key.
type fixture struct {
	*OAuth
	provider *issuer.Issuer
	key      issuer.Key
}

func newFixture(t testing.TB, change func(*settings.OAuth)) *fixture {
	f := &fixture{provider: &issuer.Issuer{URL: issuerURL}, key: issuer.NewKey()}
	f.provider.Publish(f.key)
	answerAsProvider(f.provider)
	f.reload(t, change)
	t.Cleanup(func() { (*OAuth)(nil).Start(f.OAuth, nil) })
	require.Nil(t, f.deny(f.token(object{"scope": "a b", "aud": []string{resourceURL, "guid"}})))
	return f
}

func (f *fixture) reload(t testing.TB, change func(*settings.OAuth)) {
	given := settings.Defaults[settings.OAuth]()
	given.Issuer, given.ResourceURL, given.RoleClaim = issuerURL, resourceURL, "preferred_username"
	if change != nil {
		change(&given)
	}
	next, err := NewOAuth(given)
	require.NoError(t, err)
	next.Start(f.OAuth, func(error) {})
	f.OAuth = next
}

// goodClaims are those of a good token, after the changes. A nil value removes a claim.
func goodClaims(changes object) object {
	all := object{"iss": issuerURL, "aud": resourceURL, "sub": "ann", "exp": in(24 * time.Hour), "preferred_username": "staff"}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all
}

func in(wait time.Duration) int64 { return time.Now().Add(wait).Unix() }

func (f *fixture) token(changes object) string { return f.key.Sign(goodClaims(changes)) }

func (f *fixture) deny(token string) *Denial {
	_, denial := Read("Bearer "+token, f.OAuth, "")
	return denial
}

func (f *fixture) status(token string) int {
	if denial := f.deny(token); denial != nil {
		return denial.Status
	}
	return http.StatusOK
}

func (f *fixture) identity(t require.TestingT, changes object) Identity {
	who, denial := Read("Bearer "+f.token(changes), f.OAuth, "")
	require.Nil(t, denial)
	return who
}

func encoded(value any) string {
	text, _ := json.Marshal(value)
	return base64.RawURLEncoding.EncodeToString(text)
}

func TestBadTokensAreDenied(t *testing.T) {
	f := newFixture(t, nil)
	good := strings.Split(f.token(nil), ".")
	impostor := issuer.NewKey()
	impostor.KeyID = f.key.KeyID
	public, err := x509.MarshalPKIXPublicKey(f.key.Public().Key)
	require.NoError(t, err)
	hmac := issuer.Key{JSONWebKey: jose.JSONWebKey{Key: public, KeyID: f.key.KeyID, Algorithm: "HS256"}}

	for name, c := range map[string]struct{ token, want string }{
		"expired":                 {f.token(object{"exp": in(-70 * time.Second)}), "has expired"},
		"not yet valid":           {f.token(object{"nbf": in(90 * time.Second)}), "not valid yet"},
		"without an end":          {f.token(object{"exp": nil}), "needs an exp"},
		"without a subject":       {f.token(object{"sub": nil}), "sub claim"},
		"with a huge subject":     {f.token(object{"sub": strings.Repeat("x", 256)}), "sub claim"},
		"for another audience":    {f.token(object{"aud": resourceURL + "x"}), "audience must hold"},
		"for another database":    {f.token(object{"aud": resourceURL + "/hr"}), "audience must hold"},
		"for no audience":         {f.token(object{"aud": nil}), "audience must hold"},
		"audience in capitals":    {f.token(object{"aud": nil, "AUD": resourceURL}), "audience must hold"},
		"from another issuer":     {f.token(object{"iss": issuerURL + "/"}), "issuer must be exactly"},
		"from no issuer":          {f.token(object{"iss": nil}), "issuer must be exactly"},
		"unsigned":                {encoded(object{"alg": "none", "kid": f.key.KeyID}) + "." + good[1] + ".", "not a JWT"},
		"HMAC by the public key":  {hmac.Sign(goodClaims(nil)), "not a JWT"},
		"foreign key":             {issuer.NewKey().Sign(goodClaims(nil)), "not signed with"},
		"foreign key with our id": {impostor.Sign(goodClaims(nil)), "not signed with"},
		"changed claims":          {good[0] + "." + encoded(goodClaims(object{"sub": "bob"})) + "." + good[2], "not signed with"},
		"signature cut off":       {good[0] + "." + good[1] + ".", "not signed with"},
		"claims that are a list":  {f.key.Sign([]int{1}), "malformed"},
		"opaque":                  {"2YotnFZFEjr1zCsicMWpAA", "not a JWT"},
		"opaque with a colon":     {base64.StdEncoding.EncodeToString([]byte("\xf1\x9c:\x80\x11")), "not a JWT"},
	} {
		for range 2 { // The second answer may come from the cache.
			who, denial := Read("Bearer "+c.token, f.OAuth, "")
			require.NotNil(t, denial, name)
			assert.Zero(t, who, name)
			assert.Equal(t, Denial{http.StatusUnauthorized, "invalid_token", denial.Reason}, *denial, name)
			assert.ErrorContains(t, denial.Reason, c.want, name)
		}
	}
}

func TestEachKindOfSignatureIsAccepted(t *testing.T) {
	f := newFixture(t, nil)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keys := []issuer.Key{
		{JSONWebKey: jose.JSONWebKey{Key: rsaKey, KeyID: "r", Algorithm: "RS256"}},
		{JSONWebKey: jose.JSONWebKey{Key: rsaKey, KeyID: "p", Algorithm: "PS512"}},
		{JSONWebKey: jose.JSONWebKey{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Algorithm: "EdDSA"}},
	}
	f.provider.Publish(keys...)
	for _, key := range keys {
		assert.Nil(t, f.deny(key.Sign(goodClaims(nil))), key.Algorithm)
	}
}

func TestATokenServesFromAMinuteEarlyToAMinuteLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, nil)
		token := f.token(object{"nbf": in(61 * time.Second), "exp": in(100 * time.Second)})
		for second := range 163 {
			assert.Equal(t, second >= 1 && second <= 160, f.deny(token) == nil, "second %d", second)
			time.Sleep(time.Second)
		}
	})
}

func TestAudiences(t *testing.T) {
	f := newFixture(t, nil)
	admits := func(audience any, route string) bool {
		_, denial := Read("Bearer "+f.token(object{"aud": audience}), f.OAuth, route)
		return denial == nil
	}
	assert.True(t, admits([]string{"other", resourceURL}, ""))
	assert.True(t, admits(resourceURL, "/shop"))
	assert.True(t, admits(resourceURL+"/my%20shop", "/my shop"))
	assert.False(t, admits(resourceURL+"/shop", "/hr"))
	assert.True(t, admits("HTTPS://DB.test:443/mcp/", ""))
	for _, other := range []string{"https://db.test/MCP", "http://db.test/mcp", "https://db.test:80/mcp", "https://db.test", "db.test/mcp"} {
		assert.False(t, admits(other, ""), other)
	}

	// A client may send the resource as its URL parser prints it.
	f.reload(t, func(s *settings.OAuth) { s.ResourceURL = "https://DB.test:443" })
	assert.True(t, admits("https://db.test/", ""))
	assert.True(t, admits("https://db.test/shop", "/shop"))

	f.reload(t, func(s *settings.OAuth) { s.Audience = "guid" })
	assert.False(t, admits("GUID", ""))
	assert.True(t, admits("guid", "/shop"))
	assert.False(t, admits(resourceURL, ""))
	assert.False(t, admits(resourceURL+"/shop", "/shop"))
}

func TestScopes(t *testing.T) {
	f := newFixture(t, func(s *settings.OAuth) { s.Scopes = []string{"a", "b"} })
	for _, enough := range []object{{"scope": "b x a"}, {"scp": "a b"}, {"scp": []string{"a", "b"}}} {
		assert.Nil(t, f.deny(f.token(enough)), enough)
	}
	for _, short := range []object{nil, {"scope": "a"}, {"scope": "ab"}, {"scope": "a B"}, {"scope": true}} {
		denial := f.deny(f.token(short))
		require.NotNil(t, denial, short)
		assert.Equal(t, Denial{http.StatusForbidden, "insufficient_scope", denial.Reason}, *denial)
	}
	f.reload(t, func(s *settings.OAuth) { s.Scopes = []string{"api://guid/mcp"} })
	assert.Nil(t, f.deny(f.token(object{"scp": "mcp"})))
	assert.NotNil(t, f.deny(f.token(object{"scp": "guid"})))
	f.reload(t, func(s *settings.OAuth) { s.Scopes = []string{resourceURL + "/use"} })
	assert.Nil(t, f.deny(f.token(object{"scp": "use"})))
	assert.NotNil(t, f.deny(f.token(object{"scp": "mcp"})))
	f.reload(t, func(s *settings.OAuth) { s.Scopes = []string{"db/read"} })
	assert.NotNil(t, f.deny(f.token(object{"scp": "read"})), "only a scope that is a URI has a short form")
}

func TestTheClaimPicksTheRole(t *testing.T) {
	f := newFixture(t, nil)
	const pairs = `admins=boss, Data Analysts = analyst,"CN=a,DC=b"="odd ""one""",`
	for _, c := range []struct {
		claim, pairs  string
		claims        object
		role, refusal string
	}{
		{claim: "preferred_username", role: "staff"},
		{claim: "a.b.c", claims: object{"a": object{"b": object{"c": "deep"}}}, role: "deep"},
		{claim: "https://x.test/role", claims: object{"https://x.test/role": "whole"}, role: "whole"},
		{claim: "g", pairs: pairs, claims: object{"g": []string{"Data Analysts", "admins"}}, role: "boss"},
		{claim: "g", pairs: pairs, claims: object{"g": "Data Analysts"}, role: "analyst"},
		{claim: "g", pairs: pairs, claims: object{"g": []string{"CN=a,DC=b"}}, role: `odd "one"`},
		{claim: "g", pairs: pairs, claims: object{"g": "boss"}, refusal: "maps to no role"},
		{claim: "g", pairs: pairs, claims: object{"g": "ADMINS"}, refusal: "maps to no role"},
		{claim: "g", claims: object{"g": []string{"boss"}}, refusal: "maps to no role"},
		{claim: "g", claims: object{"g": ""}, refusal: "no text"},
		{claim: "g", claims: object{"g": 1}, refusal: "no text"},
		{claim: "g.h", claims: object{"g": json.RawMessage("null")}, refusal: "no text"},
		{claim: "groups", claims: object{"_claim_names": object{"groups": "src1"}}, refusal: "over 200 groups"},
		{claim: "groups", claims: object{"hasgroups": true}, refusal: "over 200 groups"},
	} {
		f.reload(t, func(s *settings.OAuth) { s.RoleClaim, s.Roles = c.claim, c.pairs })
		who := f.identity(t, c.claims)
		assert.Equal(t, []string{c.role, "ann"}, []string{who.Role, who.Subject}, c)
		if c.refusal == "" {
			assert.NoError(t, who.Refusal, c)
		} else if assert.ErrorIs(t, who.Refusal, pg.ErrLoginRefused, c) {
			assert.Contains(t, who.Refusal.Error(), c.refusal)
		}
	}
}

func TestAnyPairsReadBackFromTheirQuotedForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.StringOfN(rapid.RuneFrom([]rune("a é\",=\n")), 1, 6, -1)
		var rules []roleRule
		var pairs []string
		for range rapid.IntRange(0, 4).Draw(t, "count") {
			rule := roleRule{side.Draw(t, "value"), side.Draw(t, "role")}
			quote := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
			rules, pairs = append(rules, rule), append(pairs, quote(rule.value)+"="+quote(rule.role))
		}
		read, err := readRoleRules(strings.Join(pairs, ", "))
		require.NoError(t, err)
		require.Equal(t, rules, read)
	})
}

func TestSQLGetsOnlyTheChosenClaimsAndExactly(t *testing.T) {
	f := newFixture(t, func(s *settings.OAuth) { s.Claims = []string{"sub", "org.id", "absent"} })
	who := f.identity(t, object{"org": object{"id": json.Number("9007199254740993"), "name": "x"}, "email": "secret"})
	assert.Equal(t, `{"org.id":9007199254740993,"sub":"ann"}`, who.Claims)

	tooLong := f.identity(t, object{"org": object{"id": strings.Repeat("9", maxClaimsSize)}})
	assert.ErrorIs(t, tooLong.Refusal, pg.ErrLoginRefused)
	assert.Empty(t, tooLong.Role)

	f.reload(t, func(s *settings.OAuth) { s.Claims = nil })
	assert.Equal(t, `{}`, f.identity(t, nil).Claims)
}

func TestTheCacheIsBounded(t *testing.T) {
	f := newFixture(t, nil)
	for i := range maxCachedTokens + 1 {
		assert.Equal(t, strconv.Itoa(i), f.identity(t, object{"sub": strconv.Itoa(i)}).Subject)
	}
	assert.LessOrEqual(t, len(f.verified.tokens), maxCachedTokens)
}

func TestPasswordsReadTheSameWithOAuthOnAndOff(t *testing.T) {
	f := newFixture(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		login := pg.Login{Role: rapid.StringMatching(`[^:]+`).Draw(t, "role"), Password: rapid.String().Draw(t, "password")}
		header := rapid.SampledFrom([]string{"Basic ", "Bearer ", "bearer  "}).Draw(t, "scheme") +
			base64.StdEncoding.EncodeToString([]byte(login.Role+":"+login.Password))
		for _, oauth := range []*OAuth{nil, f.OAuth} {
			who, denial := Read(header, oauth, "")
			require.Nil(t, denial)
			require.Equal(t, Identity{Login: login}, who)
		}
	})
}

func TestSettingsThatCannotWorkAreNamed(t *testing.T) {
	for given, want := range map[[3]string]string{
		{"http://id.test", resourceURL}:                "oauth_issuer",
		{"id.test", resourceURL}:                       "oauth_issuer",
		{"https://me:secret@id.test", resourceURL}:     "oauth_issuer",
		{issuerURL, ""}:                                "oauth_resource_url",
		{issuerURL, "http://db.test/mcp"}:              "oauth_resource_url",
		{issuerURL, resourceURL + "#"}:                 "oauth_resource_url",
		{issuerURL, resourceURL}:                       "oauth_role_claim",
		{issuerURL, resourceURL, "a=b, c"}:             "oauth_roles",
		{issuerURL, resourceURL, "CN=a,DC=b=analysts"}: "oauth_roles",
	} {
		_, err := NewOAuth(settings.OAuth{Issuer: given[0], ResourceURL: given[1], Roles: given[2]})
		assert.ErrorContains(t, err, settings.Prefix+want+":", given)
	}
}

// FuzzRead gives the reader any header, and any claims under a good signature.
func FuzzRead(f *testing.F) {
	site := newFixture(f, func(s *settings.OAuth) { s.RoleClaim, s.Claims = "realm.role", []string{"sub", "realm"} })
	good, _ := json.Marshal(goodClaims(object{"realm": object{"role": "staff"}}))
	f.Add("Bearer "+encoded(object{"alg": "ES256", "kid": site.key.KeyID})+"."+encoded(goodClaims(nil))+".AAAA", string(good))
	f.Add("Basic YTpi", `{"exp":1e30,"sub":["a"],"realm":{"role":[null]}}`)
	f.Add("Bearer ..", `null`)
	f.Fuzz(func(t *testing.T, header, payload string) {
		who, _ := Read(header, site.OAuth, "")
		require.Zero(t, who.Token, "the fuzzer has no key")
		if !json.Valid([]byte(payload)) {
			return
		}
		who, denial := Read("Bearer "+site.key.Sign(json.RawMessage(payload)), site.OAuth, "")
		require.Equal(t, denial == nil, who.HasToken())
		if denial == nil && who.Refusal == nil {
			require.NotEmpty(t, who.Role)
			require.True(t, json.Valid([]byte(who.Claims)) && len(who.Claims) <= maxClaimsSize && !strings.ContainsRune(who.Claims, 0))
			require.True(t, who.Expires.After(time.Now().Add(-time.Minute)))
		}
	})
}
