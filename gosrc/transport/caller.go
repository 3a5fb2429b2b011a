package transport

import (
	"encoding/base64"
	"net/http"
	"net/netip"
	"strings"

	"mcp_endpoint/gosrc/engine"
)

// callerOf reads the credentials and the address. Headers such as X-Forwarded-For are the caller's word, and are ignored.
func callerOf(r *http.Request, database string) engine.Caller {
	var caller engine.Caller
	caller.Database = database
	caller.Role, caller.Password = credentials(r.Header.Get("Authorization"))

	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // An address that does not parse is not loopback.
	caller.Address, caller.Remote = peer.Addr().Unmap().String(), !peer.Addr().IsLoopback()
	return caller
}

// credentials gives an empty role for anything malformed, which may be a password and so must not reach a log.
func credentials(authorization string) (role, password string) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Basic") && !strings.EqualFold(scheme, "Bearer") {
		return "", ""
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(token, " ="))
	role, password, found := strings.Cut(string(decoded), ":")
	if err != nil || !found {
		return "", ""
	}
	return role, password
}
