package pg

import (
	_ "embed"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/sqltext"
)

// Without the library, a token logs in with its role's password from a Passfile, and its claims go in the startup packet.

const (
	// servedClaimsSetting is what aidb.claims() reads after "mcp-endpoint install".
	servedClaimsSetting = "mcp_serve.claims"
	// maxClaimsOption leaves room for the rest of a startup packet. Postgres hangs up on one of over 10,000 bytes, with no error.
	maxClaimsOption = 9000
)

//go:embed token_standing.sql
var tokenStandingSQL string

var errClaimsLost = Refusal("login refused: the token's claims did not reach Postgres, because a pooler or proxy does not pass on startup options").
	WithHint("Give --dsn the database's direct address.")

// vetTokenRole keeps tokens to the roles that are meant for them, and passwords away from those roles.
func (l *Loan) vetTokenRole(login Login) error {
	if !l.options.Server.shared() || !login.HasToken() && !l.mayBeForTokens {
		return nil
	}
	var found struct {
		ForTokens, Superuser, Extension bool
		Claims                          string
	}
	l.Begin(ReadOnly)
	err := l.QueryJSON(&found, tokenStandingSQL, servedClaimsSetting)
	switch {
	case err != nil:
		return err
	case !login.HasToken() && found.ForTokens:
		return Refusal("login refused: role %q can log in only with a token", login.Role).
			WithHint("This holds for every direct member of aidb_oauth. For a password login, revoke that membership.")
	case !login.HasToken():
		return nil
	case found.Superuser:
		return Refusal("login refused: a token cannot log in as superuser %q", login.Role).WithHint("Use a role that is not a superuser.")
	case !found.ForTokens:
		return Refusal("login refused: a token cannot log in as role %q, which is not a direct member of aidb_oauth", login.Role).
			WithHint("Run GRANT aidb_oauth TO %s, with no admin option.", sqltext.QuoteIdent(l.Role))
	case found.Extension:
		return Refusal("login refused: database %q has the extension, whose aidb.claims() takes no claims from mcp-endpoint serve", login.Database).
			WithHint("Sign in at the extension's own endpoint.")
	case l.pooled || found.Claims != rawjson.ASCII([]byte(login.Claims)):
		return errClaimsLost
	}
	return nil
}

// checkClaimsFit comes before the login, which would fail with no reason given.
func checkClaimsFit(token Token) error {
	if size := len(claimsOption(token)); size > maxClaimsOption {
		return Refusal("login refused: the token's claims for SQL take %d bytes once escaped, and the limit is %d", size, maxClaimsOption).
			WithHint("Name fewer in --oauth-claims.")
	}
	return nil
}

// servedTokenError returns nil unless the error is one that only a token's login meets.
func servedTokenError(role string, err error) error {
	reported, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
	case reported.Code == "28P01" || poolerRefusedLogin(reported):
		return Refusal("login refused: Postgres does not take the password that --oauth-passfile has for role %q", role).
			WithHint("Put the role's current password in that file.")
	case optionsRefusal.MatchString(reported.Message) || strings.Contains(reported.Message, servedClaimsSetting):
		return errClaimsLost
	}
	return nil
}
