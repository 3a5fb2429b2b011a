package tools

import (
	"context"
	"fmt"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// QueryKey names a query for cancel_query. Only the same role in the same database can form the same key.
type QueryKey struct{ Database, Role, ID string }

// Call is one run of a tool, on a connection that is logged in as the caller.
type Call struct {
	// Context ends when the call is cancelled or times out. Conn obeys it already.
	Context context.Context
	// Cancel ends Context; the cause becomes the call's error.
	Cancel         context.CancelCauseFunc
	Conn           *pg.Conn
	Database, Role string
	Args           Args
	Limits         *settings.Calls
	// Queries holds the running queries of all callers.
	Queries *cancels.Registry[QueryKey]
	// Progress tells a client that asked how far the call has come. Done must grow; total is 0 if unknown.
	Progress func(done, total int64, message string)

	// Out receives the result, and Rows its number of rows for the audit line.
	Out  *memory.Text
	Rows int64

	hasExtension *bool
}

// QueryKey is the caller's key for a query id.
func (c *Call) QueryKey(id string) QueryKey {
	return QueryKey{Database: c.Database, Role: c.Role, ID: id}
}

// HasExtension reports whether mcp_endpoint is installed in the database. Ask before touching schema aidb:
// without the extension, any role that may create a schema could have made one of that name, full of traps.
func (c *Call) HasExtension() (bool, error) {
	if c.hasExtension == nil {
		found, err := c.Conn.Exec("SELECT FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'mcp_endpoint'")
		if err != nil {
			return false, err
		}
		c.hasExtension = new(found > 0)
	}
	return *c.hasExtension, nil
}

// RequireExtension fails, naming the database, unless mcp_endpoint is installed in it.
func (c *Call) RequireExtension(consequence string) error {
	installed, err := c.HasExtension()
	if err != nil || installed {
		return err
	}
	return fmt.Errorf("%s: database %q lacks the extension\nHINT: A superuser can run CREATE EXTENSION mcp_endpoint there.",
		consequence, c.Database)
}
