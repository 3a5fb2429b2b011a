// Package endpoint is the HTTP server, under the supervisor or as a program: it takes settings, listens, reloads and drains.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/transport"
)

// SoftMemoryLimit makes the collector work harder before garbage doubles what the budget for replies allows.
const SoftMemoryLimit = 192 << 20

var errStopping = errors.New("the call was cancelled because the endpoint is stopping")

// host is all that differs between an endpoint under the supervisor and one that is a program.
type host struct {
	log, warning func(text string)
	ready        func() bool
	spell        fault.Spelling
	policies     engine.Policies
	// standalone is set for the program. It refuses a bad value, where Postgres has to serve on without it.
	standalone bool
}

type endpoint struct {
	host
	engine  *engine.Engine
	handler *transport.HTTP
	site    transport.Site
	// calls is the parent of every request's context.
	calls       context.Context
	cancelCalls context.CancelCauseFunc
	listener    *listener
	// monitor serves the metrics.
	monitor  *listener
	draining sync.WaitGroup
}

func newEndpoint(ctx context.Context, on host) *endpoint {
	e := &endpoint{host: on, engine: engine.New(on.log)}
	e.handler = transport.NewHTTP(e.engine, on.ready)
	e.calls, e.cancelCalls = context.WithCancelCause(context.WithoutCancel(ctx))
	return e
}

// apply makes the endpoint match the settings, and returns the URL served. Bad settings change nothing.
func (e *endpoint) apply(given Settings, server *pg.Server) (url string, err error) {
	address, site, secured, err := e.check(given, server)
	if err != nil {
		return "", err
	}
	err = e.serveMetrics(given.MetricsAddr)
	if err != nil && e.standalone {
		return "", err
	}
	e.warn(err)
	e.useSite(site)
	e.engine.Configure(engine.Settings{Calls: given.Calls, Server: server, Policies: e.policies, Spell: e.spell})
	e.handler.Configure(site)

	if e.listener == nil || e.listener.address != address {
		e.stopListening(drainTimeout, errMoved, stopTimeout)
		e.listener, err = listen(e.calls, address, secured, given.Standalone.PlainHTTPFrom, e.handler, e.log)
		if err != nil {
			settings := slices.Compact([]string{e.spell("host"), e.spell("port")})
			return "", fmt.Errorf("cannot listen at %s: %w", strings.Join(settings, " and "), err)
		}
	}
	e.listener.tls.Store(secured)
	return e.listener.url(), nil
}

func (e *endpoint) useSite(next transport.Site) {
	next.OAuth.Start(e.site.OAuth, e.warn)
	e.site = next
}

// warn does nothing without an error.
func (e *endpoint) warn(err error) {
	if err != nil {
		failure := fault.Of(err)
		e.warning(failure.Render(e.spell))
	}
}

// stopListening frees the port at once, and drains in the background.
func (e *endpoint) stopListening(patience time.Duration, cause error, toAnswer time.Duration) {
	if old := e.listener; old != nil {
		e.listener = nil
		_ = old.Close() // Nothing was written to it.
		e.draining.Go(func() { old.drain(patience, cause, toAnswer) })
	}
}

// stop gives the calls in flight some time to finish, then cancels them and gives them toAnswer to report that.
func (e *endpoint) stop(patience, toAnswer time.Duration) {
	deadline := time.AfterFunc(patience, func() { e.cancelCalls(errStopping) })
	defer deadline.Stop()
	e.stopListening(patience, errStopping, toAnswer)
	e.useSite(transport.Site{})
	e.draining.Wait()
	e.warn(e.serveMetrics(""))
}

// serveMetrics opens, moves or closes the port for monitoring. It has the probes too, for a prober that the main port turns away.
func (e *endpoint) serveMetrics(address string) error {
	if e.monitor != nil && e.monitor.address == address {
		return nil
	}
	if e.monitor != nil {
		_ = e.monitor.Close()        // The server may not know its listener yet.
		_ = e.monitor.server.Close() // A scrape that is cut off is repeated.
		e.monitor = nil
		e.engine.StopMetrics()
	}
	if address == "" {
		return nil
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", e.engine.StartMetrics())
	routes.HandleFunc("GET /health", e.handler.Health)
	routes.HandleFunc("GET /ready", e.handler.Ready)
	monitor, err := listen(e.calls, address, nil, nil, routes, e.log)
	if err != nil {
		e.engine.StopMetrics()
		return settings.Invalid("metrics_addr", err)
	}
	e.monitor = monitor
	return nil
}
