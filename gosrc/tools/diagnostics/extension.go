package diagnostics

import (
	_ "embed"
	"fmt"

	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

//go:embed extension.sql
var extensionSQL string

// extensionSchema gives the quoted schema of an extension, where no look-alike on the search path can stand in for it.
// If the extension is missing, the error says that a superuser can do what install says.
func extensionSchema(call *tools.Call, extension, install string) (string, error) {
	var found struct {
		Schema string
		Usable bool
	}
	switch err := call.Conn.QueryJSON(&found, extensionSQL, extension); {
	case err != nil:
		return "", err
	case found.Schema == "":
		return "", fmt.Errorf("extension %s is not installed in database %q\nHINT: A superuser can %s.", extension, call.Database, install)
	case !found.Usable:
		return "", fmt.Errorf("permission denied for schema %s, which holds %s\nHINT: Its owner can run GRANT USAGE ON SCHEMA %[1]s TO %[3]s.",
			found.Schema, extension, sqltext.QuoteIdent(call.Role))
	}
	return found.Schema, nil
}
