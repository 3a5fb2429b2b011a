package definitions

import (
	_ "embed"
	"fmt"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/specfile"
)

//go:embed export.sql
var exportSQL string

// definition is a tool, note, model or metric as the database has it.
type definition struct {
	identity
	JSON string
	// Compiled can change while the spec does not, as when a tool's function has a new comment.
	Compiled string
	// Problem says why apply could not load it.
	Problem string
}

type identity struct {
	Kind specfile.Kind
	Name string
}

func (id identity) String() string { return fmt.Sprintf("%s %s", id.Kind, id.Name) }

func storedDefinitions(conn *pg.Conn, excludedSchemas ...string) (stored []definition, err error) {
	conn.Queue("SET LOCAL jit = off")
	err = conn.QueryJSON(&stored, exportSQL, excludedSchemas)
	return stored, err
}

// Export returns, as YAML, every definition that needs none of the excluded schemas.
// One that Apply could not load is left out, with a warning.
func Export(conn *pg.Conn, excludedSchemas []string) (yaml []byte, warnings []string, err error) {
	// This refuses a schema that does not exist.
	conn.Queue("SELECT quote_ident(unnest($1::text[]))::regnamespace", excludedSchemas)
	stored, err := storedDefinitions(conn, excludedSchemas...)
	if err != nil {
		return nil, nil, err
	}
	return write(stored)
}

func write(stored []definition) (yaml []byte, warnings []string, err error) {
	var specs []specfile.Spec
	for _, found := range stored {
		if found.Problem != "" {
			warnings = append(warnings, fmt.Sprintf("%s is left out: %s", found.identity, found.Problem))
		} else {
			specs = append(specs, specfile.Spec{Kind: found.Kind, JSON: found.JSON})
		}
	}
	yaml, err = specfile.Write(specs)
	return yaml, warnings, err
}
