// Package report holds what the built-in tools share: reading the catalog safely,
// keeping a reply small enough for a model to read, and saying what to try after an error.
package report

import (
	_ "embed"

	"mcp_endpoint/gosrc/tools"
)

const (
	maxReplyBytes = 60_000 - 1
	// frameBytes is room for what surrounds the content: keys, totals and a hint.
	frameBytes = 500
)

//go:embed settings.sql
var settingsSQL string

// Room is how many bytes of content a reply may hold.
func Room(call *tools.Call) int {
	return max(0, maxSize(call)-frameBytes)
}

func maxSize(call *tools.Call) int { return min(maxReplyBytes, call.Budget()) }

// PinSettings makes the rest of the transaction independent of the role's settings, at no round trip.
// It changes what names mean, so the caller's own SQL must not follow it.
func PinSettings(call *tools.Call) { call.Conn.Queue(settingsSQL) }

// Ending closes a reply. It says whether anything was left out and, if so, how to get at it.
type Ending struct {
	Truncated bool   `json:"truncated"`
	Hint      string `json:"hint,omitempty"`
}
