package transport

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

const (
	// MaxHeaderSize bounds a request's headers.
	MaxHeaderSize = 32 << 10

	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	methodHeader  = "Mcp-Method"
	nameHeader    = "Mcp-Name"
	// relayHeader is how "mcp-endpoint stdio --remote" tells the endpoint that its client is on stdio.
	relayHeader = "Mcp-Endpoint-Relay"
	// canElicitMark ends the id of a session whose client can put a question to its user.
	canElicitMark = "-elicit"
)

// Site is the part of the settings that HTTP obeys.
type Site struct {
	// Databases are those served; /mcp is the first.
	Databases      []string
	Origins        Origins
	TrustedProxies settings.Networks
	// PublicURL starts the links to saved files, if it is set.
	PublicURL string
	// OAuth is nil if that is off.
	OAuth *auth.OAuth
	// Passfile is set for OAuth without the library.
	Passfile *pg.Passfile
	// BehindIngress means that every peer is a proxy which has ended TLS.
	BehindIngress bool
	Spell         fault.Spelling
}

// refuse puts an error into words, and sends its fields along.
func (s *Site) refuse(w http.ResponseWriter, status int, err error) {
	failure := fault.Of(err)
	refuseWith(w, status, failure.Render(s.Spell), failure.Data(s.Spell))
}

// HTTP serves streamable HTTP and the probes. Configure it before its first request.
type HTTP struct {
	dispatcher
	ready     func() bool
	site      atomic.Pointer[Site]
	bodies    bodies
	shares    shares
	downloads downloads.Store
}

// NewHTTP returns a handler whose /ready asks ready.
func NewHTTP(served *engine.Engine, ready func() bool) *HTTP {
	return &HTTP{dispatcher: dispatcher{engine: served}, ready: ready}
}

// Configure applies site to the requests that arrive from now on.
func (h *HTTP) Configure(site Site) { h.site.Store(&site) }

func (h *HTTP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	site := h.site.Load()
	if headerSize(r) > MaxHeaderSize {
		refuse(w, http.StatusRequestHeaderFieldsTooLarge, "the headers are larger than 32 KiB")
		return
	}
	// A download needs no check of its origin: no web page can guess a link. And its host may be that of public_url.
	if strings.HasPrefix(r.URL.Path, downloads.Route) && isGet(r) {
		h.download(w, r, site)
		return
	}
	if err := site.Origins.check(r, r.TLS != nil || site.BehindIngress); err != nil {
		site.refuse(w, http.StatusForbidden, err)
		return
	}
	allowBrowser(w, r)

	described := site.describedBy(r.URL.Path)
	switch database, found := site.route(r.URL.Path); {
	case r.URL.Path == "/health" || r.URL.Path == "/healthz":
		h.Health(w, r)
	case r.URL.Path == "/ready":
		h.Ready(w, r)
	case !found && described == "":
		site.refuse(w, http.StatusNotFound,
			fault.New("not found: the endpoint is at /mcp, and at /mcp/<name> for each database in %s", fault.Setting("database")))
	case r.Method == http.MethodOptions && r.Header.Get("Origin") != "":
		answerBriefly(w, http.StatusNoContent)
	case described != "":
		site.describe(w, r, described)
	case r.Method == http.MethodPost:
		if who, ok := site.identify(w, r); ok {
			h.post(w, r, site.callerOf(r, who, database))
		}
	default:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, "send MCP messages with POST; there is no stream to open and no session to end")
	}
}

func (s *Site) route(path string) (database string, found bool) {
	if path = strings.TrimSuffix(path, "/"); path == "/mcp" {
		return s.Databases[0], true
	}
	database, found = strings.CutPrefix(path, "/mcp/")
	return database, found && slices.Contains(s.Databases, database)
}

