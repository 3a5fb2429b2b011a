package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/time/rate"

	"mcp_endpoint/gosrc/transport"
)

const (
	// drainTimeout is how long calls in flight may go on after the address has changed.
	drainTimeout  = 10 * time.Second
	headerTimeout = 10 * time.Second
	bodyTimeout   = 30 * time.Second
	idleTimeout   = 2 * time.Minute
)

var errMoved = errors.New("the call was cancelled because the endpoint no longer listens at this address")

// listener is one bound address with its HTTP server. It outlives changes of certificate, and TLS being turned on or off.
type listener struct {
	net.Listener
	address string
	// tls is nil for plain HTTP.
	tls         atomic.Pointer[tls.Config]
	server      *http.Server
	calls       context.Context
	cancelCalls context.CancelCauseFunc
}

func listen(calls context.Context, next *config, handler http.Handler, logLine func(string)) (*listener, error) {
	bound, err := new(net.ListenConfig).Listen(calls, "tcp", next.address)
	if err != nil {
		return nil, err
	}
	l := &listener{Listener: bound, address: next.address}
	l.tls.Store(next.tls)
	l.calls, l.cancelCalls = context.WithCancelCause(calls)
	l.server = &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return l.calls },
		ConnState:         newSockets().track,
		ErrorLog:          log.New(complaints{logLine, rate.NewLimiter(rate.Every(10*time.Second), 10)}, "", 0),
		MaxHeaderBytes:    transport.MaxHeaderSize,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
	}
	//nolint:staticcheck // Server.Protocols would replace this call and nothing else.
	err = http2.ConfigureServer(l.server, &http2.Server{
		MaxConcurrentStreams: 128, MaxReadFrameSize: 16 << 10, WriteByteTimeout: bodyTimeout,
		MaxUploadBufferPerConnection: 128 << 10, MaxUploadBufferPerStream: 128 << 10,
	})
	if err != nil {
		return nil, errors.Join(err, bound.Close())
	}
	go l.server.Serve(l) //nolint:errcheck // It returns when the listener is closed.
	return l, nil
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if config := l.tls.Load(); err == nil && config != nil {
		return tls.Server(socket, config), nil
	}
	return socket, err
}

// drain waits for the calls in flight, then cancels the rest for that cause and gives them a while to say so.
func (l *listener) drain(patience time.Duration, cause error, toAnswer time.Duration) {
	finishing, cancel := context.WithTimeout(l.calls, patience)
	defer cancel()
	_ = l.server.Shutdown(finishing)
	l.cancelCalls(cause)

	answering, cancel := context.WithTimeout(context.Background(), toAnswer)
	defer cancel()
	_ = l.server.Shutdown(answering)
	_ = l.server.Close()
}

// complaints is the HTTP server's error log. It is rationed, since anyone who can reach the port can write to it.
type complaints struct {
	logLine func(string)
	ration  *rate.Limiter
}

func (c complaints) Write(complaint []byte) (int, error) {
	if c.ration.Allow() {
		c.logLine(fmt.Sprintf("mcp_endpoint: %.2000s", strings.TrimSpace(string(complaint))))
	}
	return len(complaint), nil
}
