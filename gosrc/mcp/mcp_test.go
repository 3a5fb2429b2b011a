package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/memory"
)

// FuzzParse checks that any input can be answered, in one line of JSON that echoes each id exactly.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":12345678901234567890,"method":"tools/call","params":{"name":"x","arguments":{},"_meta":{"progressToken":"p"}}}`,
		`[{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"\ud800"}},1,{"id":"a","result":{}}]`,
		`{"jsonrpc":"2.0","id":"é","method":"server/discover","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":7}}}`,
		`{"id":[]}`, `[]`, "\xff",
	} {
		f.Add([]byte(seed), StatelessRevision, "=?base64?eA==?=")
	}
	f.Fuzz(func(t *testing.T, text []byte, version, name string) {
		requests, _ := Parse(text)
		require.NotEmpty(t, requests)
		require.LessOrEqual(t, len(requests), MaxBatchSize)
		for _, request := range requests {
			request.Classify(&Headers{Version: version, Method: request.Method, Name: name})
			reply := request.Fail(errors.New(name), version)
			if request.Fault != nil {
				reply = request.Refuse(request.Fault)
			}
			var echoed struct{ ID json.RawMessage }
			require.NoError(t, json.Unmarshal(written(t, reply), &echoed))
			if request.ID != nil {
				assert.Equal(t, string(request.ID), string(echoed.ID))
			}
			assert.True(t, json.Valid(request.Progress(1, 0, name)))
		}
	})
}

func TestResultTextSurvivesChunking(t *testing.T) {
	want := strings.Repeat("é\"\\\n\x01😀<", 30_000)
	text := memory.NewBudget(1 << 20).Lease().Text()
	for _, part := range []string{want[:11], want[11:]} {
		_, err := text.Write([]byte(part))
		require.NoError(t, err)
	}
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	require.NoError(t, json.Unmarshal(written(t, new(Request).Result(text, "")), &reply))
	assert.Equal(t, want, reply.Result.Content[0].Text)
}

func written(t *testing.T, reply *Reply) []byte {
	var line bytes.Buffer
	require.NoError(t, Framing{}.Write(&line, []*Reply{reply}, false))
	require.False(t, bytes.ContainsAny(line.Bytes(), "\r\n"))
	return line.Bytes()
}
