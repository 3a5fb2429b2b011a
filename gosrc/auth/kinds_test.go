package auth

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/issuer"
	"mcp_endpoint/gosrc/settings"
)

var edKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// signedWithHeader writes the header itself, since the library signs under no name that it does not know.
func signedWithHeader(header, changes object) string {
	content := encoded(header) + "." + encoded(goodClaims(changes))
	return content + "." + base64.RawURLEncoding.EncodeToString(ed25519.Sign(edKey, []byte(content)))
}

func withEdKey(t *testing.T) *fixture {
	f := newFixture(t, nil)
	f.provider.Publish(issuer.Key{JSONWebKey: jose.JSONWebKey{Key: edKey, KeyID: "ed", Algorithm: "Ed25519"}})
	return f
}

func TestEd25519GoesByBothItsNames(t *testing.T) {
	f := withEdKey(t)
	for algorithm, want := range map[string]int{"Ed25519": http.StatusOK, "EdDSA": http.StatusOK, "ES256": http.StatusUnauthorized} {
		token := signedWithHeader(object{"alg": algorithm, "kid": "ed"}, nil)
		assert.Equal(t, want, f.status(token), algorithm)
		other := signedWithHeader(object{"alg": algorithm, "kid": "ed"}, object{"sub": "bob"})
		assert.Equal(t, http.StatusUnauthorized, f.status(other[:len(other)-86]+token[len(token)-86:]), "another token's signature")
	}
}

func TestOnlyBearerAccessTokensAreAdmitted(t *testing.T) {
	f := withEdKey(t)
	typed := func(kind string, changes object) string {
		return signedWithHeader(object{"alg": "EdDSA", "kid": "ed", "typ": kind}, changes)
	}
	for _, kind := range []string{"", "JWT", "at+jwt", "application/AT+JWT", "application/okta-internal-at+jwt"} {
		assert.Nil(t, f.deny(typed(kind, object{"token_use": "access", "typ": "Bearer"})), kind)
	}
	for token, want := range map[string]string{
		typed("logout+jwt", nil): "not an access token", typed("application/secevent+JWT", nil): "not an access token",
		typed("JWT", object{"events": object{}}): "not an access token", typed("JWT", object{"token_use": "id"}): "not an access token",
		typed("JWT", object{"typ": "ID"}): "not an access token", typed("at+jwt", object{"cnf": object{"jkt": "x"}}): "bound to a key",
	} {
		for range 2 { // The second answer may come from the cache.
			denial := f.deny(token)
			require.NotNil(t, denial, want)
			assert.Equal(t, http.StatusUnauthorized, denial.Status)
			assert.ErrorContains(t, denial.Reason, want)
		}
	}
}

func TestAKeyWithAnUnreadableCertificateIsUsed(t *testing.T) {
	f := newFixture(t, nil)
	f.key = issuer.NewKey()
	var published object
	text, err := json.Marshal(f.key.Public())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &published))
	published["x5c"], published["x5t"] = []string{"bm8gY2VydGlmaWNhdGU="}, "?"
	answerAsProvider(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/keys" {
			assert.NoError(t, json.NewEncoder(w).Encode(object{"keys": []any{published}}))
		} else {
			f.provider.ServeHTTP(w, r)
		}
	}))
	assert.Nil(t, f.deny(f.token(nil)))
}

func TestCognitosClientIDStandsInForAMissingAudience(t *testing.T) {
	f := newFixture(t, nil)
	token := f.token(object{"aud": nil, "client_id": "app", "token_use": "access"})
	assert.Regexp(t, "(?s)no audience.*oauth_audience to that client_id", f.deny(token).Reason)
	assert.NotNil(t, f.deny(f.token(object{"aud": nil, "client_id": resourceURL})), "a client may choose its id to be any URL")

	f.reload(t, func(s *settings.OAuth) { s.Audience = "app" })
	assert.Nil(t, f.deny(token))
	assert.NotNil(t, f.deny(f.token(object{"aud": nil, "client_id": "other"})))
	assert.NotNil(t, f.deny(f.token(object{"aud": "another API", "client_id": "app"})))
}

func TestAnEntraV1TokenGetsTheFix(t *testing.T) {
	f := newFixture(t, nil)
	assert.ErrorContains(t, f.deny(f.token(object{"iss": entraV1Issuer + "tenant/", "ver": "1.0"})).Reason, "requestedAccessTokenVersion")
}
