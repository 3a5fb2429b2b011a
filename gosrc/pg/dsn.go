package pg

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/fault"
)

// keyword is a connection parameter of libpq that pgconn does not know, and would send to the server as a setting.
type keyword struct {
	variable string
	// only lists the values that can be honoured, where some cannot.
	only []string
}

var keywords = map[string]keyword{
	"hostaddr": {variable: "PGHOSTADDR"}, "sslcrl": {variable: "PGSSLCRL"}, "sslcrldir": {variable: "PGSSLCRLDIR"},
	"ssl_min_protocol_version": {variable: "PGSSLMINPROTOCOLVERSION"}, "ssl_max_protocol_version": {variable: "PGSSLMAXPROTOCOLVERSION"},
	"keepalives": {}, "keepalives_idle": {}, "keepalives_interval": {}, "keepalives_count": {}, "tcp_user_timeout": {},

	// Nothing here depends on these.
	"fallback_application_name": {}, "sslcompression": {}, "gsslib": {}, "gssdelegation": {},

	"gssencmode":         {"PGGSSENCMODE", []string{"disable", "prefer"}},
	"load_balance_hosts": {"PGLOADBALANCEHOSTS", []string{"disable"}},
	"requiressl":         {"PGREQUIRESSL", []string{"0"}},
	"replication":        {"", []string{"0", "false", "no", "off"}},
	"requirepeer":        {"PGREQUIREPEER", never},
	"sslkeylogfile":      {only: never}, "scram_client_key": {only: never}, "scram_server_key": {only: never},
	"oauth_issuer": {only: never}, "oauth_client_id": {only: never}, "oauth_client_secret": {only: never}, "oauth_scope": {only: never},
}

var never = []string{}

var errMalformed = fault.New("the connection string is malformed").
	WithHint("Write keywords as in host=db password='a b', or a URL as in postgres://me:a%%40b@db/shop, with its special characters percent-encoded.")

var tlsVersions = map[string]uint16{
	"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

// parseDSN reads a connection string and the PG* variables as libpq does, or names what it cannot honour.
func parseDSN(dsn string) (*pgconn.Config, error) {
	config, given, err := parseKeywords(dsn)
	if err == nil && given["hostaddr"] != "" && isSocket(config.Host) {
		// Without a host name pgconn has planned for a socket, and so for no TLS.
		config, given, err = parseKeywords(withHost(dsn, given["hostaddr"]))
	}
	if err != nil {
		return nil, err
	}
	routes := routesOf(config)
	err = errors.Join(useAddresses(routes, given["hostaddr"]), tuneSockets(config, given), restrictTLS(routes, given))
	setRoutes(config, routes)
	return config, err
}

// parseKeywords returns what pgconn makes of the string, and apart from that the values of the keywords that it does not know.
func parseKeywords(dsn string) (config *pgconn.Config, given map[string]string, err error) {
	if config, err = pgconn.ParseConfig(dsn); err != nil {
		return nil, nil, withoutDSN(err)
	}
	if isMisread(config) {
		return nil, nil, errMalformed
	}
	given = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		known, source := keywords[name], name
		value, inString := config.RuntimeParams[name]
		if !inString && known.variable != "" {
			value, source = os.Getenv(known.variable), name+" (from "+known.variable+")"
		}
		delete(config.RuntimeParams, name)
		// No error shows the value, which may be a secret.
		given[name] = value
		switch {
		case value == "" || known.only == nil || slices.Contains(known.only, value):
		case len(known.only) == 0:
			return nil, nil, fmt.Errorf("the connection parameter %s is not supported", source)
		default:
			return nil, nil, fmt.Errorf("the connection parameter %s is supported only as %s", source, strings.Join(known.only, " or "))
		}
	}
	return config, given, nil
}

// withoutDSN keeps only the reason of pgconn's error, which quotes the string and misses some spellings of a password.
func withoutDSN(err error) error {
	if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		failure.ConnString = ""
	}
	reason := strings.TrimPrefix(err.Error(), "cannot parse ``: ")
	if strings.HasPrefix(reason, "failed to parse as") {
		return errMalformed // This reason quotes the word that is out of place.
	}
	return errors.New("cannot use the connection string: " + reason)
}

