package transport

import (
	"net/http"
	"net/netip"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/engine"
)

// callerOf adds the database and the client's address to an identity, and to a token its role's password if it needs one.
func (s *Site) callerOf(r *http.Request, who auth.Identity, database string) engine.Caller {
	caller := engine.Caller{Login: who.Login, Refusal: who.Refusal}
	peer, _ := netip.ParseAddrPort(fromClient(r, s.TrustedProxies).RemoteAddr) // An address that does not parse is not loopback.
	caller.Database, caller.Address = database, peer.Addr().Unmap().String()
	caller.Remote = s.BehindIngress || !peer.Addr().IsLoopback() // An ingress may be on this machine, but its clients are not.
	if s.Passfile != nil && caller.HasToken() && caller.Refusal == nil {
		caller.Password, caller.Refusal = s.Passfile.PasswordOf(caller.Login)
	}
	return caller
}
