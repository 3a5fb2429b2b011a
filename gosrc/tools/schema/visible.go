package schema

import (
	_ "embed"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

var (
	//go:embed visible.sql
	visibleSQL string
	//go:embed notes.sql
	notesSQL string
	//go:embed no_notes.sql
	noNotesSQL string
)

// overVisible lets a query read the relations that visible.sql defines.
func overVisible(query string) string {
	return report.With + visibleSQL + "SELECT * FROM (" + query + ") AS query"
}

// overNotes lets a query read those of notes.sql too. They are empty in a database without the extension.
func overNotes(call *tools.Call, query string) (string, error) {
	installed, err := call.HasExtension()
	notes := noNotesSQL
	if installed {
		notes = notesSQL
	}
	return overVisible("WITH " + notes + "SELECT * FROM (" + query + ") AS query"), err
}
