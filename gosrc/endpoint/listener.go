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

	"golang.org/x/time/rate"

	"mcp_endpoint/gosrc/settings"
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
	tls atomic.Pointer[tls.Config]
	// peers, if there are any, are the only ones that may connect.
	peers       settings.Networks
	server      *http.Server
	calls       context.Context
	cancelCalls context.CancelCauseFunc
}

func listen(calls context.Context, address string, secured *tls.Config, peers settings.Networks, handler http.Handler, logLine func(string)) (*listener, error) {
	bound, err := new(net.ListenConfig).Listen(calls, "tcp", address)
	if err != nil {
		return nil, err
	}
	l := &listener{Listener: bound, address: address, peers: peers}
	l.tls.Store(secured)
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
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 128, MaxReadFrameSize: 16 << 10, WriteByteTimeout: bodyTimeout,
			MaxReceiveBufferPerConnection: 128 << 10, MaxReceiveBufferPerStream: 128 << 10,
		},
	}
	go l.server.Serve(l) //nolint:errcheck // It returns when the listener is closed.
	return l, nil
}

// url has the port that is bound, which the system picks for port 0.
func (l *listener) url() string {
	host, _, _ := net.SplitHostPort(l.address)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	if l.tls.Load() == nil {
		return "http://" + net.JoinHostPort(host, port) + "/mcp"
	}
	return "https://" + net.JoinHostPort(host, port) + "/mcp"
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	for err == nil && len(l.peers) > 0 && !l.peers.Has(socket.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()) {
		l.server.ErrorLog.Printf("closed a connection from %s, which is not in --plain-http-from", socket.RemoteAddr())
		_ = socket.Close() // Nothing was written to it.
		socket, err = l.Listener.Accept()
	}
	if config := l.tls.Load(); err == nil && config != nil {
		return tls.Server(socket, config), nil
	}
	return socket, err
}

// drain waits for the calls in flight, then cancels the rest for that cause and gives them toAnswer to report that.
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
