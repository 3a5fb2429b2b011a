package transport

import (
	"net/http"
	"net/netip"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/engine"
)

// callerOf adds the database and the client's address to an identity.
func callerOf(r *http.Request, who auth.Identity, database string) engine.Caller {
	caller := engine.Caller{Login: who.Login, Refusal: who.Refusal}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // An address that does not parse is not loopback.
	caller.Database, caller.Address, caller.Remote = database, peer.Addr().Unmap().String(), !peer.Addr().IsLoopback()
	return caller
}
