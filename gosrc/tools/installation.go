package tools

import (
	_ "embed"
	"fmt"
)

//go:embed installed.sql
var installedSQL string

// Installation says how schema aidb came into a database. With neither flag set, the schema must not be touched:
// any role that may create a schema could have made one of that name, full of traps.
type Installation struct {
	// Extension is for CREATE EXTENSION, and Standalone for "mcp-endpoint install" by the database's owner.
	Extension, Standalone bool
	// Distrust says why a schema that looks like a standalone one does not count.
	Distrust string
}

// Installation looks the database's up, once in a call.
func (c *Call) Installation() (Installation, error) {
	if c.installation != nil {
		return *c.installation, nil
	}
	rows, err := c.Conn.Exec("SELECT FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'mcp_endpoint'")
	found := Installation{Extension: rows > 0}
	if err == nil && !found.Extension {
		_, err = c.Conn.Each(func(row [][]byte) error {
			found.Standalone, found.Distrust = len(row[0]) == 0, string(row[0])
			return nil
		}, installedSQL)
	}
	if err != nil {
		return Installation{}, err
	}
	c.installation = &found
	return found, nil
}

// HasExtension reports whether schema aidb is ours, in either way. Ask before touching it.
func (c *Call) HasExtension() (bool, error) {
	found, err := c.Installation()
	return found.Extension || found.Standalone, err
}

// RequireExtension fails, naming the database, unless schema aidb there is ours.
func (c *Call) RequireExtension(consequence string) error {
	switch found, err := c.Installation(); {
	case err != nil || found.Extension || found.Standalone:
		return err
	case found.Distrust != "":
		return fmt.Errorf("%s: in database %q, %s", consequence, c.Database, found.Distrust)
	}
	return fmt.Errorf("%s: database %q lacks the extension\n"+
		"HINT: A superuser can run CREATE EXTENSION mcp_endpoint there, or the database's owner mcp-endpoint install.", consequence, c.Database)
}
