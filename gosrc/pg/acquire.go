package pg

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/sqltext"
)

// reuseWindow is how long after its login a connection may be handed to another call.
// It bounds how late a changed password or a NOLOGIN takes effect.
const reuseWindow = 2 * time.Second

//go:embed remote_superuser.sql
var remoteSuperuserSQL string

var passwordHashKey = []byte(rand.Text())

// key says which calls may share a connection.
type key struct {
	database, role string
	password       [sha256.Size]byte
}

// Acquire lends a connection, logged in as the caller, until Release. The lease pays for its large messages.
// admit has the last word once a slot is free, before anything reaches Postgres.
func (p *Pool) Acquire(ctx context.Context, login Login, application string, lease *memory.Lease, admit func() error) (*Conn, error) {
	wanted := key{database: login.Database, role: login.Role}
	hash := hmac.New(sha256.New, passwordHashKey)
	hash.Write([]byte(login.Password))
	hash.Sum(wanted.password[:0])

	kept, err := p.take(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if err = admit(); err == nil && kept == nil {
		kept, err = p.logIn(ctx, login, wanted, application)
	}
	if err != nil {
		p.giveBack(wanted.role, kept)
		return nil, err
	}

	conn := &Conn{backend: kept, ctx: ctx}
	conn.lease = lease
	conn.unwatch = context.AfterFunc(ctx, conn.interrupt)
	if err := conn.open(login, application); err != nil {
		wasStale := conn.WasStale()
		if conn.Release(); wasStale {
			return p.Acquire(ctx, login, application, lease, admit)
		}
		return nil, err
	}
	return conn, nil
}

// open readies the connection for the call's first statement.
func (c *Conn) open(login Login, application string) error {
	if err := c.finishReset(); err != nil {
		return err
	}
	if c.application != application {
		c.Queue("SET application_name = " + sqltext.QuoteLiteral(application))
		c.EndLookups()
	}
	if login.Remote && !c.vetted {
		return c.vet(login)
	}
	return nil
}

// vet refuses a remote superuser. pg_hba.conf cannot, because every call reaches it as a local one.
func (c *Conn) vet(login Login) error {
	refused := true
	if err := c.QueryJSON(&refused, remoteSuperuserSQL); err != nil {
		return err
	}
	if refused {
		return refusal(fmt.Sprintf("login refused: superuser %q may call only from loopback, "+
			"unless it has been granted aidb_users directly", login.Role))
	}
	c.EndLookups()
	c.vetted = true
	return nil
}

func (p *Pool) logIn(ctx context.Context, login Login, wanted key, application string) (*backend, error) {
	p.mu.Lock()
	options := p.options
	p.mu.Unlock()

	started := time.Now()
	handle, err := options.Server.connect(ctx, login, application)
	if Code(err) == "53300" {
		// The limit may be held by the backend of this caller's last call, which is still exiting.
		time.Sleep(50 * time.Millisecond)
		handle, err = options.Server.connect(ctx, login, application)
	}
	if err != nil {
		return nil, err
	}
	hijacked, err := hijack(ctx, handle)
	if err != nil {
		return nil, lostError(ctx, err)
	}
	fresh := &backend{
		wire: newWire(hijacked.Conn), pool: p, options: options, handle: handle,
		key: wanted, application: application, exited: make(chan struct{}),
	}
	if options.Reuse {
		fresh.expires = started.Add(reuseWindow)
	}
	return fresh, nil
}

// hijack takes over the socket. The handle can still send cancel requests.
func hijack(ctx context.Context, handle *pgconn.PgConn) (*pgconn.HijackedConn, error) {
	if err := handle.SyncConn(ctx); err != nil {
		_ = handle.Close(ctx)
		return nil, err
	}
	return handle.Hijack()
}
