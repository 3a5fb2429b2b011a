package settings

// OAuth are the settings for signing in with an identity provider. They need the library, so they have no flags.
type OAuth struct {
	Issuer      string   `name:"oauth_issuer"`
	ResourceURL string   `name:"oauth_resource_url"`
	Audience    string   `name:"oauth_audience"`
	Scopes      []string `name:"oauth_scopes"`
	RoleClaim   string   `name:"oauth_role_claim" default:"preferred_username"`
	Roles       string   `name:"oauth_roles"`
	Claims      []string `name:"oauth_claims" default:"sub"`
}
