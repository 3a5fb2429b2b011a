package endpoint

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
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

const keptCertificate = "the certificate that was being served stays"

// Settings are all that an endpoint is told, by Postgres or by flags.
type Settings struct {
	settings.Listener
	Calls settings.Calls
	OAuth settings.OAuth
}

// check fails on a setting that cannot work. Where it is safe to serve on, with less than was asked for or with
// the certificate that is being served, it only warns.
func (e *endpoint) check(given Settings) (address string, site transport.Site, secured *tls.Config, err error) {
	host := given.Host
	if host == "*" {
		host = "::"
	}
	secured, err = e.tlsConfig(given.Listener)
	if err == nil && secured == nil && !pg.IsLoopback(host) {
		err = settings.Invalid("host", fault.New("%q is not loopback, so passwords would cross the network; set %s and %s",
			given.Host, fault.Setting("tls_cert"), fault.Setting("tls_key")))
	}
	if err == nil {
		site, err = e.siteOf(given)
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
		if invalid != nil && e.strict {
			err = settings.Invalid(setting, invalid)
		} else if invalid != nil {
			e.warn(settings.Invalid(setting, fault.New("%w (only valid entries count)", invalid)))
		}
	}
	leaveOut("toolsets", engine.CheckToolsets(given.Calls.Toolsets))
	leaveOut("import_urls", materialize.CheckPrefixes(given.Calls.ImportURLs))
	for _, entry := range given.AllowedOrigins {
		origin, invalid := transport.ParseOrigin(entry)
		leaveOut("allowed_origins", invalid)
		if invalid == nil {
			site.Origins = append(site.Origins, origin)
		}
	}
	oauth, invalid := auth.NewOAuth(given.OAuth)
	if oauth != nil {
		site.OAuth, site.Origins = oauth, append(site.Origins, oauth.Resource)
	} else if invalid != nil {
		e.warn(fault.New("%w (OAuth stays off)", invalid))
	}
	return site, err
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

// tlsConfig keeps the pair that is being served if the files are no pair, as they are not while one of them is being replaced.
func (e *endpoint) tlsConfig(listener settings.Listener) (*tls.Config, error) {
	if listener.TLSCert == "" && listener.TLSKey == "" {
		return nil, nil
	}
	certificate, err := readPEM("tls_cert", listener.TLSCert)
	if err != nil {
		return nil, err
	}
	key, err := readPEM("tls_key", listener.TLSKey)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		err = fault.New("%s and %s: %w", fault.Setting("tls_cert"), fault.Setting("tls_key"), err)
		if e.listener == nil || e.listener.tls.Load() == nil {
			return nil, err
		}
		e.warn(fault.New("%w; %s", err, keptCertificate))
		return e.listener.tls.Load(), nil
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}, nil
}

func readPEM(setting, path string) ([]byte, error) {
	if path == "" {
		return nil, settings.Invalid(setting, errors.New("it is empty, and TLS needs both a certificate and a key"))
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, settings.Invalid(setting, err)
	}
	return pem, nil
}
