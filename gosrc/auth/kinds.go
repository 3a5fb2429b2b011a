package auth

import (
	"crypto/ed25519"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"mcp_endpoint/gosrc/fault"
)

// ed25519Name is RFC 9864's name for EdDSA on that curve. The library knows only the older one.
const ed25519Name jose.SignatureAlgorithm = "Ed25519"

// algorithms are the asymmetric ones. Under HMAC, whoever can verify a token can also make one.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA, ed25519Name,
}

// verifierOf returns what checks a signature with the key.
func verifierOf(key jose.JSONWebKey) any {
	if public, ok := key.Key.(ed25519.PublicKey); ok {
		return ed25519Verifier(public)
	}
	return key
}

type ed25519Verifier ed25519.PublicKey

func (v ed25519Verifier) VerifyPayload(payload, signature []byte, algorithm jose.SignatureAlgorithm) error {
	if algorithm != jose.EdDSA && algorithm != ed25519Name || !ed25519.Verify(ed25519.PublicKey(v), payload, signature) {
		return errors.New("the signature does not match")
	}
	return nil
}

var accessTokenType = regexp.MustCompile(`(^|[/-])at\+jwt$`)

// checkKind refuses the other things that a provider signs with the same keys. They tell their kind in the header's typ
// (RFC 8725, section 3.11), by a claim events (RFC 8417), in token_use (Cognito), or in a claim typ (Keycloak).
func checkKind(header jose.Header, all claims) error {
	kind, _ := header.ExtraHeaders[jose.HeaderType].(string)
	kind = strings.ToLower(kind)
	switch {
	case strings.HasSuffix(kind, "+jwt") && !accessTokenType.MatchString(kind), all["events"] != nil,
		slices.Contains(all.texts("token_use"), "id"), slices.Contains(all.texts("typ"), "ID"):
		return fault.New("the token is not an access token, but one of another kind, such as an ID token or a logout token").
			WithHint("Send the access token that the provider issues for this API.")
	case all["cnf"] != nil:
		return fault.New("the token is bound to a key of its client (cnf), and the endpoint takes only bearer tokens").
			WithHint("Turn off DPoP and certificate-bound tokens for this API at the provider.")
	}
	return nil
}
