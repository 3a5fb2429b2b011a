// Package report holds what the built-in tools share: reading the catalog safely,
// keeping a reply small enough for a model to read, and saying what to try after an error.
package report

import (
	_ "embed"

	"mcp_endpoint/gosrc/tools"
)

const (
	maxReplyBytes = 60_000
	// frameBytes is room for what surrounds the content: keys, totals and a hint.
	frameBytes = 1000
)

// With starts a long catalog query. Its comment keeps the query out of top_queries, and stands
// after the keyword because PostgreSQL 18 records a statement from there on.
const With = "WITH /* mcp_endpoint */ "

//go:embed settings.sql
var settingsSQL string

// Room is how many bytes of content a reply may hold.
func Room(call *tools.Call) int {
	return max(0, min(maxReplyBytes, call.Limits.MaxResultBytes)-frameBytes)
}

// PinSettings makes the rest of the transaction independent of the role's settings, at no round trip.
// It changes what names mean, so the caller's own SQL must not follow it.
func PinSettings(call *tools.Call) { call.Conn.Queue(settingsSQL) }

// Ending closes a reply. It says whether anything was left out and, if so, how to get at it.
type Ending struct {
	Truncated bool   `json:"truncated"`
	Hint      string `json:"hint,omitempty"`
}
