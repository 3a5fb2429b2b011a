// Package endpoint is the HTTP server, under the supervisor or as a program: it takes settings, listens, reloads and drains.
package endpoint

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/transport"
)

// SoftMemoryLimit makes the collector work harder before garbage doubles what the budget for replies allows.
const SoftMemoryLimit = 192 << 20

// stopTimeout is how long cancelled calls get to answer when the process must end. Postgres is waiting.
const stopTimeout = 1500 * time.Millisecond

// statisticsFile is what aidb.stat_calls reads, in the data directory. Base backups leave out its folder.
const statisticsFile = "pg_stat_tmp/mcp_endpoint_calls.json"

var errStopping = errors.New("the call was cancelled because the endpoint is stopping")

// Run serves until ctx ends or the supervisor hangs up. Each line of down is a full set of settings;
// state and log lines go to up.
func Run(ctx context.Context, down io.Reader, up io.Writer) {
	calls, cancelCalls := context.WithCancelCause(context.WithoutCancel(ctx))
	e := &endpoint{supervisor: &supervisor{up: up}, calls: calls}
	e.engine = engine.New(e.supervisor.log)
	e.engine.KeepStatistics(statisticsFile)
	e.handler = transport.NewHTTP(e.engine, postgresIsReady)

	lines := make(chan []byte)
	go readLines(ctx, down, lines)
	for running := true; running; {
		select {
		case line, open := <-lines:
			if running = open; open {
				e.supervisor.report(e.apply(line))
			}
		case <-ctx.Done():
			running = false
		}
	}
	cancelCalls(errStopping)
	e.stopListening(stopTimeout)
	e.useOAuth(nil)
	e.draining.Wait()
}

func readLines(ctx context.Context, from io.Reader, lines chan<- []byte) {
	defer close(lines)
	for reader := bufio.NewReader(from); ; {
		line, err := reader.ReadBytes('\n')
		if err != nil {
			return
		}
		select {
		case lines <- line:
		case <-ctx.Done():
			return
		}
	}
}

type endpoint struct {
	supervisor *supervisor
	engine     *engine.Engine
	handler    *transport.HTTP
	oauth      *auth.OAuth
	// calls is the parent of every request's context.
	calls    context.Context
	listener *listener
	draining sync.WaitGroup
}

// apply makes the endpoint match the settings. It returns the URL served, which is empty when the endpoint is off.
// After an error nothing is served: going on with old settings would hide the mistake until the next restart.
func (e *endpoint) apply(line []byte) (url string, err error) {
	defer func() {
		if url == "" {
			e.stopListening(drainTimeout)
			e.useOAuth(nil)
		}
	}()
	var serving *tls.Config
	if e.listener != nil {
		serving = e.listener.tls.Load()
	}
	next, err := readSettings(line, serving, e.supervisor.warn)
	if err != nil || !next.enabled {
		return "", err
	}
	e.useOAuth(next.site.OAuth)
	e.engine.Configure(next.engine)
	e.handler.Configure(next.site)

	if e.listener != nil && e.listener.address == next.address {
		e.listener.tls.Store(next.tls)
		return next.url(), nil
	}
	e.stopListening(drainTimeout)
	if e.listener, err = listen(e.calls, next, e.handler, e.supervisor.log); err != nil {
		return "", fmt.Errorf("cannot listen at edb.endpoints_mcp_host and edb.endpoints_mcp_port: %w", err)
	}
	return next.url(), nil
}

func (e *endpoint) useOAuth(next *auth.OAuth) {
	next.Start(e.oauth, e.supervisor.warn)
	e.oauth = next
}

// stopListening frees the port at once, and gives the calls in flight that long to finish.
func (e *endpoint) stopListening(patience time.Duration) {
	if old := e.listener; old != nil {
		e.listener = nil
		_ = old.Close() // Nothing was written to it.
		e.draining.Go(func() { old.drain(patience, errMoved, stopTimeout) })
	}
}

// postgresIsReady reads the postmaster's own word, as pg_ctl does. A trial login would cost a fork and a log line.
func postgresIsReady() bool {
	const statusLine = 7
	pidFile, err := os.ReadFile("postmaster.pid")
	lines := strings.Split(string(pidFile), "\n")
	return err == nil && len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}
