package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
)

// errNoAnswer means that a message was sent and its answer was lost.
var errNoAnswer = errors.New("the connection to the endpoint was lost before it answered, so the outcome is unknown")

// Remote is the client's end of streamable HTTP.
type Remote struct {
	// Token, if set, is an access token to send in place of the password.
	Token string

	url            string
	role, password string
	client         *http.Client
	session        atomic.Pointer[string]
}

// StatusError is an answer that is not an MCP message for the request.
type StatusError struct {
	Status int
	fault.Data
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the endpoint answered %d %s: %s", e.Status, http.StatusText(e.Status), e.Message)
}

// NewRemote prepares to call the endpoint at address. caFile, if set, replaces the system's certificate authorities.
func NewRemote(address, caFile, role, password string) (*Remote, error) {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, errors.New("the URL must look like https://host:8765/mcp")
	case parsed.User != nil:
		return nil, errors.New("the URL must not hold credentials; set PGUSER and PGPASSWORD")
	case parsed.Scheme == "http" && !pg.IsLoopback(parsed.Hostname()):
		return nil, fmt.Errorf("refusing to send a password over plain HTTP to %s, which is not loopback; use https", parsed.Hostname())
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if parsed.Scheme == "http" {
		transport.Proxy = nil
	}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	// A redirect could lead the password anywhere.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Remote{url: address, role: role, password: password, client: client}, nil
}

// Post sends one message or batch, and passes each message of the answer to receive, on one line.
func (r *Remote) Post(ctx context.Context, body []byte, headers mcp.Headers, receive func(message []byte)) error {
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.setHeaders(request, headers)
	response, err := r.client.Do(request)
	if err != nil {
		if sent.Load() {
			return fmt.Errorf("%w: %w", errNoAnswer, err)
		}
		return fmt.Errorf("cannot reach the endpoint: %w", err)
	}
	defer response.Body.Close()
	if session := response.Header.Get(sessionHeader); session != "" {
		r.session.Store(&session)
	}
	switch {
	case response.StatusCode == http.StatusAccepted:
		return nil
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream"):
		return readEvents(response.Body, receive)
	case response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"):
		return readReply(response.Body, receive)
	}
	return readRefusal(response, receive)
}

// WellKnown decodes the JSON document that is at the endpoint's path under a well-known prefix.
func (r *Remote) WellKnown(ctx context.Context, prefix string, document any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return err
	}
	request.URL.Path = prefix + request.URL.Path
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(document)
}

func (r *Remote) setHeaders(request *http.Request, headers mcp.Headers) {
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if r.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.Token)
	} else if r.role != "" {
		request.SetBasicAuth(r.role, r.password)
	}
	if session := r.session.Load(); session != nil {
		request.Header.Set(sessionHeader, *session)
	}
	if headers.Relayed {
		request.Header.Set(relayHeader, "stdio")
	}
	for name, value := range map[string]string{versionHeader: headers.Version, methodHeader: headers.Method, nameHeader: headers.Name} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
}

// readEvents relies on the endpoint sending each message as one data line.
func readEvents(stream io.Reader, receive func([]byte)) error {
	for reader, answered := bufio.NewReader(stream), false; ; {
		line, err := reader.ReadBytes('\n')
		if err != nil && answered {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", errNoAnswer, err)
		}
		if message, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			var sent struct{ Method string }
			// Anything but a notification is the reply, and a batch of replies is no object.
			answered = answered || json.Unmarshal(message, &sent) != nil || sent.Method == ""
			receive(bytes.TrimSpace(message))
		}
	}
}

// readReply passes on a reply that came as plain JSON, which the endpoint also sends on one line.
func readReply(body io.Reader, receive func([]byte)) error {
	reply, err := io.ReadAll(body)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	receive(bytes.TrimSpace(reply))
	return nil
}

// readRefusal passes on a JSON-RPC error that names its request. Any other body becomes a StatusError.
func readRefusal(response *http.Response, receive func([]byte)) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status says enough without it.
	err := &StatusError{Status: response.StatusCode}
	refusal := struct {
		ID    any
		Error mcp.Error
	}{Error: mcp.Error{Data: &err.Data}}
	var line bytes.Buffer
	if json.Unmarshal(body, &refusal) == nil && refusal.ID != nil && json.Compact(&line, body) == nil {
		receive(line.Bytes())
		return nil
	}
	err.Message = cmp.Or(err.Message, refusal.Error.Message, "this is not an MCP reply")
	if err.Status == http.StatusBadGateway || err.Status == http.StatusGatewayTimeout {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	return err
}
