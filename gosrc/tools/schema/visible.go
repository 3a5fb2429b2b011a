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
	//go:embed barred.sql
	barredSQL string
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

// whyNoTables is a hint for a reply without tables. It is empty unless a grant is missing.
func whyNoTables(call *tools.Call, sources []string) (reasons string, err error) {
	err = call.Conn.QueryJSON(&reasons, report.OverVisible(barredSQL), sources)
	if reasons == "" {
		return "", err
	}
	return "Your role " + reasons + ". Ask for a grant if you need those tables.", err
}

// writeTables writes a list of tables or of their columns, and says why it is empty.
func writeTables(call *tools.Call, list *report.List, sources []string, listing report.Listing) error {
	if list.Total == 0 {
		why, err := whyNoTables(call, sources)
		if err != nil {
			return err
		}
		listing.Hint = strings.TrimSpace(listing.Hint + " " + why)
	}
	return list.Write(call, listing)
}

// notFound is an error with the names nearest to wanted.
func notFound(call *tools.Call, message string, wanted []string, candidatesSQL, advice string) error {
	names, err := report.NearestNames(call, wanted, candidatesSQL)
	if err != nil {
		return err
	}
	return fault.New("%s", message).WithHint("%s", strings.TrimSpace(names+" "+advice))
}
