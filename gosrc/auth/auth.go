// Package auth turns a request's credentials into a login. It reads passwords, which Postgres then checks,
// verifies OAuth access tokens, and limits guesses.
package auth

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"mcp_endpoint/gosrc/pg"
)

// ErrNoCredentials is the refusal of a caller who sent none that can be read.
var ErrNoCredentials = pg.Refusal("credentials are missing: send a Postgres role and its password as " +
	"\"Authorization: Basic <base64 of role:password>\", or the same base64 as a bearer token")

// Identity is who a request says that it is from.
type Identity struct {
	pg.Login
	// Refusal, if set, is why there is no login to try. A call reports it, as it would Postgres's own refusal.
	Refusal error
}

// Denial turns a request away before its body is read. There is none with OAuth off.
type Denial struct {
	Status int
	// Code is the error for the WWW-Authenticate header, if any (RFC 6750, section 3.1).
	Code   string
	Reason error
}

// Read reads an Authorization header. oauth is nil if that is off. route is "", or "/name" for a request to /mcp/name.
func Read(authorization string, oauth *OAuth, route string) (Identity, *Denial) {
	scheme, credentials, _ := strings.Cut(authorization, " ")
	credentials = strings.Trim(credentials, " ")
	bearer := strings.EqualFold(scheme, "Bearer")
	login, found := readPassword(credentials)
	switch {
	// A JWT has dots, and so is not base64. An opaque token may be, but is not text: none of it must be logged as a role.
	case oauth != nil && bearer && (!found || !utf8.ValidString(login.Role+login.Password)):
		return oauth.identify(credentials, route)
	case found && (bearer || strings.EqualFold(scheme, "Basic")):
		return Identity{Login: login}, nil
	case oauth != nil:
		return Identity{}, &Denial{Status: http.StatusUnauthorized, Reason: errors.New("sign in with OAuth, or send a Postgres role and its password")}
	}
	return Identity{Refusal: ErrNoCredentials}, nil
}

// readPassword gives nothing back from what is malformed, which may be a password and so must not reach a log.
func readPassword(credentials string) (login pg.Login, found bool) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(credentials, " ="))
	role, password, found := strings.Cut(string(decoded), ":")
	if err != nil || !found || role == "" {
		return pg.Login{}, false
	}
	return pg.Login{Role: role, Password: password}, true
}
