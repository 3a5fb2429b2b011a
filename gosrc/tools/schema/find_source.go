package schema

import (
	_ "embed"
	"fmt"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

//go:embed find_source.sql
var findSourceSQL string

var sourceParam = tools.Param{Name: "source", Kind: tools.String, Description: "A schema"}

// findSources gives the OIDs of the named schemas. To the queries, an empty list means all schemas.
func findSources(call *tools.Call, names ...string) ([]string, error) {
	oids := []string{}
	for _, name := range names {
		if name == "" {
			continue
		}
		var found struct {
			OID, Name string
			Usable    bool
		}
		switch err := call.Conn.QueryJSON(&found, report.OverVisible(findSourceSQL), name); {
		case err != nil:
			return nil, err
		case found.OID == "":
			return nil, notFound(call, fmt.Sprintf("there is no source '%.200s'", name), []string{name},
				"SELECT nspname, name FROM source", "list_sources shows them all.")
		case !found.Usable:
			return nil, report.NoUsage(call, found.Name)
		}
		oids = append(oids, found.OID)
	}
	return oids, nil
}
