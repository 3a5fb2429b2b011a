package tools

import (
	"context"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/changes"
	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// QueryKey names a query for cancel_query. Only the same role and person, in the same database, can form the same key.
type QueryKey struct{ Database, Role, Subject, ID string }

// Call is one run of a tool, on a connection that is logged in as the caller.
type Call struct {
	// Context ends when the call is cancelled or times out. Conn obeys it already.
	Context context.Context
	// Cancel ends Context; the cause becomes the call's error.
	Cancel         context.CancelCauseFunc
	Conn           *pg.Conn
	Database, Role string
	// Subject tells apart the people who sign in as one role. It is empty for a password.
	Subject string
	Args    Args
	// Limits holds the caller's own policy.
	Limits *settings.Calls
	// Spell names a setting as the caller's administrator sets it.
	Spell fault.Spelling
	// Offers reports whether the caller has this built-in tool, by the server's toolsets and by its own policy.
	Offers func(tool string) bool
	// Queries holds the running queries of all callers.
	Queries *cancels.Registry[QueryKey]
	// Progress tells a client that asked how far the call has come. Done must grow; total is 0 if unknown.
	Progress func(done, total int64, message string)

	// Out receives the result, and Rows its number of rows for the audit line.
	Out  *memory.Text
	Rows int64
	// File is what the call has saved at Downloads, if anything. The engine takes it back after an error.
	Downloads downloads.Place
	File      *downloads.File
	// Image is a PNG that follows the result.
	Image []byte
	// Meter is nil unless the call's changes are measured.
	Meter *changes.Meter
	// RollBack is set by a tool that Writes to have this call succeed without a commit.
	RollBack bool
	// AfterCommit, if a tool sets it, ends the result with what was committed. It cannot fail, as the commit stands.
	AfterCommit func(*changes.Summary)

	installation *Installation
}

// QueryKey is the caller's key for a query id.
func (c *Call) QueryKey(id string) QueryKey {
	return QueryKey{Database: c.Database, Role: c.Role, Subject: c.Subject, ID: id}
}
