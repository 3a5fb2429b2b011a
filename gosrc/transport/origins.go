package transport

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
)

// Origins are the web origins, and so the hosts, that are accepted beside loopback.
type Origins []*url.URL

// ParseOrigin reads an entry such as https://app.example.com.
func ParseOrigin(entry string) (*url.URL, error) {
	origin, err := url.Parse(entry)
	if err != nil || origin.Hostname() == "" || origin.Scheme == "" || strings.Trim(origin.Path, "/") != "" {
		return nil, fmt.Errorf("%q is not an origin such as https://app.example.com", entry)
	}
	return origin, nil
}

// check keeps web pages out: a foreign one by its Origin, and one that DNS rebinding has pointed here by its Host.
// Under TLS the Host needs no check, as the certificate already stops rebinding.
func (o Origins) check(r *http.Request, underTLS bool) error {
	if header := r.Header.Get("Origin"); header != "" {
		origin, err := url.Parse(header)
		if err != nil || !pg.IsLoopback(origin.Hostname()) &&
			!slices.ContainsFunc(o, func(allowed *url.URL) bool { return canonical(allowed) == canonical(origin) }) {
			return fault.New("this Origin is not in %s", fault.Setting("allowed_origins"))
		}
	}
	// Only HTTP/1.0 may leave out the host, as load balancers' probes do and browsers never.
	if host := (&url.URL{Host: r.Host}).Hostname(); !underTLS && r.Host != "" && !pg.IsLoopback(host) &&
		!slices.ContainsFunc(o, func(allowed *url.URL) bool { return strings.EqualFold(allowed.Hostname(), host) }) {
		return fault.New("this Host is neither loopback nor in %s", fault.Setting("allowed_origins"))
	}
	return nil
}

func canonical(origin *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[origin.Scheme]
	return origin.Scheme + "://" + strings.TrimSuffix(strings.ToLower(origin.Host), defaultPort)
}

// allowBrowser lets a page whose origin has passed check read the reply. Browsers add no stored credentials to its requests.
func allowBrowser(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); origin != "" {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
		w.Header().Set("Access-Control-Expose-Headers", sessionHeader)
		w.Header().Set("Vary", "Origin")
	}
}
