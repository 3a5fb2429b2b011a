package engine

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// Policies say how the program's flags apply to the roles that call. The zero value is for the library.
type Policies struct {
	// Typed are the settings whose flag was given. A role's policy can only tighten those.
	Typed []string
	// MembersOnly keeps out the owner of schema aidb, and the roles outside aidb_users.
	MembersOnly bool
}

// foundPolicy is a session's policy. It holds until a reload replaces its source.
type foundPolicy struct {
	source *Policies
	policy settings.Policy
	given  map[string]string
	err    error
}

// findPolicy reads a session's policy once, however many calls the session serves.
func (j *job) findPolicy() *foundPolicy {
	memo := new(any)
	if j.loan != nil {
		memo = &j.loan.Memo
	}
	found, _ := (*memo).(*foundPolicy)
	if found == nil || found.source != j.policies {
		found = &foundPolicy{source: j.policies}
		found.policy, found.given, found.err = j.policies.policyOf(j.session, j.configured.Policy)
		j.withholdDDL(found)
		*memo = found
	}
	return found
}

// admit refuses a role that was not meant to call, such as the master user of a managed database.
func (p *Policies) admit(role string, standing *pg.Standing) error {
	const hint = "Call as a role from aidb.create_agent. To admit any role, start the program with --allow-any-role."
	switch {
	case !p.MembersOnly:
	case standing.Owner:
		return pg.Refusal("login refused: role %q can act as the owner of schema aidb", role).WithHint(hint)
	case standing.Member != nil && !*standing.Member:
		return pg.Refusal("login refused: role %q is not a member of aidb_users", role).WithHint(hint)
	}
	return nil
}

// policyOf also returns the settings that came from the database, and not from flags. An error refuses the call.
// The policy that comes with the error is still used, to check the client's address and to decide on the audit line.
func (p *Policies) policyOf(session *pg.Session, configured settings.Policy) (policy settings.Policy, given map[string]string, err error) {
	if session.Standing == nil {
		policy, err = settings.ReadReported(session.Reported)
	} else {
		policy, given, err = p.fromStanding(session, configured)
	}
	// A value that was stored while the library was not loaded was never checked.
	// Postgres only warns of a bad one, and reports the default in its place.
	for _, warning := range session.Warnings {
		if strings.Contains(warning, settings.Prefix) {
			return policy, given, errors.New(warning)
		}
	}
	return policy, given, err
}

func (p *Policies) fromStanding(session *pg.Session, configured settings.Policy) (policy settings.Policy, given map[string]string, err error) {
	// The report has the server's own values. A role's come from the catalog, since a pooler may report old ones, or none.
	given = settings.Changed(session.Reported)
	for _, entry := range session.Standing.Entries {
		name, value, _ := strings.Cut(entry, "=")
		if name, ours := strings.CutPrefix(strings.ToLower(name), settings.Prefix); ours {
			given[name] = value
		}
	}
	var stored map[string]string
	if session.Standing.Obstacle != "" {
		err = errors.New(session.Standing.Obstacle)
	} else if session.Standing.Stored != "" {
		err = json.Unmarshal([]byte(session.Standing.Stored), &stored)
	}
	policy, invalid := configured.With(p.Typed, given, stored)
	maps.Copy(given, stored)
	return policy, given, errors.Join(err, invalid)
}

// spelling names a setting by its name in Postgres if the role's policy has it, since changing the flag alone may not help.
func (p *Policies) spelling(usual fault.Spelling, given map[string]string) fault.Spelling {
	return func(name fault.Setting) string {
		_, isGiven := given[string(name)]
		switch {
		case !isGiven:
			return usual(name)
		case slices.Contains(p.Typed, string(name)):
			return fault.AsSetting(name) + " with " + usual(name)
		}
		return fault.AsSetting(name)
	}
}
