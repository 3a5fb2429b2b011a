package e2e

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
)

// frames is an HTTP/2 connection driven frame by frame.
type frames struct {
	*http2.Framer
	t      *testing.T
	socket *tls.Conn
	token  string
}

func (s *secured) dialFrames(t *testing.T, caller *agent, settings ...http2.Setting) *frames {
	config := s.config.Clone()
	config.NextProtos = []string{"h2"}
	socket, err := tls.Dial("tcp", s.address, config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(2*patience)))
	_, err = io.WriteString(socket, http2.ClientPreface)
	require.NoError(t, err)
	f := &frames{Framer: http2.NewFramer(socket, socket), t: t, socket: socket, token: caller.token()}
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
	require.NoError(f.t, f.WriteData(stream, true, []byte(callMessage("execute_sql", args{"sql": sql}))))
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
	db := start(t, "call_timeout", "10min")
	reader := db.agent("reader")
	gate := db.holdOpen("SELECT pg_advisory_lock(1)")

	f := db.serveTLS("first").dialFrames(t, reader)
	f.call(1, "SELECT 'reset', pg_sleep(300)")
	f.call(3, "SELECT 'kept' AS s, pg_advisory_xact_lock(1)")
	db.awaitRunning(1, "'reset'")
	db.awaitRunning(1, "'kept'")

	require.NoError(t, f.WriteRSTStream(1, http2.ErrCodeCancel))
	db.awaitRunning(0, "'reset'")
	require.NoError(t, gate.Close(t.Context()))
	assert.Contains(t, f.body(3), `\"s\":\"kept\"`)

	f.call(5, "SELECT 'closed', pg_sleep(300)")
	f.call(7, "SELECT 'closed', pg_sleep(300)")
	db.awaitRunning(2, "'closed'")
	require.NoError(t, f.socket.Close())
	db.awaitRunning(0, "'closed'")
}

func TestClosedFlowWindowHoldsNothingInPostgres(t *testing.T) {
	t.Parallel()
	db, writer := startWithTable(t)
	f := db.serveTLS("first").dialFrames(t, writer, http2.Setting{ID: http2.SettingInitialWindowSize, Val: 0})
	f.call(1, "UPDATE t SET n = 2 RETURNING repeat('x', 50000) AS s")
	db.await("SELECT n = 2 FROM t")
	db.awaitNoBackends()

	require.NoError(t, f.WriteWindowUpdate(1, 1<<20))
	assert.Contains(t, f.body(1), strings.Repeat("x", 50000))
}
