package report

import (
	"errors"

	"mcp_endpoint/gosrc/pg"
)

// The SQLSTATEs that tools give advice on.
const (
	ReadOnlyTransaction    = "25006"
	NotInPrerequisiteState = "55000"
	LockNotAvailable       = "55P03"
)

const protocolViolation = "08P01"

// Advise gives err the hint, if Postgres reported it with that code and no hint of its own.
func Advise(err error, code, hint string) error {
	if reported, ok := errors.AsType[*pg.Error](err); ok && reported.Code == code && reported.Hint == "" {
		reported.Hint = hint
	}
	return err
}

// AdviseOnParameters explains the error of a statement that has parameters, as those from top_queries do.
func AdviseOnParameters(err error) error {
	return Advise(err, protocolViolation, "This tool binds no parameters. Put typical values in place of $1 and the like.")
}
