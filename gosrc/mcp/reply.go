package mcp

import (
	"encoding/json"
	"strings"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/version"
)

// JSON-RPC error codes.
const (
	ParseError         = -32700
	InvalidRequest     = -32600
	MethodNotFound     = -32601
	InvalidParams      = -32602
	InternalError      = -32603
	HeaderMismatch     = -32020
	UnsupportedVersion = -32022
)

var (
	serverInfo   = map[string]string{"name": "mcp_endpoint", "version": version.Number}
	capabilities = map[string]any{"tools": struct{}{}}
	// Every result of the stateless revision says who sent it. statelessMembers end the result of a tool.
	statelessMeta    = map[string]any{"io.modelcontextprotocol/serverInfo": serverInfo}
	statelessMembers = `,"resultType":"complete","_meta":` + string(marshal(statelessMeta))
)

// Error is a JSON-RPC error.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

// Tool is an entry of tools/list.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations Annotations     `json:"annotations"`
}

// Annotations tell a client whether to ask its user before a call.
type Annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
}

// Reply answers one request. Release it once it is written.
type Reply struct {
	Error *Error

	id        rawjson.Value
	stateless bool
	// A tool's result is text, or failure, with notices. Any other method's is result.
	result           map[string]any
	text             *memory.Text
	failure, notices string
	image            []byte
}

// Release frees the reply's memory.
func (r *Reply) Release() {
	if r.text != nil {
		r.text.Reset()
	}
}

func (r *Request) reply(result map[string]any) *Reply {
	if r.Stateless {
		result["resultType"] = "complete"
		result["_meta"] = statelessMeta
	}
	return &Reply{id: r.ID, result: result}
}

// Refuse answers with a JSON-RPC error.
func (r *Request) Refuse(fault *Error) *Reply { return &Reply{id: r.ID, Error: fault} }

// Fail answers a request that was understood and could not be served. For a tool call that is a result,
// which clients show to the model, and not a protocol error, which they may not.
func (r *Request) Fail(err error, notices string) *Reply {
	message := strings.ToValidUTF8(err.Error(), "\uFFFD")
	if r.Method != CallTool {
		return r.Refuse(&Error{Code: InternalError, Message: message})
	}
	return &Reply{id: r.ID, stateless: r.Stateless, failure: message, notices: notices}
}

// Introduce answers initialize or server/discover.
func (r *Request) Introduce(instructions string) *Reply {
	result := map[string]any{"capabilities": capabilities, "instructions": instructions}
	if r.Stateless {
		result["supportedVersions"], result["ttlMs"], result["cacheScope"] = Revisions, 60_000, "public"
	} else {
		result["protocolVersion"], result["serverInfo"] = r.agreedVersion(), serverInfo
	}
	return r.reply(result)
}

// Pong answers ping.
func (r *Request) Pong() *Reply { return r.reply(map[string]any{}) }

// Tools answers tools/list, in one page. It may not be cached: it depends on the role, and a DBA can change it at any time.
func (r *Request) Tools(tools []Tool) *Reply {
	return r.reply(map[string]any{"tools": tools, "ttlMs": 0, "cacheScope": "private"})
}

// Result answers tools/call. The reply takes over text, which must be valid UTF-8.
func (r *Request) Result(text *memory.Text, notices string) *Reply {
	return &Reply{id: r.ID, stateless: r.Stateless, text: text, notices: notices}
}

// WithImage adds a PNG, if there is one, to the result of a tool.
func (r *Reply) WithImage(png []byte) *Reply {
	r.image = png
	return r
}

// Progress is the notification that tells how far the request has come. Total is 0 when it is unknown.
func (r *Request) Progress(done, total int64, message string) []byte {
	params := map[string]any{"progressToken": json.RawMessage(r.ProgressToken), "progress": done, "message": message}
	if total > 0 {
		params["total"] = total
	}
	return marshal(map[string]any{"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}
