package harness

import (
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"
)

// Gate imitates what a service does with the parameters of a login. It edits them, or returns its refusal.
type Gate func(parameters map[string]string) *pgproto3.ErrorResponse

// Neon passes on only a few parameters, as set_startup_params does in its proxy's source.
func Neon(parameters map[string]string) *pgproto3.ErrorResponse {
	keepOnly(parameters, "user", "database", "application_name", "options")
	parameters["client_encoding"] = "UTF8"
	return nil
}

// Supabase takes the project's name off the user's at the last dot, as Supavisor's parse_user_info does. Its backends
// are pooled, so they get no options.
func Supabase(parameters map[string]string) *pgproto3.ErrorResponse {
	dot := strings.LastIndex(parameters["user"], ".")
	if dot < 0 {
		return &pgproto3.ErrorResponse{Severity: "FATAL", Code: "XX000", Message: "Tenant or user not found"}
	}
	parameters["user"] = parameters["user"][:dot]
	keepOnly(parameters, "user", "database", "application_name")
	return nil
}

// Windows is a Postgres on a platform that cannot tell when a client has gone.
func Windows(parameters map[string]string) *pgproto3.ErrorResponse {
	const setting = "client_connection_check_interval"
	if parameters[setting] == "" && !strings.Contains(parameters["options"], setting) {
		return nil
	}
	return &pgproto3.ErrorResponse{
		Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: "22023", Message: `invalid value for parameter "` + setting + `": 1000`,
	}
}

func keepOnly(parameters map[string]string, names ...string) {
	maps.DeleteFunc(parameters, func(name, _ string) bool { return !slices.Contains(names, name) })
}

// Proxy puts a gate before the cluster, on loopback, and returns a connection string for it.
func (c *Cluster) Proxy(gate Gate, makesUpPID bool) string {
	c.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.T, err)
	c.T.Cleanup(func() { _ = listener.Close() })
	p := proxy{gate: gate, postgres: fmt.Sprint("127.0.0.1:", c.Port)}
	if makesUpPID {
		p.pidMask = 0x55000000
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres sslmode=disable", listener.Addr().(*net.TCPAddr).Port)
}

// proxy hangs up at any error, which the test then sees in its client.
type proxy struct {
	gate     Gate
	postgres string
	pidMask  uint32
}

func (p proxy) serve(client net.Conn) {
	defer client.Close()
	first, err := pgproto3.NewBackend(client, client).ReceiveStartupMessage()
	if err != nil {
		return
	}
	switch first := first.(type) {
	case *pgproto3.CancelRequest:
		first.ProcessID ^= p.pidMask
	case *pgproto3.StartupMessage:
		if refusal := p.gate(first.Parameters); refusal != nil {
			sendMessage(client, refusal)
			return
		}
	}
	server, err := net.Dial("tcp", p.postgres)
	if err != nil {
		return
	}
	defer server.Close()
	sendMessage(server, first)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	p.relayLogin(client, server)
	_, _ = io.Copy(client, server)
}

// relayLogin ends when Postgres waits for a statement, so it has read nothing that follows.
func (p proxy) relayLogin(client, server net.Conn) {
	replies := pgproto3.NewFrontend(server, server)
	for {
		reply, err := replies.Receive()
		if err != nil {
			return
		}
		if key, ok := reply.(*pgproto3.BackendKeyData); ok {
			key.ProcessID ^= p.pidMask
		}
		sendMessage(client, reply)
		if _, ready := reply.(*pgproto3.ReadyForQuery); ready {
			return
		}
	}
}

func sendMessage(to net.Conn, message pgproto3.Message) {
	encoded, _ := message.Encode(nil)
	_, _ = to.Write(encoded)
}
