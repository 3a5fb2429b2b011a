// Package report holds what the built-in tools share: reading the catalog safely,
// keeping a reply small enough for a model to read, and saying what to try after an error.
package report

import (
	_ "embed"

	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
)

const maxReplyBytes = 60_000 - 1

//go:embed settings.sql
var settingsSQL string

// Room is how many bytes a reply may have.
func Room(call *tools.Call) int { return min(maxReplyBytes, call.Budget()) }

// Write makes the result what form gives with the most room for content at which it fits. See tools.Call.Fit.
func Write(call *tools.Call, form func(room int) any) error {
	return call.Fit(Room(call), func(room int) ([]byte, error) { return rawjson.Marshal(form(room)) })
}

// PinSettings makes the rest of the transaction independent of the role's settings, at no round trip.
// It changes what names mean, so the caller's own SQL must not follow it.
func PinSettings(call *tools.Call) { call.Conn.Queue(settingsSQL) }

// Ending closes a reply. It says whether anything was left out and, if so, how to get at it.
type Ending struct {
	Truncated bool   `json:"truncated"`
	Hint      string `json:"hint,omitempty"`
}
