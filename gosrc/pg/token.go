package pg

import (
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/sqltext"
)

// claimsSetting carries the claims in the startup packet. extension/token_login.c is the other end.
const claimsSetting = "mcp_endpoint.claims"

// Token is what a verified access token says of its holder. It is zero in a login by password.
// Postgres trusts the endpoint about this, so only package auth fills one.
type Token struct {
	// Subject tells apart the people who share a role. It is never empty.
	Subject string
	// Claims is the JSON object that aidb.claims() returns.
	Claims  string
	Expires time.Time
}

// HasToken reports whether the login is by token.
func (t Token) HasToken() bool { return t.Subject != "" }

// notPast returns the deadline, or the token's end if that comes first.
func (t Token) notPast(deadline time.Time) time.Time {
	if t.HasToken() && t.Expires.Before(deadline) {
		return t.Expires
	}
	return deadline
}

// tokenLoginError adds the step of the setup that is missing.
func tokenLoginError(role string, err error) error {
	quoted := sqltext.QuoteIdent(role)
	hbaAdvice := fmt.Sprintf("Tokens need a role of their own that is no superuser: CREATE ROLE %s LOGIN, and GRANT aidb_oauth TO %[1]s. "+
		"In pg_hba.conf, `local all +aidb_oauth peer map=mcp_endpoint` must be the first line that matches it; reload after a change.", quoted)
	reported, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok && wrongMethod(err):
		return Refusal("login refused: Postgres asks role %q for a password, so a token cannot log in as it", role).WithHint("%s", hbaAdvice)
	case !ok:
		return fmt.Errorf("cannot connect to Postgres: %w", errors.Unwrap(err))
	case reported.Routine == "auth_failed":
		reported.Hint = fmt.Sprintf("Add `mcp_endpoint postgres %s` to pg_ident.conf, where postgres is the OS user that runs the server, "+
			"then reload.", quoted)
	case reported.Routine == "ClientAuthentication" || reported.Routine == "check_login" && reported.Hint == "":
		reported.Hint = hbaAdvice
	}
	return &Error{PgError: *reported}
}
