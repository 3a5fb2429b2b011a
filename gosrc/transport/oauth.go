package transport

import (
	"encoding/json"
	"net/http"
	"strings"

	"mcp_endpoint/gosrc/auth"
)

// identify reads the credentials of a request to /mcp. With OAuth on, it answers one that has none or a bad token.
// That comes before the body is read, since several clients sign in only if their very first request is refused.
func (s *Site) identify(w http.ResponseWriter, r *http.Request) (who auth.Identity, ok bool) {
	route := routeOf(r.URL.Path)
	who, denial := auth.Read(r.Header.Get("Authorization"), s.OAuth, route)
	if denial != nil {
		s.OAuth.Challenge(w.Header(), denial, route)
		if r.Header.Get("Origin") != "" {
			w.Header().Add("Access-Control-Expose-Headers", "WWW-Authenticate")
		}
		s.refuse(w, denial.Status, denial.Reason)
	}
	return who, denial == nil
}

func routeOf(path string) string { return strings.TrimPrefix(strings.TrimSuffix(path, "/"), "/mcp") }

// describedBy returns the path whose metadata a request asks for, and "" for any other request.
func (s *Site) describedBy(path string) string {
	described, found := strings.CutPrefix(strings.TrimSuffix(path, "/"), auth.MetadataPath)
	if !found || s.OAuth == nil {
		return ""
	}
	// A proxy may publish /mcp under another path, and clients then ask for that one.
	public := strings.TrimSuffix(s.OAuth.Resource.Path, "/")
	for _, candidate := range []string{described, "/mcp" + strings.TrimPrefix(described, public)} {
		if _, served := s.route(candidate); served {
			return candidate
		}
	}
	return ""
}

func (s *Site) describe(w http.ResponseWriter, r *http.Request, path string) {
	if !isGet(r) {
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed, "metadata takes GET")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	answerBriefly(w, http.StatusOK)
	_ = json.NewEncoder(w).Encode(s.OAuth.Metadata(routeOf(path))) // A client that left needs no answer.
}
