// Package mcp reads and writes the Model Context Protocol's JSON-RPC messages, in every revision served.
// It knows nothing of Postgres or of how the bytes travel.
package mcp

import (
	"fmt"
	"regexp"
	"strings"

	"mcp_endpoint/gosrc/rawjson"
)

// The methods that the server knows.
const (
	Initialize = "initialize"
	Discover   = "server/discover"
	Ping       = "ping"
	ListTools  = "tools/list"
	CallTool   = "tools/call"
	Cancelled  = "notifications/cancelled"
)

const (
	// MaxMessageSize is the largest message that a transport should read.
	MaxMessageSize = 4 << 20
	// MaxBatchSize is the most messages that one batch may hold.
	MaxBatchSize = 32
	// maxEchoSize bounds what a reply repeats of a request: its id, method, tool name and version.
	maxEchoSize = 1 << 10
)

// Request is one message from a client. It points into the text that it was read from.
type Request struct {
	// ID is echoed byte for byte. It is nil for a notification, and when it could not be read.
	ID     rawjson.Value
	Method string
	// Fault is set when the message must be answered with this error and nothing else.
	Fault *Error
	// Stateless is set by Classify for a request of the revision that has no handshake.
	Stateless bool
	// OnStdio is set by Classify if the client is on stdio, here or behind a relay.
	OnStdio bool

	Tool          string
	Arguments     rawjson.Value
	ProgressToken rawjson.Value
	// CancelledID names the request that a cancellation is for.
	CancelledID rawjson.Value
	// Action answers a question. A response says which by RespondsTo, and a repeated stateless call by State.
	Action     Action
	RespondsTo string
	State      rawjson.Value

	// offeredVersion comes from initialize; metaVersion from _meta; capabilities from either.
	offeredVersion            string
	metaVersion, capabilities rawjson.Value
	metaTraceparent           rawjson.Value
	headerTraceparent         string
}

// WantsReply is false for a notification, and for a response.
func (r *Request) WantsReply() bool { return r.ID != nil || r.Fault != nil }

// Parse reads one message or a batch of them. Text that is neither gives one request with a Fault.
func Parse(text []byte) (requests []*Request, batch bool) {
	value, err := rawjson.Parse(text)
	if err != nil {
		var outline rawjson.Outline
		_, _ = outline.Write(text)
		return []*Request{Unreadable(&outline, ParseError, "parse error: "+err.Error())}, false
	}
	if !value.IsArray() {
		return []*Request{parseOne(value)}, false
	}
	for element := range value.Elements() {
		if requests = append(requests, parseOne(element)); len(requests) > MaxBatchSize {
			break
		}
	}
	if len(requests) == 0 || len(requests) > MaxBatchSize {
		return []*Request{Refused(InvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages", MaxBatchSize))}, false
	}
	return requests, true
}

// Refused stands in for a message that could not be read.
func Refused(code int, message string) *Request {
	return &Request{Fault: &Error{Code: code, Message: message}}
}

// Unreadable is like Refused, but takes the id from what could be read of the message. Without an id, the client would wait forever.
func Unreadable(outline *rawjson.Outline, code int, message string) *Request {
	request := Refused(code, message)
	request.ID = parseOne(outline.Value()).ID
	return request
}

func parseOne(message rawjson.Value) *Request {
	var version, id, method, params, result rawjson.Value
	isResponse := false
	for name, value := range message.Members() {
		switch name {
		case "jsonrpc":
			version = value
		case "id":
			id = value
		case "method":
			method = value
		case "params":
			params = value
		case "result":
			isResponse, result = true, value
		case "error":
			isResponse = true
		}
	}
	if isResponse && method == nil {
		response := &Request{Action: actionOf(result)}
		if id.IsString() && isIdentifier(id) {
			response.RespondsTo = id.String()
		}
		return response
	}
	if id != nil && !isIdentifier(id) {
		return Refused(InvalidRequest, "id must be a string or a number, of at most 1 KiB")
	}

	request := &Request{ID: id}
	if string(version) != `"2.0"` || !method.IsString() || len(method) > maxEchoSize {
		request.Fault = &Error{Code: InvalidRequest, Message: `a message is an object with "jsonrpc": "2.0" and a method`}
		return request
	}
	request.Method = method.String()
	if problem := request.readParams(params); problem != "" && id != nil {
		request.Fault = &Error{Code: InvalidParams, Message: problem}
	}
	return request
}

func (r *Request) readParams(params rawjson.Value) (problem string) {
	if !params.IsNull() && !params.IsObject() {
		return "params must be an object"
	}
	for name, value := range params.Members() {
		switch {
		case name == "arguments":
			r.Arguments = value
		case name == "_meta":
			r.readMeta(value)
		case name == "capabilities" && r.Method == Initialize:
			r.capabilities = value
		case name == "requestState" && !value.IsNull():
			r.State = value
		case name == "inputResponses" && member(value, questionKey) != nil:
			r.Action = actionOf(member(value, questionKey))
		case !isIdentifier(value):
		case name == "name" && value.IsString():
			r.Tool = value.String()
		case name == "requestId":
			r.CancelledID = value
		case name == "protocolVersion":
			r.offeredVersion = value.String()
		}
	}
	if r.Method == CallTool && r.Tool == "" {
		return "params.name must name a tool"
	}
	return ""
}

func (r *Request) readMeta(meta rawjson.Value) {
	for name, value := range meta.Members() {
		switch {
		case name == "progressToken" && isIdentifier(value):
			r.ProgressToken = value
		case name == metaVersionKey && isIdentifier(value):
			r.metaVersion = value
		case name == "traceparent" && isIdentifier(value):
			r.metaTraceparent = value
		case name == metaCapabilitiesKey:
			r.capabilities = value
		}
	}
}

func isIdentifier(value rawjson.Value) bool {
	return (value.IsString() || value.IsNumber()) && len(value) <= maxEchoSize
}

// IDKey gives equal ids equal keys, however a string was escaped. The number 1 and the string "1" differ.
func IDKey(id rawjson.Value) string {
	if id.IsString() {
		return `"` + id.String()
	}
	return string(id)
}

// traceparent is W3C Trace Context's format: version, trace id, parent id and flags. A later version may add fields.
var traceparent = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$`)

// TraceID returns the trace that the request is part of, by its _meta or else its header, or "" if neither is valid.
func (r *Request) TraceID() string {
	for _, text := range []string{r.metaTraceparent.String(), r.headerTraceparent} {
		parts := traceparent.FindStringSubmatch(text)
		if parts == nil {
			continue
		}
		version, trace, parent, more := parts[1], parts[2], parts[3], parts[4]
		if version != "ff" && (version != "00" || more == "") && strings.Trim(trace, "0") != "" && strings.Trim(parent, "0") != "" {
			return trace
		}
	}
	return ""
}
