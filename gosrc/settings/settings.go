// Package settings declares, once for Go, every setting of the extension and the flag that stands for it in the program.
//
// A field's tags give its name, its default as Postgres holds it, its range, what it is a list of, and the help of its flag.
// extension/settings.c defines the same for Postgres, and a test compares the two.
package settings

import "time"

// Prefix starts the name of each setting in Postgres.
const Prefix = "edb.endpoints_mcp_"

// Calls are the settings that a call obeys.
type Calls struct {
	Policy
	Toolsets               []string      `name:"toolsets" list:"names" default:"query, schema, semantic, materialize, diagnostics, transactions" help:"built-in toolsets to offer"`
	MaxConnections         int           `name:"max_connections" default:"32" min:"1" max:"10000" help:"the most calls that hold a connection at once"`
	ReuseConnections       bool          `name:"reuse_connections" default:"off" help:"let a connection serve later calls of the same login"`
	LoginFailuresPerMinute int           `name:"login_failures_per_minute" default:"30" min:"0" help:"refused logins for one address and role; 0 sets no limit"`
	ExportSpace            int64         `name:"export_space" default:"1048576" min:"1" unit:"kB" help:"the most bytes in all the saved files that the endpoint holds"`
	ImportDir              string        `name:"import_dir" help:"the directory that materialize may read files from"`
	ImportURLs             []string      `name:"import_urls" list:"prefixes" help:"URL prefixes that materialize may read from"`
	ImportMaxBytes         int64         `name:"import_max_bytes" default:"1048576" min:"1" unit:"kB" help:"the most bytes in one import"`
	ImportTimeout          time.Duration `name:"import_timeout" default:"600000" min:"1" help:"the most that one import may take"`
}

// Listener are the settings of the HTTP server.
type Listener struct {
	Enabled        bool     `name:"enabled" default:"on"`
	Host           string   `name:"host" default:"127.0.0.1"`
	Port           int      `name:"port" default:"8765"`
	TLSCert        string   `name:"tls_cert" help:"PEM file with the TLS certificate chain"`
	TLSKey         string   `name:"tls_key" help:"PEM file with the TLS private key"`
	Database       string   `name:"database" list:"names" default:"postgres" help:"databases to serve, if not just that of --dsn; the first answers at /mcp"`
	AllowedOrigins []string `name:"allowed_origins" list:"origins" help:"web origins to accept beside loopback"`
	TrustedProxies Networks `name:"trusted_proxies" list:"ranges" help:"addresses and CIDR ranges of proxies whose X-Forwarded-For is believed"`
	PublicURL      string   `name:"public_url" help:"what download links start with, if not the scheme and host that the caller used"`
	MetricsAddr    string   `name:"metrics_addr" help:"host:port at which to serve /metrics for Prometheus, with no login"`
	ConnectVia     string   `name:"connect_via" default:"auto"`
}

// Standalone are the flags of "mcp-endpoint serve" that the library has no setting for.
type Standalone struct {
	OAuthPassfile string   `name:"oauth_passfile" help:"file in libpq's format with the passwords of the roles that tokens log in as"`
	PlainHTTPFrom Networks `name:"plain_http_from" list:"ranges" help:"listen without TLS, for an ingress at these addresses and no other peer"`
}

// Postgres are the cluster's own settings, which say how to connect back to it.
type Postgres struct {
	Port              int      `name:"postgres.port"`
	SocketDirectories string   `name:"postgres.unix_socket_directories"`
	ListenAddresses   []string `name:"postgres.listen_addresses"`
	MaxConnections    int      `name:"postgres.max_connections"`
	SuperuserReserved int      `name:"postgres.superuser_reserved_connections"`
	Reserved          int      `name:"postgres.reserved_connections"`
}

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
