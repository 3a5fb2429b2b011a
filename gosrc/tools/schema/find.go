package schema

import (
	_ "embed"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	invalidParameterValue = "22023"
	// maxTableName is longer than any table's name, with its schema and all its quotes.
	maxTableName = 1000
)

//go:embed find_table.sql
var findTableSQL string

// findTable gives the OID of the one table that name can mean, within sources if there are any.
func findTable(call *tools.Call, name string, sources []string) (string, error) {
	name = report.Shorten(name, maxTableName)
	parts := []string{name}
	err := call.Conn.Try(func() error { return call.Conn.QueryJSON(&parts, "SELECT to_json(parse_ident($1))", name) })
	// Text that is no valid SQL name, such as Ship Log, may still be a table's name without its quotes.
	if err != nil && pg.Code(err) != invalidParameterValue {
		return "", err
	}

	var oid string
	var names []string
	_, err = call.Conn.Each(func(row [][]byte) error {
		oid, names = string(row[0]), append(names, string(row[1]))
		return nil
	}, report.OverVisible(findTableSQL), name, parts, sources)
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		where := ""
		if len(sources) > 0 {
			where = " in that source"
		}
		return "", notFound(call, fmt.Sprintf("table '%.200s' does not exist%s, or your role has no privilege on it", name, where),
			parts, "SELECT relname, name FROM relation WHERE listed", "search_tables finds tables by any word.")
	case len(names) > 1:
		return "", fault.New("table '%.200s' is ambiguous", name).WithHint("Add the schema, as in %s.", strings.Join(names, " or "))
	}
	return oid, nil
}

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
