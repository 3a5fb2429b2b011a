package settings

// OAuth are the settings for signing in with an identity provider.
type OAuth struct {
	Issuer      string   `name:"oauth_issuer" help:"the identity provider's issuer URL, which turns OAuth on"`
	ResourceURL string   `name:"oauth_resource_url" help:"the public URL of /mcp"`
	Audience    string   `name:"oauth_audience" help:"the audience that a token must have, if not that URL"`
	Scopes      []string `name:"oauth_scopes" list:"scopes" help:"scopes that a token must have"`
	RoleClaim   string   `name:"oauth_role_claim" help:"the claim that picks a token's role; OAuth stays off without it"`
	Roles       string   `name:"oauth_roles" list:"pairs" help:"value=role for that claim; with none, its value is the role"`
	Claims      []string `name:"oauth_claims" list:"names" default:"sub" help:"claims that SQL may read with aidb.claims()"`
}