// isMisread finds a password that has landed in the name of a host or a setting, from where it would reach a log.
// That comes of a bare @ in a URL's password, or of a scheme that libpq does not know.
func isMisread(config *pgconn.Config) bool {
	for name := range config.RuntimeParams {
		if strings.ContainsAny(name, ":/@") {
			return true
		}
	}
	return slices.ContainsFunc(routesOf(config), func(route *pgconn.FallbackConfig) bool {
		return !isSocket(route.Host) && strings.LastIndex(route.Host, "@") > 0
	})
}

// withHost relies on the rule that the last value of a keyword wins.
func withHost(dsn, host string) string {
	switch {
	case !strings.HasPrefix(dsn, "postgres://") && !strings.HasPrefix(dsn, "postgresql://"):
		return dsn + " host='" + host + "'"
	case strings.Contains(dsn, "?"):
		return strings.TrimSuffix(dsn, "&") + "&host=" + url.PathEscape(host)
	}
	return dsn + "?host=" + url.PathEscape(host)
}

// routesOf lists the attempts that a login makes: for each host one, or two where TLS is optional.
func routesOf(config *pgconn.Config) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
}

func setRoutes(config *pgconn.Config, routes []*pgconn.FallbackConfig) {
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = routes[0].Host, routes[0].Port, routes[0].TLSConfig, routes[1:]
}

func usesTLS(route *pgconn.FallbackConfig) bool { return route.TLSConfig != nil }

func isSocket(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	return network == "unix"
}

// useAddresses dials hostaddr in place of each host. The certificate is still checked against the host's name.
func useAddresses(routes []*pgconn.FallbackConfig, hostaddr string) error {
	if hostaddr == "" {
		return nil
	}
	addresses, perHost := strings.Split(hostaddr, ","), 1
	if len(routes) > 1 && usesTLS(routes[0]) != usesTLS(routes[1]) {
		perHost = 2
	}
	if len(routes) != perHost*len(addresses) || slices.ContainsFunc(routes, func(route *pgconn.FallbackConfig) bool { return isSocket(route.Host) }) {
		return errors.New("hostaddr needs one address for each host, and no socket among the hosts")
	}
	for i, route := range routes {
		address := addresses[i/perHost]
		if _, err := netip.ParseAddr(address); err != nil && address != "" {
			return fmt.Errorf("hostaddr: %q is not an IP address", address)
		}
		route.Host = cmp.Or(address, route.Host)
	}
	return nil
}

func tuneSockets(config *pgconn.Config, given map[string]string) (err error) {
	number := func(name, otherwise string) int {
		value, invalid := strconv.Atoi(strings.TrimSpace(cmp.Or(given[name], otherwise)))
		if invalid != nil || value > math.MaxInt32 {
			err = errors.Join(err, fmt.Errorf("%s: %q is not a whole number in range", name, given[name]))
		}
		return value
	}
	dialer := &net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable: number("keepalives", "1") != 0, Count: number("keepalives_count", "0"),
		Idle: time.Duration(number("keepalives_idle", "0")) * time.Second, Interval: time.Duration(number("keepalives_interval", "0")) * time.Second,
	}}
	limitUnacknowledged(dialer, number("tcp_user_timeout", "0"))
	config.DialFunc = dialer.DialContext
	return err
}

func restrictTLS(routes []*pgconn.FallbackConfig, given map[string]string) error {
	lowest, knownLowest := tlsVersions[strings.ToLower(given["ssl_min_protocol_version"])]
	highest, knownHighest := tlsVersions[strings.ToLower(given["ssl_max_protocol_version"])]
	if !knownLowest || !knownHighest {
		return errors.New("ssl_min_protocol_version and ssl_max_protocol_version take TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
	}
	for _, route := range routes {
		if usesTLS(route) {
			route.TLSConfig.MinVersion, route.TLSConfig.MaxVersion = lowest, highest
			if err := checkRevocations(route.TLSConfig, given["sslcrl"], given["sslcrldir"]); err != nil {
				return err
			}
		}
	}
	return nil
}
