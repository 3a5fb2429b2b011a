package engine

import (
	"fmt"
	"strings"
	"time"

	"mcp_endpoint/gosrc/changes"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	// maxNameSize is Postgres's own bound on a name, and one more for a tool's.
	maxNameSize = 64
	// maxLoggedText bounds SQL or arguments, once escaped. With the longest names, a line still fits the supervisor's 8 kB.
	maxLoggedText = 4000
	// maxLoggedTables bounds the names of tables in the same way.
	maxLoggedTables = 1000
)

// lineOf is plain ASCII, which reads the same in a log of any encoding.
func lineOf(call record) string {
	call.Role, call.Database, call.Tool = loggable(call.Role), loggable(call.Database), loggable(call.Tool)
	call.SQL, call.Arguments = bounded(call.SQL), bounded(call.Arguments)
	text, _ := rawjson.Marshal(call) // Strings and numbers always encode.
	return rawjson.ASCII(text)
}

// loggableTables names the tables that changed, the heaviest first. "..." stands for those that do not fit.
func loggableTables(changed *changes.Summary) []string {
	names, size := []string{}, 0
	if changed == nil {
		return names
	}
	for _, table := range changed.Tables {
		size += len(rawjson.ASCII(rawjson.AppendString(nil, table.Name))) + len(",")
		if size > maxLoggedTables {
			return append(names, "...")
		}
		names = append(names, table.Name)
	}
	return names
}

type milliseconds time.Duration

func (m milliseconds) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", time.Duration(m).Seconds()*1000), nil
}

// nullable is text that is null when it is empty.
type nullable string

func (n nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return rawjson.AppendString(nil, withoutNUL(string(n))), nil
}

// bounded cuts text where its escaped form would pass maxLoggedText.
func bounded(text string) string {
	size := 0
	for i, r := range text {
		switch {
		case r > 0xffff:
			size += len(`\ud83d\ude00`)
		case strings.ContainsRune("\"\\\n\r\t", r):
			size += len(`\n`)
		case r < ' ' || r > '~':
			size += len(`\u00e9`)
		default:
			size++
		}
		if size > maxLoggedText {
			return withoutNUL(text[:i]) + "..."
		}
	}
	return withoutNUL(text)
}

func loggable(name string) string {
	if len(name) > maxNameSize {
		name = name[:maxNameSize] + "..."
	}
	return withoutNUL(name)
}

// withoutNUL removes what jsonb cannot hold: one such line would fail a query over the whole log.
func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", "?") }

// asciiJSON quotes a name for a line of the log.
func asciiJSON(name string) string { return rawjson.ASCII(rawjson.AppendString(nil, loggable(name))) }
