package pg

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"time"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/sqltext"
)

// How long after its login a connection may be handed to another call.
const (
	watchedLife = time.Minute
	// unwatchedLife is for a server without the library, where nothing reports a new password or a NOLOGIN.
	unwatchedLife = 2 * time.Second
)

//go:embed remote_superuser.sql
var remoteSuperuserSQL string

var passwordHashKey = []byte(rand.Text())

// key says which calls may share a connection.
type key struct {
	database, role string
	password       [sha256.Size]byte
	remote         bool
	// People share a role, and a session keeps its claims for life.
	subject, claims string
}

func keyOf(login Login) key {
	made := key{database: login.Database, role: login.Role, remote: login.Remote, subject: login.Subject, claims: login.Claims}
	hash := hmac.New(sha256.New, passwordHashKey)
	hash.Write([]byte(login.Password))
	hash.Sum(made.password[:0])
	return made
}

// Acquire lends a connection, logged in as the caller, until Release. The lease pays for its large messages.
// admit may still refuse the call once a slot is free, before anything reaches Postgres.
func (p *Pool) Acquire(ctx context.Context, login Login, application string, lease *memory.Lease, admit func() error) (*Loan, error) {
	wanted := keyOf(login)
	slot, err := p.take(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if err := admit(); err != nil {
		p.giveBack(wanted.role, slot)
		return nil, err
	}
	if slot == nil {
		slot, err = p.awaitLogin(ctx, login, wanted, application)
	}
	if err != nil {
		return nil, err
	}

	loan := &Loan{Conn: Conn{backend: slot, ctx: ctx}}
	loan.lease = lease
	loan.resetIfKilled(true)
	loan.unwatch = context.AfterFunc(ctx, loan.interrupt)
	if err := loan.open(login, application); err != nil {
		loan.Taint()
		loan.Release()
		if loan.WasStale() {
			return p.Acquire(ctx, login, application, lease, admit)
		}
		return nil, err
	}
	return loan, nil
}

// open readies the connection for the call's first statement.
func (l *Loan) open(login Login, application string) error {
	if !l.reused {
		return l.vet(login)
	}
	err := l.finishReset()
	l.announceCall()
	if cmp.Or(l.renamed, l.application) != application {
		l.renamed = application
		l.control("BEGIN")
		l.control("SET application_name = " + sqltext.QuoteLiteral(application))
		l.control("COMMIT")
	}
	return err
}

// vet makes the checks of a new login that Postgres has not.
func (l *Loan) vet(login Login) (err error) {
	if l.options.Server.local {
		err = l.readLocalStanding()
	} else {
		err = l.identify()
		if err == nil {
			err = l.vetTokenRole(login)
		}
	}
	if err == nil {
		err = l.vetSuperuser(login.Remote)
	}
	if err == nil {
		l.pool.noteVetted(l.backend)
	}
	return err
}

// awaitLogin fills the caller's empty slot, or frees it. A login cannot be cancelled: a backend that waits for a lock
// there does not notice a hang-up. So if the caller leaves, the login goes on and keeps the slot until it has ended.
func (p *Pool) awaitLogin(ctx context.Context, login Login, wanted key, application string) (*backend, error) {
	type outcome struct {
		fresh *backend
		err   error
	}
	done := make(chan outcome)
	go func() {
		fresh, err := p.logIn(login, wanted, application)
		if err != nil {
			p.free(wanted.role)
		}
		select {
		case done <- outcome{fresh, err}:
		case <-ctx.Done():
			if err == nil {
				fresh.close(false)
			}
		}
	}()
	select {
	case ended := <-done:
		return ended.fresh, ended.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *Pool) logIn(login Login, wanted key, application string) (*backend, error) {
	p.mu.Lock()
	options := p.options
	p.mu.Unlock()

	started := time.Now()
	handle, err := options.Server.connect(context.Background(), login, application, options.Reuse)
	if Code(err) == TooManyConnections {
		// The limit may be held by the backend of this caller's last call, which is still exiting.
		time.Sleep(50 * time.Millisecond)
		handle, err = options.Server.connect(context.Background(), login, application, options.Reuse)
	}
	if err == nil {
		err = handle.SyncConn(context.Background())
	}
	if err != nil {
		return nil, err
	}
	// After the hijack the socket is ours, and the handle can still send cancel requests.
	hijacked, err := handle.Hijack()
	if err != nil {
		return nil, err
	}
	fresh := &backend{
		wire: newWire(hijacked.Conn), Session: Session{Role: login.Role, PID: hijacked.PID, Reported: hijacked.ParameterStatuses, Warnings: warningsOf(handle)},
		pool: p, options: options, handle: handle, key: wanted, application: application, exited: make(chan struct{}),
		kept: map[string]parsedQuery{}, remembered: map[string]any{}, watched: hijacked.ParameterStatuses[reuseSetting] == "on",
	}
	if !options.Server.local {
		fresh.identity = identity{login: login, pooled: true}
	}
	if options.Reuse && fresh.watched {
		fresh.expires = login.notPast(started.Add(watchedLife))
	} else if options.Reuse {
		fresh.expires = login.notPast(started.Add(unwatchedLife))
	}
	return fresh, nil
}
