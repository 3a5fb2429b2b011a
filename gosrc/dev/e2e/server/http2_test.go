package server

import (
	"bytes"
	"crypto/tls"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"mcp_endpoint/gosrc/dev/harness"
)

// frames is an HTTP/2 connection driven frame by frame.
type frames struct {
	*http2.Framer
	t      *testing.T
	socket *tls.Conn
	token  string
}

func dialFrames(s *harness.Secured, t *testing.T, caller *harness.Agent, settings ...http2.Setting) *frames {
	config := s.Config.Clone()
	config.NextProtos = []string{"h2"}
	socket, err := tls.Dial("tcp", s.Address, config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(2*harness.Patience)))
	_, err = io.WriteString(socket, http2.ClientPreface)
	require.NoError(t, err)
	f := &frames{Framer: http2.NewFramer(socket, socket), t: t, socket: socket, token: caller.Token()}
	require.NoError(t, f.WriteSettings(settings...))
	return f
}

func (f *frames) call(stream uint32, sql string) {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for _, field := range [][2]string{{":method", "POST"}, {":scheme", "https"}, {":authority", "localhost"}, {":path", "/mcp"}} {
		require.NoError(f.t, encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}))
	}
	require.NoError(f.t, encoder.WriteField(hpack.HeaderField{Name: "authorization", Value: "Basic " + f.token, Sensitive: true}))
	require.NoError(f.t, f.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: block.Bytes(), EndHeaders: true}))
	require.NoError(f.t, f.WriteData(stream, true, []byte(harness.CallMessage("execute_sql", args{"sql": sql}))))
}

// body reads a stream to its end, and fails on data for any other.
func (f *frames) body(stream uint32) string {
	var body strings.Builder
	for {
		frame, err := f.ReadFrame()
		require.NoError(f.t, err)
		if data, isData := frame.(*http2.DataFrame); isData {
			require.Equal(f.t, stream, data.StreamID)
			if body.Write(data.Data()); data.StreamEnded() {
				return body.String()
			}
		}
	}
}

func TestResetStreamCancelsItsStatementAndNoOther(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "call_timeout", "10min")
	reader := db.Agent("reader")
	gate := db.HoldOpen("SELECT pg_advisory_lock(1)")

	f := dialFrames(db.ServeTLS("first"), t, reader)
	f.call(1, "SELECT 'reset', pg_sleep(300)")
	f.call(3, "SELECT 'kept' AS s, pg_advisory_xact_lock(1)")
	db.AwaitRunning(1, "'reset'")
	db.AwaitRunning(1, "'kept'")

	require.NoError(t, f.WriteRSTStream(1, http2.ErrCodeCancel))
	db.AwaitRunning(0, "'reset'")
	require.NoError(t, gate.Close(t.Context()))
	assert.Contains(t, f.body(3), `\"s\":\"kept\"`)

	f.call(5, "SELECT 'closed', pg_sleep(300)")
	f.call(7, "SELECT 'closed', pg_sleep(300)")
	db.AwaitRunning(2, "'closed'")
	require.NoError(t, f.socket.Close())
	db.AwaitRunning(0, "'closed'")
}

func TestClosedFlowWindowHoldsNothingInPostgres(t *testing.T) {
	t.Parallel()
	db, writer := harness.StartWithTable(t)
	f := dialFrames(db.ServeTLS("first"), t, writer, http2.Setting{ID: http2.SettingInitialWindowSize, Val: 0})
	f.call(1, "UPDATE t SET n = 2 RETURNING repeat('x', 50000) AS s")
	db.Await("SELECT n = 2 FROM t")
	db.AwaitNoBackends()

	require.NoError(t, f.WriteWindowUpdate(1, 1<<20))
	assert.Contains(t, f.body(1), strings.Repeat("x", 50000))
}
