package engine

import (
	"errors"
	"strings"
	"sync"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// PolicySource says which policy a caller obeys.
type PolicySource interface {
	// PolicyOf runs after each login. configured is the server's own policy, and loan is nil for an urgent tool that needs
	// no connection. An error refuses the call, but the policy that comes with it still checks the address and picks the log.
	PolicyOf(session *pg.Session, loan *pg.Loan, configured settings.Policy) (settings.Policy, error)
}

// OnePolicy gives every role the configured policy.
type OnePolicy struct{}

// PolicyOf implements PolicySource.
func (OnePolicy) PolicyOf(_ *pg.Session, _ *pg.Loan, configured settings.Policy) (settings.Policy, error) {
	return configured, nil
}

// reportedPolicies takes the policy that the library has Postgres report at a login, so it costs no round trip.
type reportedPolicies struct {
	// valid holds each policy that has been read, by its reported values.
	valid sync.Map
}

func (r *reportedPolicies) PolicyOf(session *pg.Session, _ *pg.Loan, _ settings.Policy) (settings.Policy, error) {
	policy, err := r.read(session.Reported)
	// A value that was stored while the library was not loaded was never checked.
	// Postgres only warns of a bad one, and reports the default in its place.
	for _, warning := range session.Warnings {
		if strings.Contains(warning, settings.Prefix) {
			return policy, errors.New(warning)
		}
	}
	return policy, err
}

func (r *reportedPolicies) read(reported map[string]string) (settings.Policy, error) {
	var key strings.Builder
	for _, name := range settings.PolicyNames {
		key.WriteString(reported[name] + "\x00")
	}
	if known, found := r.valid.Load(key.String()); found {
		return known.(settings.Policy), nil
	}
	policy, err := settings.ReadReported(reported)
	if err == nil {
		r.valid.Store(key.String(), policy)
	}
	return policy, err
}
