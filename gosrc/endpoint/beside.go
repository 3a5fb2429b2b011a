package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"time"

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/transport"
)

const (
	// remoteStopTimeout lets a cancelled call outlast a backend that must be terminated.
	remoteStopTimeout = 4 * time.Second
	pingTimeout       = 2 * time.Second
	// pingInterval is how long one ping answers /ready. Each costs Postgres a process, and anyone may ask.
	pingInterval = time.Second
)

// Beside is an endpoint that runs as a program of its own, beside a database that cannot load the library.
type Beside struct {
	settings.Listener
	Calls  settings.Calls
	Server *pg.Server
	// DrainTimeout is how long calls in flight may go on once the endpoint is told to stop.
	DrainTimeout time.Duration
}

// Serve serves until ctx ends, and then drains. At each signal on reloads it reads the certificate again.
func (b *Beside) Serve(ctx context.Context, reloads <-chan os.Signal, logTo io.Writer) error {
	logger := log.New(logTo, "", log.LstdFlags|log.LUTC)
	warn := func(err error) { logger.Print("warning: ", asFlags(err)) }
	var mistakes error
	next, err := listenerConfig(b.Listener, nil, func(err error) { mistakes = errors.Join(mistakes, err) })
	if err := errors.Join(err, mistakes); err != nil {
		return asFlags(err)
	}

	served := engine.New(func(line string) { logger.Print(line) })
	served.Configure(engine.Settings{Calls: b.Calls, Server: b.Server, FromFlags: true})
	postgres := &pinger{server: b.Server}
	handler := transport.NewHTTP(served, func() bool { return postgres.ping() == nil })
	next.site.FromFlags = true
	handler.Configure(next.site)
	listener, err := listen(context.WithoutCancel(ctx), next, handler, func(line string) { logger.Print(line) })
	if err != nil {
		return fmt.Errorf("cannot listen at --addr: %w", err)
	}
	next.address = listener.Addr().String()
	logger.Printf("serving %s for database %q", next.url(), next.site.Databases[0])
	if err := postgres.ping(); err != nil {
		warn(err)
	}

	for {
		select {
		case <-reloads:
			if config, err := tlsConfig(b.Listener, listener.tls.Load(), warn); err != nil {
				warn(fmt.Errorf("%w; %s", err, keptCertificate))
			} else {
				listener.tls.Store(config)
			}
		case <-ctx.Done():
			logger.Printf("stopping: calls in flight have %s to finish", b.DrainTimeout)
			listener.drain(b.DrainTimeout, errStopping, remoteStopTimeout)
			return nil
		}
	}
}

func asFlags(err error) error {
	return errors.New(settings.AsFlags(strings.Replace(err.Error(), settings.Prefix+"host", "--addr", 1)))
}

// pinger remembers for a moment whether Postgres accepts connections.
type pinger struct {
	server *pg.Server
	mu     sync.Mutex
	asked  time.Time
	answer error
}

func (p *pinger) ping() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.asked) >= pingInterval {
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		p.answer = p.server.Ping(ctx)
		p.asked = time.Now()
	}
	return p.answer
}
