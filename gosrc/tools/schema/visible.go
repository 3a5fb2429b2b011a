package schema

import (
	_ "embed"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

var (
	//go:embed notes.sql
	notesSQL string
	//go:embed no_notes.sql
	noNotesSQL string
)

// overNotes lets a query read the relations of visible.sql and of notes.sql. Notes are empty in a database without the extension.
func overNotes(call *tools.Call, query string) (string, error) {
	installed, err := call.HasExtension()
	notes := noNotesSQL
	if installed {
		notes = notesSQL
	}
	return report.OverVisible("WITH " + notes + "SELECT * FROM (" + query + ") AS query"), err
}

// notFound is an error with the names nearest to wanted.
func notFound(call *tools.Call, message string, wanted []string, candidatesSQL, advice string) error {
	names, err := report.NearestNames(call, wanted, candidatesSQL)
	if err != nil {
		return err
	}
	return fault.New("%s", message).WithHint("%s", strings.TrimSpace(names+" "+advice))
}
