package endpoint

import (
	"context"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
)

const (
	// remoteStopTimeout lets a cancelled call outlast a backend that must be terminated.
	remoteStopTimeout = 4 * time.Second
	pingTimeout       = 2 * time.Second
	// pingInterval is how long one ping answers /ready. Each costs Postgres a process, and anyone may ask.
	pingInterval = time.Second
)

// Program is an endpoint that runs by itself, for a database that cannot load the library.
type Program struct {
	Settings
	Server   *pg.Server
	Policies engine.Policies
	// DrainTimeout is how long calls in flight may go on once the endpoint is told to stop.
	DrainTimeout time.Duration
}

// Spell names a setting as the flag of "mcp-endpoint serve" that sets it.
func Spell(name fault.Setting) string {
	if name == "host" || name == "port" {
		name = "addr"
	}
	return fault.AsFlag(name)
}

// Serve serves until ctx ends, and then drains. At each signal on reloads it fetches the identity provider's keys again.
func (p *Program) Serve(ctx context.Context, reloads <-chan os.Signal, auditTo, logTo io.Writer) error {
	logger, postgres := log.New(logTo, "", log.LstdFlags|log.LUTC), &pinger{server: p.Server}
	e := newEndpoint(ctx, host{
		log: func(line string) { logger.Print(line) }, warning: func(text string) { logger.Print("warning: ", text) },
		ready: func() bool { return postgres.ping() == nil }, spell: Spell, policies: p.Policies, standalone: true,
	})
	audit := log.New(auditTo, "", 0)
	e.engine.AuditTo(func(line string) { audit.Print(line) })
	url, err := e.apply(p.Settings, p.Server)
	if err != nil {
		return err
	}
	logger.Printf("serving %s for database %q", url, e.site.Databases[0])
	if e.monitor != nil {
		logger.Printf("metrics are at http://%s/metrics", e.monitor.Addr())
	}
	e.warn(postgres.ping())

	for {
		select {
		case <-reloads:
			_, err = e.apply(p.Settings, p.Server)
			e.warn(err)
		case <-ctx.Done():
			logger.Printf("stopping: calls in flight have %s to finish", p.DrainTimeout)
			e.stop(p.DrainTimeout, remoteStopTimeout)
			return nil
		}
	}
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
