package auth

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

const (
	// leeway allows for a provider whose clock differs from ours.
	leeway = time.Minute
	// maxSubjectSize is OpenID Connect's bound.
	maxSubjectSize  = 255
	maxCachedTokens = 1024
	entraV1Issuer   = "https://sts.windows.net/"

	issuerSetting, audienceSetting fault.Setting = "oauth_issuer", "oauth_audience"
	issuerHint                                   = "Get the token from the endpoint's provider, and see that %s is the token's iss claim."
)

// signedToken is what is left of a token once its signature has been verified.
type signedToken struct {
	// by is the set of keys that verified it.
	by         *keySet
	registered jwt.Claims
	// client is the claim client_id. Cognito's access tokens have that and no audience.
	client    []string
	hasScopes bool
	identity  Identity
}

// identify admits the holder of a token, or says why not. No error quotes a token that it refuses.
func (o *OAuth) identify(token, route string) (Identity, *Denial) {
	signed, err := o.verifyOnce(token)
	if err == nil {
		err = o.validate(signed, route)
	}
	switch {
	case errors.Is(err, errNoKeys):
		return Identity{}, &Denial{Status: http.StatusServiceUnavailable, Reason: err}
	case err != nil:
		return Identity{}, &Denial{Status: http.StatusUnauthorized, Code: "invalid_token", Reason: err}
	case !signed.hasScopes:
		reason := fault.New("the token's scope must hold %q (%s)", strings.Join(o.settings.Scopes, " "), fault.Setting("oauth_scopes")).
			WithHint("Add the scope at the provider, and ask for it with the token.")
		return Identity{}, &Denial{Status: http.StatusForbidden, Code: "insufficient_scope", Reason: reason}
	}
	return signed.identity, nil
}

func (o *OAuth) verify(token string) (*signedToken, error) {
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil {
		return nil, fault.New("the token is not a JWT with an RSA, ECDSA or EdDSA signature").
			WithHint("Have the provider issue JWT access tokens for this API, signed with a key that it publishes.")
	}
	id := parsed.Headers[0].KeyID
	keys, err := o.keys.setWith(id)
	if err != nil {
		return nil, err
	}
	for _, key := range keys.named(id) {
		signed, all := &signedToken{by: keys}, claims{}
		if parsed.Claims(verifierOf(key), &signed.registered, &all) != nil {
			continue
		}
		signed.hasScopes, signed.identity = o.hasScopes(all), o.identityOf(signed.registered, all)
		signed.client = all.texts("client_id")
		return signed, checkKind(parsed.Headers[0], all)
	}
	return nil, fault.New("the token is malformed, or is not signed with a current key of the provider (%s)", issuerSetting).
		WithHint(issuerHint, issuerSetting)
}

// validate runs for every request, since its answer depends on the time and the route.
func (o *OAuth) validate(signed *signedToken, route string) error {
	registered := signed.registered
	if len(registered.Audience) == 0 && o.settings.Audience != "" {
		registered.Audience = signed.client
	}
	if registered.Expiry == nil || registered.Subject == "" || len(registered.Subject) > maxSubjectSize {
		return errors.New("the token needs an exp claim, and a sub claim of 1 to 255 bytes")
	}
	switch err := registered.ValidateWithLeeway(jwt.Expected{}, leeway); {
	case registered.Issuer != o.settings.Issuer:
		wrong := fault.New("the token's issuer must be exactly %q (%s)", o.settings.Issuer, issuerSetting)
		if strings.HasPrefix(registered.Issuer, entraV1Issuer) {
			return wrong.WithHint("This is a v1 token of Entra. Set requestedAccessTokenVersion to 2 in the manifest of the API's registration.")
		}
		return wrong.WithHint(issuerHint, issuerSetting)
	case len(registered.Audience) == 0 && len(signed.client) > 0:
		return fault.New("the token has a client_id and no audience, as Cognito's have").WithHint("Set %s to that client_id.", audienceSetting)
	case !slices.ContainsFunc(registered.Audience, func(audience string) bool { return o.isAudience(audience, route) }):
		return fault.New("the token's audience must hold %q (%s)", cmp.Or(o.settings.Audience, o.resourceOf(route)), audienceSetting).
			WithHint("Have the provider put that in the token's aud claim, or set %s to what it puts there.", audienceSetting)
	case errors.Is(err, jwt.ErrExpired):
		return errors.New("the token has expired")
	case err != nil:
		return errors.New("the token is not valid yet")
	}
	return nil
}

func (o *OAuth) isAudience(audience, route string) bool {
	if o.settings.Audience != "" {
		return audience == o.settings.Audience
	}
	audience = canonical(audience)
	return audience == canonical(o.settings.ResourceURL) || audience == canonical(o.resourceOf(route))
}

// canonical evens out the ways in which clients spell one URL when they ask for a token:
// the case of scheme and host, a default port, and a slash at the end.
func canonical(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	host, path, _ := strings.Cut(rest, "/")
	scheme = strings.ToLower(scheme)
	if scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	} else {
		host = strings.TrimSuffix(host, ":80")
	}
	return scheme + "://" + strings.ToLower(host) + "/" + strings.TrimSuffix(path, "/")
}

func (o *OAuth) hasScopes(all claims) bool {
	scope, scp := all.words("scope"), all.words("scp")
	return lists.All(o.settings.Scopes, func(needed string) bool {
		// Entra is asked for the API's URI with /name after it, and grants name.
		short := strings.Contains(needed, "://") && slices.Contains(scp, path.Base(needed))
		return slices.Contains(scope, needed) || slices.Contains(scp, needed) || short
	})
}

// tokenCache saves checking a signature at every request, which would cost as much as a call on a reused connection.
// It holds digests, and no tokens.
type tokenCache struct {
	mu     sync.Mutex
	tokens map[[sha256.Size]byte]*signedToken
}

// verifyOnce trusts an earlier verification only until the keys are fetched again, or grow too old.
func (o *OAuth) verifyOnce(token string) (*signedToken, error) {
	cache, digest := &o.verified, sha256.Sum256([]byte(token))
	cache.mu.Lock()
	signed := cache.tokens[digest]
	cache.mu.Unlock()
	if signed != nil && signed.by == o.keys.current() {
		return signed, nil
	}
	signed, err := o.verify(token)
	if err != nil {
		return nil, err
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.tokens == nil || len(cache.tokens) >= maxCachedTokens {
		cache.tokens = map[[sha256.Size]byte]*signedToken{}
	}
	cache.tokens[digest] = signed
	return signed, nil
}
