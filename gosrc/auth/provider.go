package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

const maxDocumentSize = 1 << 20

// providerClient follows no redirect, which could lead off TLS.
var providerClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Provider is what an identity provider publishes.
type Provider struct {
	Issuer  string `json:"issuer"`
	KeysURL string `json:"jwks_uri"`
	// Registration and ClientDocuments are the two ways for a client to do without an id from the provider's admin.
	Registration    string `json:"registration_endpoint"`
	ClientDocuments bool   `json:"client_id_metadata_document_supported"`
	// ChallengeMethods are the kinds of PKCE. A client must refuse a provider that declares none.
	ChallengeMethods []string          `json:"code_challenge_methods_supported"`
	Keys             []jose.JSONWebKey `json:"-"`
}

// Discover fetches a provider's metadata and its signing keys.
// It tries the addresses in the order of the MCP specification's "Authorization Server Metadata Discovery".
func Discover(ctx context.Context, issuer string) (*Provider, error) {
	parsed, err := secureURL(issuer)
	if err != nil {
		return nil, err
	}
	origin, tenant := parsed.Scheme+"://"+parsed.Host, strings.TrimSuffix(parsed.EscapedPath(), "/")
	var failures []string
	for _, path := range slices.Compact([]string{
		"/.well-known/oauth-authorization-server" + tenant, "/.well-known/openid-configuration" + tenant, tenant + "/.well-known/openid-configuration",
	}) {
		var provider Provider
		err := getJSON(ctx, origin+path, &provider)
		keysURL, badURL := url.Parse(provider.KeysURL)
		switch {
		case err != nil:
		case provider.Issuer != issuer:
			err = fmt.Errorf("%s gives the issuer as %.200q", origin+path, provider.Issuer)
		case badURL != nil || !isSecure(keysURL) || keysURL.Scheme == "http" && parsed.Scheme == "https":
			err = fmt.Errorf("%s gives no https jwks_uri", origin+path)
		default:
			return &provider, provider.fetchKeys(ctx)
		}
		failures = append(failures, err.Error())
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// fetchKeys leaves out keys that are not for verifying, or of a kind that is unknown here (RFC 7517, section 5).
func (p *Provider) fetchKeys(ctx context.Context) error {
	var set struct{ Keys []map[string]json.RawMessage }
	if err := getJSON(ctx, p.KeysURL, &set); err != nil {
		return err
	}
	if set.Keys == nil {
		return fmt.Errorf("%s is not a set of keys", p.KeysURL)
	}
	for _, members := range set.Keys {
		// Only the key is needed. The library would refuse it if it could not read a certificate that comes with it.
		maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return strings.HasPrefix(name, "x5") })
		text, _ := json.Marshal(members) // They were read as JSON.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			p.Keys = append(p.Keys, key)
		}
	}
	return nil
}

func getJSON(ctx context.Context, address string, document any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := providerClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", address, response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocumentSize)).Decode(document); err != nil {
		return fmt.Errorf("%s is not JSON of the expected form and at most 1 MiB: %w", address, err)
	}
	return nil
}
