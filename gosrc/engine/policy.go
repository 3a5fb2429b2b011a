package engine

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// catalogToolset stands for all of the user's own tools in the setting tools.
const catalogToolset = "catalog"

// forSession returns the setup with the session's policy in place of the server's. Each policy is read once.
func (s *setup) forSession(session *pg.Session) *setup {
	var key strings.Builder
	for _, name := range settings.PolicyNames {
		key.WriteString(session.Reported[name] + "\x00")
	}
	if known, found := s.byPolicy.Load(key.String()); found {
		return known.(*setup)
	}
	made := *s
	made.Policy, made.policyErr = settings.ReadReported(session.Reported)
	s.byPolicy.Store(key.String(), &made)
	return &made
}

// adoptPolicy makes the rest of the job obey the policy that came with the login. It sends nothing to Postgres.
func (j *job) adoptPolicy() error {
	if !j.FromFlags {
		j.setup = j.forSession(j.session)
		j.applyLimits()
	}
	if !j.allowsAddress() {
		return j.refuseAddress()
	}
	if err := j.policyFault(); err != nil {
		return fmt.Errorf("role %q cannot call, because its policy cannot be read: %w\nHINT: A superuser can correct it with ALTER ROLE ... SET.",
			j.caller.Role, err)
	}
	return nil
}

// policyFault also finds a value that was stored while the library was not loaded, and so was never checked.
// Postgres only warns of that one, and reports the default in its place.
func (j *job) policyFault() error {
	for _, warning := range j.session.Warnings {
		if strings.Contains(warning, settings.Prefix) && !j.FromFlags {
			return errors.New(warning)
		}
	}
	return j.policyErr
}

// applyLimits puts the limits of the job's setup in force. The timeout counts from the job's start.
func (j *job) applyLimits() {
	j.call.Limits, j.call.Offers = &j.Calls, j.offers
	j.call.Out.LimitEscaped(j.request.RoomForText(j.MaxResultBytes))
	limit := j.timeout()
	if j.timer != nil {
		j.timer.Stop()
	}
	j.timer = time.AfterFunc(limit.after-time.Since(j.started), func() { j.call.Cancel(limit) })
}

func (j *job) allowsAddress() bool {
	if len(j.AllowedAddresses) == 0 || j.caller.Address == "" { // A caller on stdio has none.
		return true
	}
	address, _ := netip.ParseAddr(j.caller.Address) // One that does not parse is in no range.
	return j.AllowedAddresses.Has(address)
}

// refuseAddress answers as Postgres does to a wrong password, so that nobody can try passwords from the wrong place.
func (j *job) refuseAddress() error {
	j.session = nil
	if j.audit.anonymous.Allow() {
		j.audit.log(fmt.Sprintf("mcp_endpoint: role %s was refused, because client %s is not in its edb.endpoints_mcp_allowed_addresses",
			asciiJSON(j.caller.Role), asciiJSON(j.caller.Address)))
	}
	if j.caller.HasToken() { // Nobody can guess one, so its holder may know.
		return pg.Refusal("login refused: this role may not call from your address (edb.endpoints_mcp_allowed_addresses)")
	}
	return &pg.Error{PgError: pgconn.PgError{
		SeverityUnlocalized: "FATAL", Code: "28P01", Message: `password authentication failed for user "` + j.caller.Role + `"`,
	}}
}

// authorize refuses a call that the policy rules out by the tool's name alone, before anything is looked up.
func (j *job) authorize() error {
	builtin := j.builtins[j.name]
	if j.offers(j.name) || (builtin == nil || builtin.YieldsName) && j.Tools.Has(j.name, catalogToolset) {
		return nil
	}
	return j.notOffered()
}

// authorizeResolved settles a name that both a built-in tool and a user's may have, when the policy offers only one of them.
func (j *job) authorizeResolved() error {
	toolset := catalogToolset
	if j.tool == j.builtins[j.name] {
		toolset = j.toolsetOf[j.name]
	}
	if !j.Tools.Has(j.name, toolset) {
		return j.notOffered()
	}
	return nil
}

func (j *job) notOffered() error {
	return fmt.Errorf("tool '%.100s' is not available to role %q (edb.endpoints_mcp_tools)\nHINT: List the tools to see which are.",
		j.name, j.caller.Role)
}

// offers reports whether both the server's toolsets and the policy have this built-in tool.
func (s *setup) offers(name string) bool {
	return s.builtins[name] != nil && s.Tools.Has(name, s.toolsetOf[name])
}
