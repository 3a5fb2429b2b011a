package engine

import "mcp_endpoint/gosrc/changes"

// Without the library, whoever knows the password of a token's role can log in to Postgres with any claims. And any role
// may set its own password, which counts as a schema change. Any other schema change could make a trigger that sets it.
// So such a role may change no schema unless its own policy allows that. A person's yes is not enough.

const tokenDDLAdvice = "People who sign in cannot change the schema, since that would let them set their role's password."

func (j *job) hasPasswordFromFile() bool { return j.caller.HasToken() && j.caller.Password != "" }

func (j *job) withholdDDL(found *foundPolicy) {
	if j.hasPasswordFromFile() && found.given[string(ddlSetting)] == "" {
		found.policy.AllowDDL, found.given[string(ddlSetting)] = false, "off"
	}
}

func (j *job) risksPassword(charged *changes.Summary) bool {
	return charged.SchemaChanged && !j.AllowDDL && j.hasPasswordFromFile()
}
