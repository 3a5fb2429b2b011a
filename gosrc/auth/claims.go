package auth

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4/jwt"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// maxClaimsSize leaves room for the rest of a startup packet. Postgres hangs up on one of over 10,000 bytes, with no error.
const maxClaimsSize = 8000

// claims are a token's, or those of an object in it. They stay JSON, so that a number reaches SQL exactly.
type claims map[string]json.RawMessage

// at follows a dotted path. A name that has dots of its own, such as a URL, is tried whole first.
func (c claims) at(path string) json.RawMessage {
	if value, found := c[path]; found {
		return value
	}
	outer, rest, _ := strings.Cut(path, ".")
	var inner claims
	if json.Unmarshal(c[outer], &inner) != nil {
		return nil
	}
	return inner.at(rest)
}

// texts reads a claim that is a string or a list of strings. Any other holds none.
func (c claims) texts(path string) []string {
	var texts jwt.Audience // That claim has the same two forms.
	if json.Unmarshal(c.at(path), &texts) != nil {
		return nil
	}
	return texts
}

func (c claims) words(path string) []string {
	return strings.Split(strings.Join(c.texts(path), " "), " ")
}

// identityOf gives a good token its role and the claims for SQL. A refusal here is no Denial, which would have the client sign in again in vain.
func (o *OAuth) identityOf(registered jwt.Claims, all claims) (who Identity) {
	chosen := claims{}
	for _, path := range o.settings.Claims {
		if value := all.at(path); value != nil {
			chosen[path] = value
		}
	}
	text, _ := json.Marshal(chosen) // They were read as JSON.
	who.Subject, who.Expires = registered.Subject, registered.Expiry.Time().Add(leeway)
	if len(text) > maxClaimsSize {
		who.Refusal = pg.Refusal("login refused: the token's claims for SQL take %d bytes, and the limit is %d", len(text), maxClaimsSize).
			WithHint("Name fewer in %s.", fault.Setting("oauth_claims"))
		return who
	}
	who.Claims = string(text)
	who.Role, who.Refusal = o.roleOf(all)
	return who
}

func (o *OAuth) roleOf(all claims) (string, error) {
	name := o.settings.RoleClaim
	values := all.texts(name)
	for _, rule := range o.roles {
		if slices.Contains(values, rule.value) {
			return rule.role, nil
		}
	}
	switch {
	case len(values) == 0 && (all.at("_claim_names."+name) != nil || name == "groups" && all["hasgroups"] != nil):
		return "", pg.Refusal("login refused: the provider left the claim %q out of the token, as Entra does for a person in over 200 groups", name).
			WithHint("Have it send only the groups assigned to the application, or assign app roles and set %s to roles.", fault.Setting("oauth_role_claim"))
	case len(values) == 0 || slices.Equal(values, []string{""}):
		return "", pg.Refusal("login refused: the token has no text in its claim %q, which picks the role", name).
			WithHint("Have the provider put that claim in access tokens, or name another in %s.", fault.Setting("oauth_role_claim"))
	case len(o.roles) == 0 && all.at(name)[0] == '"':
		return values[0], nil
	}
	return "", pg.Refusal("login refused: the token's claim %q maps to no role; it holds %.200s", name, all.at(name)).
		WithHint("Add a pair value=role to %s.", fault.Setting("oauth_roles"))
}

// roleRule is one pair of the setting oauth_roles.
type roleRule struct{ value, role string }

// readRoleRules needs double quotes around a side of a pair that holds a comma or an equals sign.
func readRoleRules(list string) (rules []roleRule, err error) {
	for _, pair := range settings.Split(list, ",") {
		sides := settings.Split(pair, "=")
		value, hasValue := settings.Unquote(append(sides, "")[0])
		role, hasRole := settings.Unquote(append(sides, "", "")[1])
		if len(sides) != 2 || !hasValue || !hasRole || strings.HasSuffix(pair, "=") {
			return nil, fmt.Errorf("expected pairs such as value=role, separated by commas, at %q", pair)
		}
		rules = append(rules, roleRule{value, role})
	}
	return rules, nil
}
