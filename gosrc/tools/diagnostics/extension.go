package diagnostics

import (
	_ "embed"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

//go:embed extension.sql
var extensionSQL string

// hasExtension is the condition for listing a tool that needs it.
func hasExtension(name string) string {
	return "EXISTS (SELECT FROM pg_extension WHERE extname = '" + name + "' AND has_schema_privilege(extnamespace, 'USAGE'))"
}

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
		return "", fault.New("extension %s is not installed in database %q", extension, call.Database).WithHint("A superuser can %s.", install)
	case !found.Usable:
		return "", fault.New("%w, which holds %s", report.NoUsage(call, found.Schema), extension)
	}
	return found.Schema, nil
}
