package mcp

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
)

// The revisions with a name here. Those between them differ in nothing that this server does.
const (
	StatelessRevision       = "2026-07-28"
	LatestHandshakeRevision = "2025-11-25"
	batchRevision           = "2025-03-26"
	// stdioRevision is served on stdio only, since its HTTP transport was another.
	stdioRevision = "2024-11-05"
)

// Revisions lists what is served, newest first.
var Revisions = []string{StatelessRevision, LatestHandshakeRevision, "2025-06-18", batchRevision}

const (
	metaVersionKey      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities"
)

// Headers are the parts of a request that streamable HTTP repeats outside the body.
type Headers struct {
	Version, Method, Name string
	Traceparent           string
	// Relayed says that the request is passed on for a client on stdio.
	Relayed bool
}

// AllowBatch reports whether a client that sent these headers may send a batch.
func (h *Headers) AllowBatch() bool { return h.Version == "" || h.Version == batchRevision }

// Classify decides whether a request is stateless, and gives a Fault to one that breaks the stateless revision's rules
// (basic/index "_meta", streamable-http "Server Validation"). Headers are nil where the transport has none.
func (r *Request) Classify(headers *Headers) {
	if headers != nil {
		r.headerTraceparent = headers.Traceparent
	}
	r.OnStdio = headers == nil || headers.Relayed
	if r.ID == nil || r.Method == "" {
		return
	}
	switch {
	case r.metaVersion != nil:
		version := r.metaVersion.String()
		r.Stateless = !hasHandshake(version) || headers != nil && headers.Version == StatelessRevision
	case r.Method == Discover:
		r.Stateless = true
	case headers != nil && r.Method != Initialize:
		// Some clients repeat the version that they offered, and not the one agreed.
		r.Stateless = headers.Version != "" && headers.Version != stdioRevision && !hasHandshake(headers.Version)
	}
	if r.Stateless {
		if fault := r.checkStateless(headers); fault != nil {
			r.Fault = fault
		}
	}
}

func hasHandshake(version string) bool { return slices.Contains(Revisions[1:], version) }

func (r *Request) checkStateless(headers *Headers) *Error {
	version := r.metaVersion.String()
	if headers != nil && r.metaVersion == nil && headers.Version != "" {
		version = headers.Version
	}
	switch {
	case headers != nil && headers.Version != version:
		return mismatch("MCP-Protocol-Version", version)
	case version != "" && !slices.Contains(Revisions, version):
		return &Error{Code: UnsupportedVersion, Message: "unsupported protocol version",
			Data: map[string]any{"supported": Revisions, "requested": version}}
	case r.metaVersion == nil || !r.capabilities.IsObject():
		return &Error{Code: InvalidParams, Message: "params._meta must hold " + metaVersionKey + " and " + metaCapabilitiesKey}
	case headers != nil && headers.Method != r.Method:
		return mismatch("Mcp-Method", r.Method)
	case headers != nil && r.Method == CallTool && decodeHeader(headers.Name) != r.Tool:
		return mismatch("Mcp-Name", r.Tool)
	}
	return nil
}

func mismatch(header, want string) *Error {
	return &Error{Code: HeaderMismatch, Message: fmt.Sprintf("the %s header must be present and match the body's %q", header, want)}
}

var (
	encodedHeader = regexp.MustCompile(`^=\?base64\?(.*)\?=$`)
	plainHeader   = regexp.MustCompile(`^[\w./-]*$`)
)

func decodeHeader(value string) string {
	if match := encodedHeader.FindStringSubmatch(value); match != nil {
		if decoded, err := base64.StdEncoding.DecodeString(match[1]); err == nil {
			return string(decoded)
		}
	}
	return value
}

// RelayHeaders gives the headers to forward the request with over HTTP.
func (r *Request) RelayHeaders() Headers {
	if r.metaVersion == nil {
		return Headers{Relayed: true}
	}
	headers := Headers{Version: r.metaVersion.String(), Method: r.Method, Name: r.Tool, Relayed: true}
	if !plainHeader.MatchString(r.Tool) {
		headers.Name = "=?base64?" + base64.StdEncoding.EncodeToString([]byte(r.Tool)) + "?="
	}
	return headers
}

// agreedVersion is the version that initialize answers with: the client's if it is served, else the latest that it could speak.
func (r *Request) agreedVersion() string {
	if hasHandshake(r.offeredVersion) || r.OnStdio && r.offeredVersion == stdioRevision {
		return r.offeredVersion
	}
	return LatestHandshakeRevision
}