func (h *HTTP) post(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
	lease := h.engine.Memory.Lease()
	defer lease.Close()
	body, ok := h.bodies.read(w, r, lease)
	if !ok {
		return
	}

	requests, batch := mcp.Parse(body)
	headers := mcp.Headers{
		Version: r.Header.Get(versionHeader), Method: r.Header.Get(methodHeader), Name: r.Header.Get(nameHeader),
		Relayed: r.Header.Get(relayHeader) != "", Traceparent: r.Header.Get("Traceparent"),
	}
	if batch && !headers.AllowBatch() {
		refuse(w, http.StatusBadRequest, "batches belong to protocol version 2025-03-26 only")
		return
	}
	for _, request := range requests {
		request.Classify(&headers)
		if request.Method == mcp.Initialize && !request.Stateless {
			w.Header().Set(sessionHeader, newSession(request))
		}
	}

	caller.Downloads = downloads.Place{Store: &h.downloads, BaseURL: h.site.Load().linkBase(r)}
	stream := newStream(w, r)
	defer stream.end()
	caller.Notify, caller.CanAsk = stream.notify, stream.events && strings.HasSuffix(r.Header.Get(sessionHeader), canElicitMark)
	accepted := h.accept(r.Context(), r.Header.Get(sessionHeader), caller, requests, batch)
	defer accepted.close()

	count := len(accepted.pending)
	if count == 0 && accepted.responseError != nil {
		h.site.Load().refuse(w, http.StatusBadRequest, accepted.responseError)
		return
	}
	if count == 0 {
		answerBriefly(w, http.StatusAccepted)
		return
	}
	holder := shareHolder(caller, len(requests) == 1 && h.engine.IsUrgent(requests[0]))
	if !h.shares.take(holder, count) {
		refuse(w, http.StatusServiceUnavailable, "the endpoint is busy: too many requests are in flight; try again shortly")
		return
	}
	defer h.shares.giveBack(holder, count)
	replies := h.answer(accepted)
	if status := statusOf(requests[0], replies[0]); !batch && status != http.StatusOK {
		writeRefusal(w, status, replies[0])
		return
	}
	stream.reply(replies, batch)
}

// newSession makes an id that carries all there is to remember of a session.
func newSession(initialize *mcp.Request) string {
	if initialize.CanElicit() {
		return rand.Text() + canElicitMark
	}
	return rand.Text()
}

// statusOf is 200 unless the message itself is at fault. It is never 401, which sends clients off into OAuth.
func statusOf(request *mcp.Request, reply *mcp.Reply) int {
	switch {
	case reply.Error == nil:
		return http.StatusOK
	case request.Fault != nil && (request.Stateless || request.Method == ""):
		return http.StatusBadRequest
	case request.Stateless && reply.Error.Code == mcp.MethodNotFound:
		return http.StatusNotFound
	}
	return http.StatusOK
}

// Health answers the probe of whether the process lives.
func (h *HTTP) Health(w http.ResponseWriter, r *http.Request) { probe(w, r, true) }

// Ready answers the probe of whether Postgres accepts connections.
func (h *HTTP) Ready(w http.ResponseWriter, r *http.Request) { probe(w, r, h.ready()) }

func probe(w http.ResponseWriter, r *http.Request, healthy bool) {
	switch {
	case !isGet(r):
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed, "a probe takes GET")
	case healthy:
		answerBriefly(w, http.StatusOK)
		_, _ = w.Write([]byte("ok\n")) // A prober that left needs no answer.
	default:
		refuse(w, http.StatusServiceUnavailable, "Postgres is not accepting connections")
	}
}

func isGet(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// headerSize is exact, where net/http's own limit leaves some slack.
func headerSize(r *http.Request) (size int) {
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(": ") + len(value) + len("\r\n")
		}
	}
	return size
}

func refuse(w http.ResponseWriter, status int, message string) { refuseWith(w, status, message, nil) }

func refuseWith(w http.ResponseWriter, status int, message string, data any) {
	code := mcp.InvalidRequest
	if status == http.StatusServiceUnavailable {
		code = mcp.InternalError
	}
	request := mcp.Refused(code, message)
	request.Fault.Data = data
	writeRefusal(w, status, request.Refuse(request.Fault))
}

func writeRefusal(w http.ResponseWriter, status int, reply *mcp.Reply) {
	w.Header().Set("Content-Type", "application/json")
	answerBriefly(w, status)
	_ = mcp.AsBody.Write(w, []*mcp.Reply{reply}, false) // A client that left needs no answer.
}

// answerBriefly starts an answer that takes no work, so that a client cannot hold its socket
// by leaving the answer unread or its own body unsent.
func answerBriefly(w http.ResponseWriter, status int) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(briefTimeout))
	_ = control.SetWriteDeadline(time.Now().Add(2 * briefTimeout))
	w.WriteHeader(status)
}
