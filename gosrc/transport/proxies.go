package transport

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/settings"
)

// fromClient returns the request with its client's address in place of a trusted proxy's.
func fromClient(r *http.Request, proxies settings.Networks) *http.Request {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // An address that does not parse is no proxy's.
	if !proxies.Has(peer.Addr()) {
		return r
	}
	copied := *r
	copied.RemoteAddr = netip.AddrPortFrom(clientBehind(peer.Addr(), r.Header.Values("X-Forwarded-For"), proxies), 0).String()
	return &copied
}

// clientBehind reads X-Forwarded-For from the right, for as long as the one who wrote the entry is trusted.
// An entry that is no address gives the zero address, which is in no range and is not loopback.
func clientBehind(client netip.Addr, forwardedFor []string, proxies settings.Networks) netip.Addr {
	for _, entry := range slices.Backward(strings.Split(strings.Join(forwardedFor, ","), ",")) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		if !proxies.Has(client) {
			break
		}
		hop, err := netip.ParseAddr(strings.Trim(entry, "[]"))
		if err != nil {
			withPort, _ := netip.ParseAddrPort(entry)
			hop = withPort.Addr()
		}
		// Another machine's loopback is that machine, and not ours.
		if !hop.IsLoopback() || client.IsLoopback() {
			client = hop.WithZone("")
		}
	}
	return client
}
