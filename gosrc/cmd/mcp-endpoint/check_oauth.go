package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/transport"
)

// readToken takes a token as it is pasted: maybe with its scheme, or in quotes, or with a line's end.
func readToken(flag string, stdin io.Reader) (string, error) {
	if flag == "-" {
		text, err := io.ReadAll(io.LimitReader(stdin, transport.MaxHeaderSize))
		if err != nil {
			return "", err
		}
		flag = string(text)
	}
	if words := strings.Fields(strings.ReplaceAll(flag, `"`, " ")); len(words) > 0 {
		return words[len(words)-1], nil
	}
	return "", nil
}

// ifOAuth skips a step unless the client must sign in with OAuth. A wrong path is left to the step MCP.
func (c *checkup) ifOAuth(take step) step {
	return func(ctx context.Context) (finding, fix string) {
		if status := refusalOf(c.greeting).Status; status == http.StatusUnauthorized || c.remote.Token != "" && status != http.StatusNotFound {
			return take(ctx)
		}
		return "", ""
	}
}

func (c *checkup) readMetadata(ctx context.Context) (finding, fix string) {
	if err := c.remote.WellKnown(ctx, auth.MetadataPath, &c.metadata); err != nil || len(c.metadata.Providers) == 0 {
		return "this URL has no OAuth metadata", "Set edb.endpoints_mcp_oauth_issuer, edb.endpoints_mcp_oauth_resource_url and " +
			"edb.endpoints_mcp_oauth_role_claim, and reload, or give serve those flags. If all are set, a warning in the log says why OAuth stays off. A proxy must pass on " + auth.MetadataPath + " and what is under it."
	}
	if strings.TrimSuffix(c.metadata.Resource, "/") != strings.TrimSuffix(c.url, "/") {
		return fmt.Sprintf("the resource is %q, and clients refuse one that is not the URL they were given", c.metadata.Resource),
			"Use that URL, or correct edb.endpoints_mcp_oauth_resource_url and reload."
	}
	return fmt.Sprintf("people sign in at %q", c.metadata.Providers[0]), ""
}

func (c *checkup) askProvider(ctx context.Context) (finding, fix string) {
	provider, err := auth.Discover(ctx, c.metadata.Providers[0])
	switch {
	case err != nil:
		return err.Error(), "Set edb.endpoints_mcp_oauth_issuer to the provider's issuer, to the letter, and reload. Check that the provider is up."
	case len(provider.Keys) == 0:
		return "it publishes no key to verify tokens with", "Give the provider an RSA, ECDSA or EdDSA signing key."
	}
	finding = "it publishes keys, and clients can register themselves"
	if provider.Registration == "" && !provider.ClientDocuments {
		finding = "it publishes keys; clients cannot register themselves, so each needs a client id from you"
	}
	// This is no failure, since tokens that were got in another way still work.
	if !slices.Contains(provider.ChallengeMethods, "S256") {
		finding += "; it declares no PKCE (S256 in code_challenge_methods_supported), so a strict client will not sign in there"
	}
	return finding, ""
}

// checkPorts never fails, since a client on the person's own machine takes any port.
func (c *checkup) checkPorts(context.Context) (finding, fix string) {
	for _, address := range []string{c.url, c.metadata.Providers[0]} {
		parsed, err := url.Parse(address)
		if err == nil && parsed.Port() != "" && parsed.Port() != "443" {
			return parsed.Host + " will do for local clients, but hosted Claude connects only to port 443", ""
		}
	}
	return "", ""
}

func (c *checkup) presentToken(context.Context) (finding, fix string) {
	switch {
	case c.remote.Token == "":
		return "there are no credentials", "Pass an access token with --token, or set PGUSER and PGPASSWORD."
	case c.greeting == nil && len(c.metadata.Scopes) == 0:
		return "its signature, issuer and audience are accepted; no scope is required (edb.endpoints_mcp_oauth_scopes)", ""
	case c.greeting == nil:
		return "its signature, issuer, audience and scopes are accepted", ""
	}
	return c.greeting.Error(), cmp.Or(refusalOf(c.greeting).Hint, "Get a new access token, and check the clocks of the server and the provider.")
}

func (c *checkup) findRejectLine(ctx context.Context) (finding, fix string) {
	if c.remote.Token == "" || c.rights == nil || !c.rights.Extension {
		return "", ""
	}
	var found struct{ Rejects bool }
	if err := c.selectRow(ctx, "SELECT aidb.oauth_rejects_tcp() AS rejects", &found); err != nil {
		return firstLine(err.Error()), "Run ALTER EXTENSION mcp_endpoint UPDATE, and grant aidb_oauth to a role that inherits."
	}
	if !found.Rejects {
		return "a person could give the role a password, and log in over TCP with no token",
			"Add `host all +aidb_oauth all reject` to pg_hba.conf, above the other host lines, then reload."
	}
	return "the role is rejected there", ""
}
