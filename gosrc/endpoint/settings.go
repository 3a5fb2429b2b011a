package endpoint

import (
	"crypto/tls"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools/materialize"
	"mcp_endpoint/gosrc/transport"
)

var publicURL = regexp.MustCompile(`^(https?://[^/?#@\s]+[^?#\s]*)?$`)

// Settings are all that an endpoint is told, by Postgres or by flags.
type Settings struct {
	settings.Listener
	Calls      settings.Calls
	OAuth      settings.OAuth
	Standalone settings.Standalone
}

// check fails on a setting that cannot work. Where it is safe to serve on, with less than was asked for or with
// the certificate that is being served, it only warns.
func (e *endpoint) check(given Settings, server *pg.Server) (address string, site transport.Site, secured *tls.Config, err error) {
	host := given.Host
	if host == "*" {
		host = "::"
	}
	secured, err = e.tlsConfig(given.Listener)
	switch behindIngress := len(given.Standalone.PlainHTTPFrom) > 0; {
	case err != nil:
	case secured != nil && behindIngress:
		err = errors.New("--plain-http-from is for listening without TLS, so it does not go with --tls-cert")
	case secured == nil && !behindIngress && !pg.IsLoopback(host):
		exposed := fault.New("%q is not loopback, so passwords would cross the network; set %s and %s",
			given.Host, fault.Setting("tls_cert"), fault.Setting("tls_key"))
		if e.standalone {
			exposed = exposed.WithHint("Behind an ingress that ends TLS, name its addresses in --plain-http-from.")
		}
		err = settings.Invalid("host", exposed)
	default:
		site, err = e.siteOf(given)
		site.BehindIngress = behindIngress
	}
	if err == nil {
		err = e.addOAuth(&site, given, server)
	}
	return net.JoinHostPort(host, strconv.Itoa(given.Port)), site, secured, err
}

func (e *endpoint) siteOf(given Settings) (site transport.Site, err error) {
	site = transport.Site{Databases: databaseNames(given.Database), TrustedProxies: given.TrustedProxies, Spell: e.spell}
	if site.Databases == nil {
		return site, settings.Invalid("database", errors.New("expected one or more names, separated by commas as in search_path"))
	}
	// These lists allow things, so an entry that matches nothing can only allow less.
	leaveOut := func(setting string, invalid error) {
		if invalid != nil && e.standalone {
			err = settings.Invalid(setting, invalid)
		} else if invalid != nil {
			e.warn(settings.Invalid(setting, fault.New("%w (only valid entries count)", invalid)))
		}
	}
	leaveOut("toolsets", engine.CheckToolsets(given.Calls.Toolsets))
	leaveOut("import_urls", materialize.CheckPrefixes(given.Calls.ImportURLs))
	if publicURL.MatchString(given.PublicURL) {
		site.PublicURL = strings.TrimRight(given.PublicURL, "/")
	} else {
		leaveOut("public_url", errors.New("expected a URL such as https://mcp.example.com"))
	}
	for _, entry := range given.AllowedOrigins {
		origin, invalid := transport.ParseOrigin(entry)
		leaveOut("allowed_origins", invalid)
		if invalid == nil {
			site.Origins = append(site.Origins, origin)
		}
	}
	return site, err
}

func (e *endpoint) addOAuth(site *transport.Site, given Settings, server *pg.Server) (err error) {
	site.OAuth, err = auth.NewOAuth(given.OAuth)
	switch passfile := given.Standalone.OAuthPassfile; {
	case errors.Is(err, auth.ErrNoRoleClaim), err != nil && !e.standalone:
		e.warn(fault.New("%w (OAuth stays off)", err))
		return nil
	case err != nil:
		return err
	case site.OAuth == nil && passfile != "":
		return errors.New("--oauth-passfile has no use without --oauth-issuer")
	case site.OAuth == nil:
		return nil
	case e.standalone && passfile == "":
		return errors.New("--oauth-issuer needs --oauth-passfile, with the passwords of the roles that tokens log in as")
	case e.standalone:
		site.Passfile, err = server.OpenPassfile(passfile, e.warn)
	}
	site.Origins = append(site.Origins, site.OAuth.Resource)
	return err
}

// databaseNames reads a list as search_path is read. It returns nil if that is malformed.
func databaseNames(list string) (names []string) {
	for _, part := range settings.Split(list, ",") {
		if !strings.HasPrefix(part, `"`) {
			part = sqltext.LowerASCII(part)
		}
		name, valid := settings.Unquote(part)
		if !valid {
			return nil
		}
		names = append(names, name)
	}
	return names
}
