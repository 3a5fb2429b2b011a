package endpoint

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/materialize"
	"mcp_endpoint/gosrc/transport"
)

const (
	settingPrefix = "edb.endpoints_mcp_"
	// spareConnections of Postgres's ordinary ones are never taken, whatever max_connections says.
	spareConnections = 2
)

// settings are the supervisor's, checked.
type settings struct {
	enabled bool
	address string
	tls     *tls.Config
	site    transport.Site
	engine  engine.Settings
}

func (s *settings) url() string {
	if s.tls == nil {
		return "http://" + s.address + "/mcp"
	}
	return "https://" + s.address + "/mcp"
}

// rawSettings are as Postgres holds them: by short name, in base units, with numbers already in range.
type rawSettings map[string]string

func (r rawSettings) number(name string) int {
	number, _ := strconv.Atoi(r[name])
	return number
}

func (r rawSettings) duration(name string) time.Duration {
	return time.Duration(r.number(name)) * time.Millisecond
}

func badSetting(name string, err error) error {
	return fmt.Errorf("%s%s: %w", settingPrefix, name, err)
}

func readSettings(line []byte) (*settings, error) {
	var raw rawSettings
	if err := json.Unmarshal(line, &raw); err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	if raw["enabled"] != "on" {
		return &settings{}, nil
	}
	host := raw["host"]
	if host == "*" {
		host = "::"
	}
	read := &settings{enabled: true, address: net.JoinHostPort(host, raw["port"])}

	var err error
	if read.tls, err = raw.tlsConfig(); err != nil {
		return nil, err
	}
	if read.tls == nil && !transport.IsLoopback(host) {
		return nil, badSetting("host", fmt.Errorf("%q is not loopback, so passwords would cross the network; set %stls_cert and %[2]stls_key",
			raw["host"], settingPrefix))
	}
	if read.site.Origins, err = transport.ParseOrigins(splitWords(raw["allowed_origins"])); err != nil {
		return nil, badSetting("allowed_origins", err)
	}
	if read.site.Databases, err = splitNames(raw["database"], true); err != nil || len(read.site.Databases) == 0 {
		return nil, badSetting("database", errors.New("expected one or more names, separated by commas as in search_path"))
	}
	if err := materialize.CheckPrefixes(splitWords(raw["import_urls"])); err != nil {
		return nil, badSetting("import_urls", err)
	}
	read.engine, err = raw.engineSettings()
	return read, err
}

func (r rawSettings) tlsConfig() (*tls.Config, error) {
	if r["tls_cert"] == "" && r["tls_key"] == "" {
		return nil, nil
	}
	pem := map[string][]byte{}
	for _, name := range []string{"tls_cert", "tls_key"} {
		if r[name] == "" {
			return nil, badSetting(name, errors.New("it is empty, and TLS needs both a certificate and a key"))
		}
		var err error
		if pem[name], err = os.ReadFile(r[name]); err != nil {
			return nil, badSetting(name, err)
		}
	}
	pair, err := tls.X509KeyPair(pem["tls_cert"], pem["tls_key"])
	if err != nil {
		return nil, badSetting("tls_cert and "+settingPrefix+"tls_key", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}, nil
}

func (r rawSettings) engineSettings() (engine.Settings, error) {
	// Postgres has started, so this list of its own is well formed.
	socketDirs, _ := splitNames(r["postgres.unix_socket_directories"], false)
	server, err := pg.LocalServer(append(socketDirs, "")[0], r.postgresLoopback(), r.number("postgres.port"))
	room := r.number("postgres.max_connections") - r.number("postgres.superuser_reserved_connections") -
		r.number("postgres.reserved_connections") - engine.UrgentConnections - spareConnections

	toolsets := splitWords(strings.ToLower(r["toolsets"]))
	if slices.Equal(toolsets, []string{"all"}) {
		toolsets = engine.ToolsetNames()
	}
	return engine.Settings{
		Options: pg.Options{Server: server, MaxConnections: max(1, min(r.number("max_connections"), room)), Reuse: r["reuse_connections"] == "on"},
		Limits: tools.Limits{
			MaxRows: r.number("max_rows"), MaxResultBytes: r.number("max_result_bytes"),
			ImportDir: r["import_dir"], ImportURLs: splitWords(r["import_urls"]), ImportMaxBytes: int64(r.number("import_max_bytes")) << 10,
		},
		Toolsets:               toolsets,
		CallTimeout:            r.duration("call_timeout"),
		ImportTimeout:          r.duration("import_timeout"),
		LoginFailuresPerMinute: r.number("login_failures_per_minute"),
		LogCalls:               r["log_calls"],
	}, err
}

// postgresLoopback is a loopback address that Postgres listens on, if any. On another, a stranger could be listening for passwords.
func (r rawSettings) postgresLoopback() string {
	for _, address := range splitWords(r["postgres.listen_addresses"]) {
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

func splitWords(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(", \t\r\n\"", r) })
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
