package pg

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/xdg-go/stringprep"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/sqltext"
)

// passwordMethods are the ways of logging in that prove who the caller is. Any other would prove who this process is.
const passwordMethods = "scram-sha-256,md5,password"

// What to do when the wrong line of pg_hba.conf has matched.
const (
	socketAdvice = "For password logins add `local all +aidb_users scram-sha-256` to pg_hba.conf, " +
		"above `local all all peer` and below the line for postgres, then reload. " +
		"If that file is not yours to change, set edb.endpoints_mcp_connect_via = 'tcp'."
	loopbackAdvice = "For password logins add `host all +aidb_users samehost scram-sha-256` to pg_hba.conf, " +
		"above any other `host` line that matches, then reload."
	sharedAdvice = "The first line of pg_hba.conf that matches the role, coming from where mcp-endpoint runs, must ask for a password."
)

// Login says who connects, and to what.
type Login struct {
	Database, Role, Password string
	// Remote is set for a caller from off loopback, whom pg_hba.conf cannot tell from a local one.
	Remote bool
	// Token takes the place of Password with the library. Without it, Password is that of the Passfile.
	Token
}

// Server is a way to reach one Postgres cluster.
type Server struct {
	template *pgconn.Config
	// local means that this process runs as the cluster's OS user, and so can signal its backends.
	local bool
	// hbaAdvice is set if the logins are those of callers, and not the user's own.
	hbaAdvice string
	// dsn is empty for a local server.
	dsn string
	// sending is how many settings the last login could bring: sendAll, or fewer.
	sending atomic.Int32
}

func (s *Server) shared() bool { return s.hbaAdvice != "" }

// LocalServer is the cluster that this process lives in. It is reached through the socket directory, or else
// through the loopback address; either may be empty. Only logins whose password Postgres checks are accepted.
func LocalServer(socketDir, loopback string, port int) (*Server, error) {
	route, advice := "host=/ sslmode=disable", socketAdvice
	if socketDir == "" && loopback != "" {
		// TLS adds nothing on loopback, but a hostssl line may be the only one that matches.
		route, advice = fmt.Sprintf("host=%s port=%d sslmode=prefer", loopback, port), loopbackAdvice
	}
	template, err := pgconn.ParseConfig(route + " user=- passfile=/dev/null " + installationSetting + "=on require_auth=" + passwordMethods)
	if err != nil {
		return nil, err
	}
	template.DialFunc = func(ctx context.Context, _, _ string) (socket net.Conn, err error) {
		var dialer net.Dialer
		err = errors.New("it has neither a Unix socket nor a loopback address")
		if socketDir != "" {
			socket, err = dialer.DialContext(ctx, "unix", socketDir+"/.s.PGSQL."+strconv.Itoa(port))
		}
		if err != nil && loopback != "" {
			socket, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
		}
		return socket, err
	}
	return &Server{template: template, local: true, hbaAdvice: advice}, nil
}

// ServerAt is the cluster and login that a connection string and the PG* variables name, by libpq's rules.
func ServerAt(dsn string) (*Server, Login, error) {
	template, err := parseDSN(dsn)
	if err != nil {
		return nil, Login{}, err
	}
	return &Server{template: template, dsn: dsn}, Login{Database: cmp.Or(template.Database, template.User), Role: template.User, Password: template.Password}, nil
}

// SharedServerAt is like ServerAt, for callers who bring their own logins. Postgres must check their passwords,
// and those leave this machine only for a verified server, unless sslmode says otherwise.
func SharedServerAt(dsn string) (server *Server, database string, err error) {
	server, login, err := ServerAt(dsn)
	if err == nil && os.Getenv("PGSSLMODE") == "" && slices.ContainsFunc(routesOf(server.template), isRemote) {
		// The variable is the one source that both the string and a service file outrank.
		_ = os.Setenv("PGSSLMODE", "verify-full") // The name and the value are valid.
		server, login, err = ServerAt(dsn)
	}
	if err != nil {
		return nil, "", err
	}
	template := server.template
	server.hbaAdvice, template.Password, template.RequireAuth = sharedAdvice, "", cmp.Or(template.RequireAuth, passwordMethods)
	for method := range strings.SplitSeq(template.RequireAuth, ",") {
		if !slices.Contains(strings.Split(passwordMethods, ","), strings.TrimSpace(method)) {
			return nil, "", fmt.Errorf("require_auth may list only %s, so that each caller's password is checked", passwordMethods)
		}
	}
	if routes := routesOf(template); slices.ContainsFunc(routes, usesTLS) {
		setRoutes(template, slices.DeleteFunc(routes, func(route *pgconn.FallbackConfig) bool {
			return isPlain(route) && isRemote(route)
		}))
	}
	return server, login.Database, nil
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Ping reports whether Postgres accepts connections. Like pg_isready it needs no login, and it sends no password.
func (s *Server) Ping(ctx context.Context) error {
	config := s.template.Copy()
	config.RequireAuth, config.ChannelBinding = "none", "disable"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		return conn.Close(ctx)
	}
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok && reported.Code != cannotConnectNow || wrongMethod(err) {
		return nil
	}
	return s.loginError(Login{}, err)
}

