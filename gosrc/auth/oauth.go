package auth

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// MetadataPath is where a resource describes itself, with its own path after it (RFC 9728, section 3).
const MetadataPath = "/.well-known/oauth-protected-resource"

// OAuth is the endpoint as an OAuth resource server, under one set of settings. Start it before its first request.
type OAuth struct {
	settings settings.OAuth
	// Resource is the public URL of /mcp.
	Resource *url.URL
	roles    []roleRule
	keys     *keyring
	verified tokenCache
}

// ErrNoRoleClaim keeps OAuth off. No claim is a safe default, since at some providers people can edit their own user name.
var ErrNoRoleClaim = settings.Invalid("oauth_role_claim", errors.New("it is empty; name a claim that people cannot edit, such as groups"))

// NewOAuth checks the settings. It returns nil if they turn OAuth off.
func NewOAuth(given settings.OAuth) (o *OAuth, err error) {
	if given.Issuer == "" {
		return nil, nil
	}
	if _, err := secureURL(given.Issuer); err != nil {
		return nil, settings.Invalid("oauth_issuer", err)
	}
	o = &OAuth{settings: given}
	if o.Resource, err = secureURL(given.ResourceURL); err != nil {
		return nil, settings.Invalid("oauth_resource_url", err)
	}
	if o.roles, err = readRoleRules(given.Roles); err != nil {
		return nil, settings.Invalid("oauth_roles", err)
	}
	if given.RoleClaim == "" {
		return nil, ErrNoRoleClaim
	}
	return o, nil
}

func secureURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || !isSecure(parsed) || parsed.User != nil || strings.ContainsAny(text, "?#") {
		return nil, errors.New("expected an https URL, or an http one on loopback, with no login, query or fragment")
	}
	return parsed, nil
}

func isSecure(address *url.URL) bool {
	return address.Scheme == "https" && address.Host != "" || address.Scheme == "http" && pg.IsLoopback(address.Hostname())
}

// Start takes the place of previous, and has the provider's keys fetched in the background. Either may be nil.
// The keys of an issuer that stays are kept meanwhile, so a reload does not need the provider to be up.
func (o *OAuth) Start(previous *OAuth, warn func(error)) {
	if o != nil && previous != nil && o.settings.Issuer == previous.settings.Issuer {
		o.keys = previous.keys
		o.keys.refreshSoon()
		return
	}
	if previous != nil {
		previous.keys.close()
	}
	if o != nil {
		o.keys = newKeyring(o.settings.Issuer, warn)
	}
}

// Metadata tells a client where to sign in (RFC 9728, section 2).
type Metadata struct {
	Resource      string   `json:"resource"`
	Providers     []string `json:"authorization_servers"`
	Scopes        []string `json:"scopes_supported,omitempty"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

// Metadata describes a route. Each is a resource of its own, because clients compare the resource with the URL that they called.
func (o *OAuth) Metadata(route string) Metadata {
	return Metadata{Resource: o.resourceOf(route), Providers: []string{o.settings.Issuer}, Scopes: o.settings.Scopes, BearerMethods: []string{"header"}}
}

func (o *OAuth) resourceOf(route string) string {
	if route == "" {
		return o.settings.ResourceURL
	}
	return strings.TrimSuffix(o.settings.ResourceURL, "/") + (&url.URL{Path: route}).EscapedPath()
}

// Challenge sets the headers that tell a client what to do about a denial.
func (o *OAuth) Challenge(header http.Header, denial *Denial, route string) {
	if denial.Status == http.StatusServiceUnavailable {
		header.Set("Retry-After", fmt.Sprint(demandInterval.Seconds()))
		return
	}
	metadata := url.URL{Scheme: o.Resource.Scheme, Host: o.Resource.Host, Path: MetadataPath + strings.TrimSuffix(o.Resource.Path, "/") + route}
	challenge := fmt.Sprintf("Bearer resource_metadata=%q", &metadata)
	if denial.Code != "" {
		challenge += fmt.Sprintf(", error=%q", denial.Code)
	}
	if len(o.settings.Scopes) > 0 {
		challenge += fmt.Sprintf(", scope=%q", strings.Join(o.settings.Scopes, " "))
	}
	header.Set("WWW-Authenticate", challenge)
}
