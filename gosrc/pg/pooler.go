package pg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A server that is named by a connection string may be a pooler, such as PgBouncer, in any pool mode.
//
// A pooler takes its backend back at a ReadyForQuery outside a block, so it is never asked for one. The backend then
// serves this call alone, and the pooler closes it when we hang up. Nothing that the call has set reaches another client.
// No cancel request goes to a pooler either: PgBouncer 1.18 can crash on one that races with a hang-up.

const (
	// checkInterval makes a backend notice, also in mid-statement, that its client has gone.
	checkInterval, checkIntervalValue = "client_connection_check_interval", "1s"

	// A pid alone could name another backend by the time it is used, or one on another host.
	identifySQL = `SELECT pid, pg_catalog.extract('epoch', backend_start), SESSION_USER, pg_catalog.set_config('` + markSetting + `', NULL, true),
			pg_catalog.pg_has_role(SESSION_USER, pg_catalog.to_regrole('aidb_oauth'), 'MEMBER')`
	// A server on Windows cannot check.
	setIntervalSQL = `SELECT pg_catalog.set_config('` + checkInterval + `', '` + checkIntervalValue + `', false)
		WHERE pg_catalog.version() OPERATOR(pg_catalog.!~*) 'windows|mingw|visual c'`
	// A pooler hands the backend that ran this to its next client, so it must leave nothing set.
	terminateSQL = `SET LOCAL ROLE NONE; SELECT pg_catalog.pg_terminate_backend(pid, 2000) FROM pg_catalog.pg_stat_get_activity(%d)
		WHERE pg_catalog.extract('epoch', backend_start) OPERATOR(pg_catalog.=) %s`
)

// identity is how to find and end a backend on another machine.
type identity struct {
	login Login
	// started is the backend's start, in seconds. It is empty until the backend has told it.
	started string
	// pooled holds from the login until the backend has shown that no pooler stands before it.
	pooled bool
	// mayBeForTokens is set for any member of aidb_oauth, also an indirect one.
	mayBeForTokens bool
}

// identify asks the backend who it is. A pooler makes up the pid that it gives at the login. So does a proxy that
// starts a backend for each login, but that backend has the login's mark.
func (l *Loan) identify() error {
	var role string
	var proxied bool
	err := l.readStanding(identifySQL, func(row [][]byte) error {
		pid, err := strconv.ParseUint(string(row[0]), 10, 32)
		if _, notNumber := strconv.ParseFloat(string(row[1]), 64); err != nil || notNumber != nil {
			return errors.New("the server does not say which backend serves this connection")
		}
		proxied = l.PID != uint32(pid)
		l.pooled = proxied && string(row[3]) != l.handle.CustomData()[markSetting]
		l.PID, l.started, role, l.mayBeForTokens = uint32(pid), string(row[1]), string(row[2]), string(row[4]) == "t"
		return nil
	})
	switch {
	case err != nil:
		return err
	case proxied && l.options.Server.shared() && !isLoginOf(role, l.login.Role):
		return Refusal("login refused: the pooler would run the calls of %q as another role", l.login.Role).
			WithHint("Remove user= from the database's line in pgbouncer.ini, or connect to Postgres directly.")
	case proxied:
		l.Role = role
	}
	if !l.pooled {
		l.rollBack()
		return nil
	}
	l.Taint()
	l.discardInherited()
	l.Queue(setIntervalSQL)
	l.control("COMMIT")
	l.transaction = none
	return nil
}

// isLoginOf allows for Supabase's pooler, which takes the project's name after the role's and a dot.
func isLoginOf(role, loginName string) bool {
	project, suffixed := strings.CutPrefix(loginName, role+".")
	return loginName == role || suffixed && !strings.Contains(project, ".")
}

// terminateByLogin ends a backend on another machine, from a second login of its role, and waits until it has gone.
func (b *backend) terminateByLogin(ctx context.Context) error {
	if b.started == "" {
		return nil
	}
	conn, err := b.options.Server.connect(ctx, b.login, b.application, false)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, fmt.Sprintf(terminateSQL, b.PID, b.started)).ReadAll()
	return errors.Join(err, conn.Close(ctx))
}

// fromPooler reports whether a pooler made the error up. Postgres always sends the severity untranslated too.
func fromPooler(reported *pgconn.PgError) bool { return reported.SeverityUnlocalized == "" }

// poolerRefusedLogin goes by the text, since PgBouncer gives all its errors one code.
func poolerRefusedLogin(reported *pgconn.PgError) bool {
	return fromPooler(reported) && (strings.Contains(reported.Message, "authentication failed") || strings.Contains(reported.Message, "no such user"))
}

// discardInherited drops what a pooler's earlier clients have left on the backend, and begins a transaction.
// That also drops what the pooler has set for this login, so the transaction sets it again.
func (l *Loan) discardInherited() {
	l.rollBack()
	l.queueDiscard()
	l.Begin(ReadOnly)
	l.RestoreEncoding()
	wanted := map[string]string{"DateStyle": l.Reported["DateStyle"], "TimeZone": l.Reported["TimeZone"]}
	maps.Copy(wanted, l.options.Server.template.RuntimeParams)
	wanted["application_name"] = l.application
	for name, value := range wanted {
		if value != "" && name != "options" && name != "client_encoding" {
			l.Queue("SELECT pg_catalog.set_config($1, $2, false)", name, value)
		}
	}
}
