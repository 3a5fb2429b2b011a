package transport

import (
	"net/http"
	"net/netip"
	"path"
	"time"

	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
)

// linkBase is what the links in the answer to this request start with.
func (s *Site) linkBase(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // An address that does not parse is no proxy's.
	switch {
	case s.PublicURL != "":
		return s.PublicURL
	case r.TLS != nil || s.BehindIngress || s.TrustedProxies.Has(peer.Addr()) && r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// download answers in plain text where it refuses, since a person has followed the link.
func (h *HTTP) download(w http.ResponseWriter, r *http.Request, site *Site) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	refuse := func(status int, message string) {
		answerBriefly(w, status)
		_, _ = w.Write([]byte(message + "\n")) // A client that left needs no answer.
	}
	file := h.downloads.Open(r.URL.Path, site.clientOf(r))
	if file == nil {
		refuse(http.StatusNotFound, "This link has expired, is incomplete, or is not for your address. A link lasts 15 minutes, "+
			"and only on the endpoint that made it, until that restarts. Ask for the file again.")
		return
	}
	defer file.Readers.Done()
	holder := shareHolder(engine.Caller{Login: pg.Login{Role: file.Role}}, false)
	if !h.shares.take(holder, 1) {
		refuse(http.StatusServiceUnavailable, "The endpoint is busy. Try again shortly.")
		return
	}
	defer h.shares.giveBack(holder, 1)
	w.Header().Set("Content-Type", downloads.MediaTypes[path.Ext(r.URL.Path)])
	w.Header().Set("Content-Disposition", `attachment; filename="`+path.Base(r.URL.Path)+`"`)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(downloads.Lifetime))
	http.ServeContent(w, r, "", time.Time{}, file.Content())
}
