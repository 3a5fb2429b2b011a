package transport

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/settings"
)

// callerOf adds the database and the client's address to an identity. For a token it also looks up the role's password, if that is needed.
func (s *Site) callerOf(r *http.Request, who auth.Identity, database string) engine.Caller {
	caller, client := engine.Caller{Login: who.Login, Refusal: who.Refusal}, s.clientOf(r)
	caller.Database, caller.Address = database, client.Unmap().String()
	caller.Remote = s.BehindIngress || !client.IsLoopback() // An ingress may be on this machine, but its clients are not.
	if s.Passfile != nil && caller.HasToken() && caller.Refusal == nil {
		caller.Password, caller.Refusal = s.Passfile.PasswordOf(caller.Login)
	}
	return caller
}

// clientOf is the address of the peer or, if that is a trusted proxy, of the client behind it.
func (s *Site) clientOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // An address that does not parse is in no range, and is not loopback.
	if !s.TrustedProxies.Has(peer.Addr()) {
		return peer.Addr()
	}
	return clientBehind(peer.Addr(), r.Header.Values("X-Forwarded-For"), s.TrustedProxies)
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
