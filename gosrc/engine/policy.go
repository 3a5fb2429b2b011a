package engine

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

// In the setting tools, these stand for all of the user's own tools, and for those that are read-only.
const catalogToolset, catalogReadToolset = "catalog", "catalog_read"

// adoptPolicy makes the rest of the job obey the caller's policy.
func (j *job) adoptPolicy() error {
	found := j.findPolicy()
	j.Policy = found.policy
	if len(found.given) > 0 {
		own := *j.setup
		own.spell = j.policies.spelling(j.spell, found.given)
		j.setup, j.call.Spell = &own, own.spell
	}
	j.applyLimits()
	switch {
	case !j.allowsAddress():
		return j.refuseAddress()
	case found.err != nil:
		return fault.New("role %q cannot call, because its policy cannot be read: %w", j.caller.Role, found.err).
			WithHint("An administrator can correct a value with aidb.set_policy, and mend the schema with mcp-endpoint install.")
	}
	return j.policies.admit(j.caller.Role, j.session.Standing)
}

// applyLimits puts the job's limits in force. The timeout counts from the job's start.
func (j *job) applyLimits() {
	j.call.Out.Limit(j.MaxResultBytes, j.request.RoomForText(j.MaxResultBytes))
	timeout, setting := j.timeout()
	if j.timer != nil {
		j.timer.Stop()
	}
	j.timer = time.AfterFunc(timeout-time.Since(j.started), func() {
		j.call.Cancel(fault.New("%w of %s (%s)", errTimeout, timeout, setting))
	})
}

// timeout is how long the call may take, and the setting that says so.
func (j *job) timeout() (time.Duration, fault.Setting) {
	if j.tool != nil && j.tool.Imports {
		return j.ImportTimeout, "import_timeout"
	}
	return j.CallTimeout, "call_timeout"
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
	const setting = fault.Setting("allowed_addresses")
	j.session = nil
	if j.audit.anonymous.Allow() {
		j.audit.log(fmt.Sprintf("mcp_endpoint: role %s was refused, because client %s is not in its %s",
			asciiJSON(j.caller.Role), asciiJSON(j.caller.Address), j.spell(setting)))
	}
	if j.caller.HasToken() { // A token cannot be guessed, so its holder may learn the true reason.
		return pg.Refusal("login refused: this role may not call from your address (%s)", setting)
	}
	return &pg.Error{PgError: pgconn.PgError{
		SeverityUnlocalized: "FATAL", Code: "28P01", Message: `password authentication failed for user "` + j.caller.Role + `"`,
	}}
}

// authorize refuses a tool that the policy rules out, before anything is looked up.
func (j *job) authorize() error { return j.authorizeAs(true) }

// authorizeEffect asks again once it is known whether the tool writes.
func (j *job) authorizeEffect() error { return j.authorizeAs(j.tool.Effect == tools.Reads) }

func (j *job) authorizeAs(readOnly bool) error {
	if j.offers(j.name) || j.builtins[j.name] == nil && j.offersOwn(j.name, readOnly) {
		return nil
	}
	return fault.New("tool '%.100s' is not available to role %q (%s)", j.name, j.caller.Role, fault.Setting("tools")).
		WithHint("List the tools to see which are.")
}

// offersOwn reports whether the policy has this tool of the catalog.
func (j *job) offersOwn(name string, readOnly bool) bool {
	if readOnly {
		return j.Tools.Has(name, catalogToolset, catalogReadToolset)
	}
	return j.Tools.Has(name, catalogToolset)
}

// offers reports whether both the server's toolsets and the policy have this built-in tool.
func (j *job) offers(name string) bool {
	return j.builtins[name] != nil && j.Tools.Has(name, j.toolsetOf[name])
}
