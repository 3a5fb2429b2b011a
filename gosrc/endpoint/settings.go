package endpoint

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools/materialize"
	"mcp_endpoint/gosrc/transport"
)

// spareConnections of Postgres's ordinary ones are never taken, whatever max_connections says.
const spareConnections = 2

const keptCertificate = "the certificate that was being served stays"

// config is the supervisor's settings, checked.
type config struct {
	enabled bool
	address string
	tls     *tls.Config
	site    transport.Site
	engine  engine.Settings
}

func (c *config) url() string {
	if c.tls == nil {
		return "http://" + c.address + "/mcp"
	}
	return "https://" + c.address + "/mcp"
}

// readSettings fails on a setting that cannot work. Where it is safe to serve on, with less than was asked for or with
// the certificate that is being served, it only warns.
func readSettings(line []byte, serving *tls.Config, warn func(error)) (read *config, err error) {
	values := map[string]string{"postgres.reserved_connections": "0"} // PostgreSQL 15 has no such setting.
	if err := json.Unmarshal(line, &values); err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	var (
		listener settings.Listener
		calls    settings.Calls
		oauth    settings.OAuth
		postgres settings.Postgres
	)
	if err := settings.Read(values, &listener, &calls, &oauth, &postgres); err != nil || !listener.Enabled {
		return &config{}, err
	}
	if read, err = listenerConfig(listener, serving, warn); err != nil {
		return nil, err
	}
	if err := engine.CheckToolsets(calls.Toolsets); err != nil {
		warn(leftOut("toolsets", err))
	}
	if err := materialize.CheckPrefixes(calls.ImportURLs); err != nil {
		warn(leftOut("import_urls", err))
	}
	if err := read.useOAuth(oauth, listener.ConnectVia != "tcp" && postgres.SocketDirectories != ""); err != nil {
		warn(fmt.Errorf("%w (OAuth stays off)", err))
	}
	calls.MaxConnections = connectionsWithin(postgres, calls.MaxConnections)
	read.engine.Calls = calls
	read.engine.Server, err = localServer(listener.ConnectVia, postgres)
	return read, err
}

func (c *config) useOAuth(given settings.OAuth, overSocket bool) error {
	oauth, err := auth.NewOAuth(given)
	if oauth == nil {
		return err
	}
	if !overSocket {
		return settings.Invalid("oauth_issuer", errors.New("tokens log in over the Unix socket, "+
			"so unix_socket_directories cannot be empty, nor edb.endpoints_mcp_connect_via be tcp"))
	}
	c.site.OAuth, c.site.Origins = oauth, append(c.site.Origins, oauth.Resource)
	return nil
}

// leftOut is for lists that allow things, where an entry that matches nothing can only allow less.
func leftOut(setting string, err error) error {
	return settings.Invalid(setting, fmt.Errorf("%w (only valid entries count)", err))
}

func listenerConfig(listener settings.Listener, serving *tls.Config, warn func(error)) (read *config, err error) {
	host := listener.Host
	if host == "*" {
		host = "::"
	}
	read = &config{enabled: true, address: net.JoinHostPort(host, strconv.Itoa(listener.Port))}
	read.site.TrustedProxies = listener.TrustedProxies
	if read.tls, err = tlsConfig(listener, serving, warn); err != nil {
		return nil, err
	}
	if read.tls == nil && !pg.IsLoopback(host) {
		return nil, settings.Invalid("host", fmt.Errorf("%q is not loopback, so passwords would cross the network; "+
			"set edb.endpoints_mcp_tls_cert and edb.endpoints_mcp_tls_key", listener.Host))
	}
	for _, entry := range listener.AllowedOrigins {
		if origin, err := transport.ParseOrigin(entry); err != nil {
			warn(leftOut("allowed_origins", err))
		} else {
			read.site.Origins = append(read.site.Origins, origin)
		}
	}
	if read.site.Databases, err = splitNames(listener.Database, true); err != nil || len(read.site.Databases) == 0 {
		return nil, settings.Invalid("database", errors.New("expected one or more names, separated by commas as in search_path"))
	}
	return read, nil
}

// tlsConfig keeps the pair that is being served if the files are no pair, as they are not while one of them is being replaced.
func tlsConfig(listener settings.Listener, serving *tls.Config, warn func(error)) (*tls.Config, error) {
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
		if err = settings.Invalid("tls_cert and edb.endpoints_mcp_tls_key", err); serving == nil {
			return nil, err
		}
		warn(fmt.Errorf("%w; %s", err, keptCertificate))
		return serving, nil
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

func connectionsWithin(postgres settings.Postgres, wanted int) int {
	room := postgres.MaxConnections - postgres.SuperuserReserved - postgres.Reserved - engine.UrgentConnections - spareConnections
	return max(1, min(wanted, room))
}

func localServer(via string, postgres settings.Postgres) (*pg.Server, error) {
	// Postgres has started, so this list of its own is well formed.
	socketDirs, _ := splitNames(postgres.SocketDirectories, false)
	socketDir, loopback := append(socketDirs, "")[0], loopbackAmong(postgres.ListenAddresses)
	switch {
	case via == "socket" && socketDir == "":
		return nil, settings.Invalid("connect_via", errors.New("unix_socket_directories is empty"))
	case via == "tcp" && loopback == "":
		return nil, settings.Invalid("connect_via", errors.New("listen_addresses has no loopback address"))
	case via == "socket":
		loopback = ""
	case via == "tcp":
		socketDir = ""
	}
	return pg.LocalServer(socketDir, loopback, postgres.Port)
}

// loopbackAmong picks a loopback address that Postgres listens on, if any. On another, a stranger could be listening for passwords.
func loopbackAmong(listenAddresses []string) string {
	for _, address := range listenAddresses {
		switch {
		case address == "*" || address == "0.0.0.0":
			return "127.0.0.1"
		case address == "::":
			return "::1"
		case pg.IsLoopback(address):
			return address
		}
	}
	return ""
}

var listedName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^",\s][^",]*?))\s*(?:,|$)`)

// splitNames reads a list in Postgres's manner: commas, optional double quotes, and maybe lower case for the unquoted.
func splitNames(list string, fold bool) (names []string, err error) {
	for strings.TrimSpace(list) != "" {
		match := listedName.FindStringSubmatch(list)
		if match == nil {
			return nil, errors.New("invalid list syntax")
		}
		if fold {
			match[2] = sqltext.LowerASCII(match[2])
		}
		names, list = append(names, strings.ReplaceAll(match[1], `""`, `"`)+match[2]), list[len(match[0]):]
	}
	return names, nil
}
