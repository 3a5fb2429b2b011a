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

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools/materialize"
	"mcp_endpoint/gosrc/transport"
)

// spareConnections of Postgres's ordinary ones are never taken, whatever max_connections says.
const spareConnections = 2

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

func readSettings(line []byte) (read *config, err error) {
	values := map[string]string{"postgres.reserved_connections": "0"} // PostgreSQL 15 has no such setting.
	if err := json.Unmarshal(line, &values); err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	var (
		listener settings.Listener
		calls    settings.Calls
		postgres settings.Postgres
	)
	if err := settings.Read(values, &listener, &calls, &postgres); err != nil || !listener.Enabled {
		return &config{}, err
	}
	if read, err = listenerConfig(listener); err != nil {
		return nil, err
	}
	if err := materialize.CheckPrefixes(calls.ImportURLs); err != nil {
		return nil, settings.Invalid("import_urls", err)
	}
	read.engine, err = engineSettings(calls, postgres)
	return read, err
}

func listenerConfig(listener settings.Listener) (read *config, err error) {
	host := listener.Host
	if host == "*" {
		host = "::"
	}
	read = &config{enabled: true, address: net.JoinHostPort(host, strconv.Itoa(listener.Port))}
	if read.tls, err = tlsConfig(listener); err != nil {
		return nil, err
	}
	if read.tls == nil && !transport.IsLoopback(host) {
		return nil, settings.Invalid("host", fmt.Errorf("%q is not loopback, so passwords would cross the network; "+
			"set edb.endpoints_mcp_tls_cert and edb.endpoints_mcp_tls_key", listener.Host))
	}
	if read.site.Origins, err = transport.ParseOrigins(listener.AllowedOrigins); err != nil {
		return nil, settings.Invalid("allowed_origins", err)
	}
	if read.site.Databases, err = splitNames(listener.Database, true); err != nil || len(read.site.Databases) == 0 {
		return nil, settings.Invalid("database", errors.New("expected one or more names, separated by commas as in search_path"))
	}
	return read, nil
}

func tlsConfig(listener settings.Listener) (*tls.Config, error) {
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
		return nil, settings.Invalid("tls_cert and edb.endpoints_mcp_tls_key", err)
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

func engineSettings(calls settings.Calls, postgres settings.Postgres) (engine.Settings, error) {
	// Postgres has started, so this list of its own is well formed.
	socketDirs, _ := splitNames(postgres.SocketDirectories, false)
	server, err := pg.LocalServer(append(socketDirs, "")[0], loopbackAmong(postgres.ListenAddresses), postgres.Port)
	room := postgres.MaxConnections - postgres.SuperuserReserved - postgres.Reserved - engine.UrgentConnections - spareConnections
	calls.MaxConnections = max(1, min(calls.MaxConnections, room))
	return engine.Settings{Calls: calls, Server: server}, err
}

// loopbackAmong picks a loopback address that Postgres listens on, if any. On another, a stranger could be listening for passwords.
func loopbackAmong(listenAddresses []string) string {
	for _, address := range listenAddresses {
		switch {
		case address == "*" || address == "0.0.0.0":
			return "127.0.0.1"
		case address == "::":
			return "::1"
		case transport.IsLoopback(address):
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
