package report

import (
	"errors"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

// The SQLSTATEs that tools give advice on.
const (
	ReadOnlyTransaction    = "25006"
	NotInPrerequisiteState = "55000"
	LockNotAvailable       = "55P03"
)

const protocolViolation = "08P01"

// Advise returns err with the hint, if Postgres reported it with that code and no hint of its own.
func Advise(err error, code, hint string) error {
	if fields, ok := errors.AsType[*fault.Error](err); ok && fields.Code == code && fields.Hint.Spell(nil) == "" {
		return fault.New("%w", err).WithHint("%s", hint)
	}
	return err
}

// AdviseOnParameters explains the error of a statement that has parameters, as those from top_queries do.
func AdviseOnParameters(err error) error {
	return Advise(err, protocolViolation, "This tool binds no parameters. Put typical values in place of $1 and the like.")
}

// NoUsage is the error for a schema, given quoted, that the caller may not use.
func NoUsage(call *tools.Call, schema string) error {
	return fault.New("permission denied for schema %s", schema).
		WithHint("Its owner can run GRANT USAGE ON SCHEMA %s TO %s.", schema, sqltext.QuoteIdent(call.Role))
}
