package server

import (
	"net/http"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/mcp"
)

func TestGoSDKOverHTTP(t *testing.T) {
	t.Parallel()
	db := harness.Start(t, "call_timeout", "10min")
	client := &http.Client{Transport: harness.Authorizing{Token: db.Agent("reader").Token()}}
	for _, version := range mcp.Revisions {
		harness.ListCallAndCancel(t, db, version, &sdk.StreamableClientTransport{Endpoint: db.URL(), HTTPClient: client})
	}
}
