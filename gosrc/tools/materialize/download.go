package materialize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"mcp_endpoint/gosrc/ingest"
	"mcp_endpoint/gosrc/settings"
)

const maxRedirects = 5

// downloads uses no proxy and keeps no connection. It leaves gzip to ingest, which counts what that unpacks to.
var downloads = &http.Transport{
	DisableKeepAlives: true, DisableCompression: true,
	TLSHandshakeTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10,
}

// download copies a URL into a temporary file. Its errors never quote the URL, which may hold a secret.
func download(ctx context.Context, limits *settings.Calls, address string, meter *progress) (*source, error) {
	response, err := get(ctx, limits.ImportURLs, address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the URL answered with HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case response.ContentLength > limits.ImportMaxBytes:
		return nil, ingest.TooLarge(limits.ImportMaxBytes)
	}

	spool, err := newTemporary()
	if err != nil {
		return nil, err
	}
	meter.step = "downloading"
	// Reading one byte past the cap lets ingest see that the file is too large.
	if _, err = io.Copy(io.MultiWriter(spool, meter), io.LimitReader(response.Body, limits.ImportMaxBytes+1)); err == nil {
		spool.opened, err = spool.Stat()
	}
	if err != nil {
		spool.close()
		return nil, downloadError(ctx, withoutPath(err))
	}
	return spool, nil
}

func get(ctx context.Context, prefixes []string, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("'url' is not a valid URL")
	}
	if err := requireAllowed(prefixes, request.URL); err != nil {
		return nil, err
	}
	client := http.Client{Transport: downloads, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects {
			return fmt.Errorf("more than %d redirects", maxRedirects)
		}
		next.Header.Del("Referer")
		if err := requireAllowed(prefixes, next.URL); err != nil {
			return fmt.Errorf("after a redirect, %w", err)
		}
		return nil
	}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, downloadError(ctx, failed.Err)
	}
	return response, err
}

func downloadError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the download failed: %w", err)
}
