package pg

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/fault"
)

// TooManyConnections is the SQLSTATE of a login that met one of Postgres's limits.
const TooManyConnections = "53300"

// cannotConnectNow is that of a login while Postgres starts or stops.
const cannotConnectNow = "57P03"

var (
	// ErrBusy means that no connection slot came free in time.
	ErrBusy = errors.New("the endpoint is busy: every connection that this role may use is taken; try again shortly")
	// ErrOutcomeUnknown is the one error after which a write may have been committed.
	ErrOutcomeUnknown = errors.New("the connection was lost while committing, so the outcome is unknown; check before you retry")
	// ErrLoginRefused marks a login that failed on its credentials.
	ErrLoginRefused = errors.New("login refused")

	errNUL       = errors.New("text sent to Postgres cannot hold the NUL character")
	errAbandoned = errors.New("the transaction was given up after an earlier error")
)

// Error is an error that Postgres reported. Its text starts with Postgres's message, unchanged.
type Error struct {
	pgconn.PgError
	// Statement is the caller's SQL that failed, if it was that.
	Statement string
}

func (e *Error) Error() string { return e.Unwrap().Error() }

// Unwrap gives package fault the fields that a caller is shown, as they are now.
func (e *Error) Unwrap() error {
	return &fault.Error{
		Message: fault.Textf("%s", e.Message), Detail: fault.Textf("%s", e.Detail), Hint: fault.Textf("%s", e.Hint),
		Position: int(e.Position), Code: e.Code,
	}
}

// Is reports a failure of authentication as ErrLoginRefused.
func (e *Error) Is(target error) bool {
	return target == ErrLoginRefused && e.isFatal() && (strings.HasPrefix(e.Code, "28") || poolerRefusedLogin(&e.PgError))
}

func (e *Error) isFatal() bool {
	return e.SeverityUnlocalized == "FATAL" || e.SeverityUnlocalized == "PANIC" || fromPooler(&e.PgError)
}

// Code returns the SQLSTATE of an error that Postgres reported, and "" for any other.
func Code(err error) string {
	if reported, ok := errors.AsType[*Error](err); ok {
		return reported.Code
	}
	return ""
}

// Refusal is a login that the endpoint itself refuses.
func Refusal(format string, args ...any) *fault.Error {
	refusal := fault.Of(ErrLoginRefused)
	refusal.Message = fault.Textf(format, args...)
	return &refusal
}
