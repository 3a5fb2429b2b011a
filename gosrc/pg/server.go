package pg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/xdg-go/stringprep"

	"mcp_endpoint/gosrc/sqltext"
)

const hbaAdvice = "For password logins add `local all +aidb_users scram-sha-256` to pg_hba.conf, " +
	"above `local all all peer` and below the line for postgres, then reload."

// Login says who connects, and to what.
type Login struct {
	Database, Role, Password string
	// Remote is set for a caller from off loopback, whom pg_hba.conf cannot tell from a local one.
	Remote bool
}

// Server is a way to reach one Postgres cluster.
type Server struct {
	template *pgconn.Config
	// local means that this process runs as the cluster's OS user, and so can signal its backends.
	local bool
}

// LocalServer is the cluster that this process lives in. It is reached through the socket directory, or else
// through the loopback address; either may be empty. Only logins whose password Postgres checks are accepted.
func LocalServer(socketDir, loopback string, port int) (*Server, error) {
	template, err := pgconn.ParseConfig("host=/ user=- passfile=/dev/null sslmode=disable require_auth=scram-sha-256,md5,password")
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
	return &Server{template: template, local: true}, nil
}

// ServerAt is the cluster and login that a connection string and the PG* variables name, by libpq's rules.
func ServerAt(dsn string) (*Server, Login, error) {
	template, err := pgconn.ParseConfig(dsn)
	if err != nil {
		return nil, Login{}, err
	}
	login := Login{Database: template.Database, Role: template.User, Password: template.Password}
	if login.Database == "" {
		login.Database = login.Role
	}
	return &Server{template: template}, login, nil
}

func (s *Server) connect(login Login, application string) (*pgconn.PgConn, error) {
	// A NUL would end its field of the startup packet and begin another. Postgres would cut a longer name,
	// giving one role many spellings.
	if strings.ContainsRune(login.Role+login.Password, 0) || len(login.Role) > sqltext.MaxNameSize {
		return nil, refusal("credentials cannot hold the NUL character, nor a role name of more than 63 bytes")
	}
	config := s.template.Copy()
	config.Database, config.User, config.Password = login.Database, login.Role, login.Password
	config.RuntimeParams["application_name"] = application
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["client_connection_check_interval"] = "1s"
	conn, err := connectWithEitherSpelling(config)
	config.Password = ""
	if err != nil {
		return nil, s.loginError(login, err)
	}
	return conn, conn.SyncConn(context.Background())
}

// connectWithEitherSpelling makes up for pgconn, which does not prepare a password for SCRAM as Postgres does.
// So a password that SASLprep changes goes first in that form, and then as typed, which is what md5 needs.
func connectWithEitherSpelling(config *pgconn.Config) (*pgconn.PgConn, error) {
	typed := config.Password
	if prepared, err := stringprep.SASLprep.Prepare(typed); err == nil && prepared != typed {
		config.Password = prepared
		conn, err := pgconn.ConnectConfig(context.Background(), config)
		if reported, ok := errors.AsType[*pgconn.PgError](err); !ok || reported.Code != "28P01" {
			return conn, err
		}
		config.Password = typed
	}
	return pgconn.ConnectConfig(context.Background(), config)
}

func (s *Server) loginError(login Login, err error) error {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		matchedWrongLine := reported.Routine == "auth_failed" || reported.Routine == "ClientAuthentication"
		if s.local && reported.Code == "28000" && matchedWrongLine {
			reported.Hint = hbaAdvice
		}
		return &Error{*reported}
	}
	// pgconn has no error value for this.
	if s.local && strings.Contains(err.Error(), "require_auth check failed") {
		return refusal(fmt.Sprintf("login refused: Postgres would admit role %q without checking its password\nHINT: %s",
			login.Role, hbaAdvice))
	}
	return fmt.Errorf("cannot connect to Postgres: %w", errors.Unwrap(err))
}

// terminate ends a backend that ignored its cancel. Its socket is still open, so the pid is still its own.
func (s *Server) terminate(ctx context.Context, pid uint32) error {
	if s.local {
		process, err := os.FindProcess(int(pid))
		if err != nil {
			return err
		}
		return errors.Join(process.Signal(syscall.SIGTERM), process.Release())
	}
	conn, err := pgconn.ConnectConfig(ctx, s.template)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, fmt.Sprintf("SELECT pg_catalog.pg_terminate_backend(%d)", pid)).ReadAll()
	return errors.Join(err, conn.Close(ctx))
}
