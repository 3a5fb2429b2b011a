package transport

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Origins are the web origins, and so the hosts, that are accepted beside loopback.
type Origins []*url.URL

// ParseOrigins reads entries such as https://app.example.com.
func ParseOrigins(entries []string) (Origins, error) {
	origins := make(Origins, len(entries))
	for i, entry := range entries {
		origin, err := url.Parse(entry)
		if err != nil || origin.Hostname() == "" || origin.Scheme == "" || strings.Trim(origin.Path, "/") != "" {
			return nil, fmt.Errorf("%q is not an origin such as https://app.example.com", entry)
		}
		origins[i] = origin
	}
	return origins, nil
}

// check keeps web pages out: a foreign one by its Origin, and one that DNS rebinding has pointed here by its Host.
// Under TLS the certificate does the second job.
func (o Origins) check(r *http.Request) error {
	if header := r.Header.Get("Origin"); header != "" {
		origin, err := url.Parse(header)
		if err != nil || !IsLoopback(origin.Hostname()) &&
			!slices.ContainsFunc(o, func(allowed *url.URL) bool { return canonical(allowed) == canonical(origin) }) {
			return errors.New("this Origin is not in edb.endpoints_mcp_allowed_origins")
		}
	}
	// Only HTTP/1.0 may leave out the host, as load balancers' probes do and browsers never.
	if host := (&url.URL{Host: r.Host}).Hostname(); r.TLS == nil && r.Host != "" && !IsLoopback(host) &&
		!slices.ContainsFunc(o, func(allowed *url.URL) bool { return strings.EqualFold(allowed.Hostname(), host) }) {
		return errors.New("this Host is neither loopback nor in edb.endpoints_mcp_allowed_origins")
	}
	return nil
}

func canonical(origin *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[origin.Scheme]
	return origin.Scheme + "://" + strings.TrimSuffix(strings.ToLower(origin.Host), defaultPort)
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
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