func (s *Server) connect(ctx context.Context, login Login, application string, reuse bool) (*pgconn.PgConn, error) {
	// A NUL would end its field of the startup packet and begin another. Postgres would cut a longer name,
	// giving one role many spellings.
	if strings.ContainsRune(login.Role+login.Password, 0) || len(login.Role) > sqltext.MaxNameSize {
		return nil, Refusal("credentials cannot hold the NUL character, nor a role name of more than 63 bytes")
	}
	conn, err := s.start(ctx, login, application, reuse)
	if err != nil {
		return nil, s.loginError(login, err)
	}
	return conn, nil
}

func keepWarning(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.SeverityUnlocalized == "WARNING" {
		conn.CustomData()["warnings"] = append(warningsOf(conn), notice.Message)
	}
}

func warningsOf(conn *pgconn.PgConn) []string {
	warnings, _ := conn.CustomData()["warnings"].([]string)
	return warnings
}

// connectWithEitherSpelling makes up for pgconn, which does not prepare a password for SCRAM as Postgres does.
// So a password that SASLprep changes goes first in that form, and then as typed, which is what md5 needs.
func connectWithEitherSpelling(ctx context.Context, config *pgconn.Config) (*pgconn.PgConn, error) {
	typed := config.Password
	if prepared, err := stringprep.SASLprep.Prepare(typed); err == nil && prepared != typed {
		config.Password = prepared
		conn, err := pgconn.ConnectConfig(ctx, config)
		if reported, ok := errors.AsType[*pgconn.PgError](err); !ok || reported.Code != "28P01" && !poolerRefusedLogin(reported) {
			return conn, err
		}
		config.Password = typed
	}
	return pgconn.ConnectConfig(ctx, config)
}

func (s *Server) loginError(login Login, err error) error {
	if login.HasToken() && s.local {
		return tokenLoginError(login.Role, err)
	}
	if refusal := servedTokenError(login.Role, err); login.HasToken() && refusal != nil {
		return refusal
	}
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		matchedWrongLine := reported.Routine == "auth_failed" || reported.Routine == "ClientAuthentication"
		if s.shared() && reported.Code == "28000" && matchedWrongLine {
			reported.Hint = s.adviceFor(login.Role)
		}
		return &Error{PgError: *reported}
	}
	switch {
	case s.shared() && wrongMethod(err) && s.template.RequireAuth == passwordMethods:
		return Refusal("login refused: Postgres would admit role %q without checking its password", login.Role).WithHint("%s", s.adviceFor(login.Role))
	case s.shared() && !s.local && strings.Contains(err.Error(), "server refused TLS") && !slices.ContainsFunc(routesOf(s.template), isPlain):
		return fault.New("cannot connect to Postgres: it offers no TLS").WithHint("If passwords may cross this network as they are, add sslmode=disable to --dsn.")
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.New("cannot connect to Postgres: %w", errors.Unwrap(err)).
			WithHint("Put the provider's certificate authority in --dsn as sslrootcert=FILE, and use a host name that the certificate lists.")
	}
	return fmt.Errorf("cannot connect to Postgres: %w", errors.Unwrap(err))
}

func (s *Server) adviceFor(role string) string {
	if !s.local {
		return s.hbaAdvice
	}
	return s.hbaAdvice + " The line matches only after GRANT aidb_users TO " + sqltext.QuoteIdent(role) + "."
}

func isRemote(route *pgconn.FallbackConfig) bool {
	return !isSocket(route.Host) && !IsLoopback(route.Host)
}

func isPlain(route *pgconn.FallbackConfig) bool { return !usesTLS(route) }

// wrongMethod reports whether Postgres asked for a way of logging in that require_auth rules out. pgconn has no error value for this.
func wrongMethod(err error) bool { return strings.Contains(err.Error(), "require_auth check failed") }
