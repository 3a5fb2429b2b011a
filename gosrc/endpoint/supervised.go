package endpoint

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/transport"
)

// stopTimeout is how long cancelled calls get to answer when the process must end. Postgres is waiting.
const stopTimeout = 1500 * time.Millisecond

// statisticsFile is what aidb.stat_calls reads, in the data directory. Base backups leave out its folder.
const statisticsFile = "pg_stat_tmp/mcp_endpoint_calls.json"

// spareConnections of Postgres's ordinary ones are never taken, whatever max_connections says.
const spareConnections = 2

// Run serves until ctx ends or the supervisor hangs up. Each line of down is a full set of settings.
// Each line that goes up is "@" and a verb that the C side understands, then text.
func Run(ctx context.Context, down io.Reader, up io.Writer) {
	supervisor := log.New(up, "", 0) // If the supervisor is gone, down ends too.
	send := func(line string) { supervisor.Print(strings.ReplaceAll(line, "\n", " ")) }
	e := newEndpoint(ctx, host{
		log: func(text string) { send("@log " + text) }, warning: func(text string) { send("@warning " + text) },
		ready: postgresIsReady, spell: fault.AsSetting,
	})
	e.engine.KeepStatistics(statisticsFile)
	defer e.stop(0, stopTimeout)

	lines := make(chan []byte)
	go readLines(ctx, down, lines)
	for {
		select {
		case line, open := <-lines:
			if !open {
				return
			}
			send(e.obey(line))
		case <-ctx.Done():
			return
		}
	}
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

// obey returns the state to report. After an error nothing is served: going on with old settings would hide the mistake
// until the next restart.
func (e *endpoint) obey(line []byte) (state string) {
	url, err := e.applyLine(line)
	if url != "" {
		return "@serving " + url
	}
	e.stopListening(drainTimeout, errMoved, stopTimeout)
	e.useSite(transport.Site{})
	e.warn(e.serveMetrics(""))
	if err != nil {
		return "@idle " + err.Error()
	}
	return "@off"
}

func (e *endpoint) applyLine(line []byte) (url string, err error) {
	values := map[string]string{"postgres.reserved_connections": "0"} // PostgreSQL 15 has no such setting.
	err = json.Unmarshal(line, &values)
	if err != nil {
		return "", fmt.Errorf("cannot read the settings: %w", err)
	}
	var given Settings
	var postgres settings.Postgres
	err = settings.Read(values, &given.Listener, &given.Calls, &given.OAuth, &postgres)
	if err != nil || !given.Enabled {
		return "", err
	}
	if given.OAuth.Issuer != "" && (given.ConnectVia == "tcp" || postgres.SocketDirectories == "") {
		given.OAuth.Issuer = ""
		e.warn(settings.Invalid("oauth_issuer", fault.New("tokens log in over the Unix socket, "+
			"so unix_socket_directories cannot be empty, nor %s be tcp (OAuth stays off)", fault.Setting("connect_via"))))
	}
	given.Calls.MaxConnections = connectionsWithin(postgres, given.Calls.MaxConnections)
	server, err := localServer(given.ConnectVia, postgres)
	if err != nil {
		return "", err
	}
	return e.apply(given, server)
}

// postgresIsReady reads the status in the postmaster's pid file, as pg_ctl does. A trial login would cost a fork and a log line.
func postgresIsReady() bool {
	const statusLine = 7
	pidFile, err := os.ReadFile("postmaster.pid")
	lines := strings.Split(string(pidFile), "\n")
	return err == nil && len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}

func connectionsWithin(postgres settings.Postgres, wanted int) int {
	room := postgres.MaxConnections - postgres.SuperuserReserved - postgres.Reserved - engine.UrgentConnections - spareConnections
	return max(1, min(wanted, room))
}

func localServer(via string, postgres settings.Postgres) (*pg.Server, error) {
	socketDir, _ := settings.Unquote(append(settings.Split(postgres.SocketDirectories, ","), "")[0])
	loopback := loopbackAmong(postgres.ListenAddresses)
	switch {
	case via == "socket" && socketDir == "":
		return nil, settings.Invalid("connect_via", errors.New("unix_socket_directories is empty"))
	case via == "tcp" && loopback == "":
		return nil, settings.Invalid("connect_via", errors.New("listen_addresses has no loopback address"))
	case via == "socket":
		loopback = ""
	case via == "tcp":
		socketDir = ""
	}
	return pg.LocalServer(socketDir, loopback, postgres.Port)
}

// loopbackAmong picks a loopback address that Postgres listens on, if any. On another, a stranger could be listening for passwords.
func loopbackAmong(listenAddresses []string) string {
	for _, address := range listenAddresses {
		switch {
		case address == "*" || address == "0.0.0.0":
			return "127.0.0.1"
		case address == "::":
			return "::1"
		case pg.IsLoopback(address):
			return address
		}
	}
	return ""
}
