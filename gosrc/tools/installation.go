package tools

import (
	_ "embed"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/version"
)

//go:embed installed.sql
var installedSQL string

// Installation says how schema aidb came into a database. Unless it is Usable, the schema must not be touched:
// any role that may create a schema could have made one of that name, full of traps.
type Installation struct {
	// Extension is for CREATE EXTENSION. Otherwise the schema is the work of "mcp-endpoint install", if it has a Version.
	Extension bool
	Version   string
	// Distrust says why a schema that looks like the work of "mcp-endpoint install" does not count.
	Distrust error
}

// Usable reports whether the schema is ours, and of this program's version.
func (i Installation) Usable() bool { return i.Distrust == nil && i.Version == version.Number }

// Installation looks the database's up, once in a call.
func (c *Call) Installation() (found Installation, err error) {
	if c.installation != nil {
		return *c.installation, nil
	}
	if c.Conn.JustFoundExtension(version.Number) {
		return Installation{Extension: true, Version: version.Number}, nil
	}
	_, err = c.Conn.Each(func(row [][]byte) error {
		found = Installation{Extension: true, Version: string(row[0])}
		return nil
	}, "SELECT extversion FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'mcp_endpoint'")
	if err == nil && !found.Extension {
		_, err = c.Conn.Each(found.addSchema, installedSQL)
	}
	if err != nil {
		return Installation{}, err
	}
	c.installation = &found
	return found, nil
}

// addSchema takes a row of installed.sql. One schema that cannot be trusted is enough.
func (i *Installation) addSchema(row [][]byte) error {
	schema, owner := string(row[1]), string(row[2])
	i.Version = string(row[0])
	switch {
	case string(row[3]) != "t":
		i.Distrust = fault.New("schema %s belongs to role %s, which does not own the database", schema, owner).
			WithHint("If you trust that role, make it the database's owner. If not, drop the schema.")
	case string(row[4]) == "t":
		i.Distrust = fault.New("schema %s belongs to role %s, whose code a superuser must not run", schema, owner).
			WithHint("Log in as a role that is not a superuser.")
	}
	return nil
}

// HasExtension reports whether schema aidb is usable, however it was installed. Ask before touching it.
func (c *Call) HasExtension() (bool, error) {
	found, err := c.Installation()
	return found.Usable(), err
}

// RequireExtension fails, naming the database and the fix, unless schema aidb there is usable.
func (c *Call) RequireExtension(consequence string) error {
	found, err := c.Installation()
	fix := "The database's owner can run mcp-endpoint install."
	switch {
	case err != nil || found.Usable():
		return err
	case found.Distrust != nil:
		return fault.New("%s: in database %q, %w", consequence, c.Database, found.Distrust)
	case found.Version == "":
		return fault.New("%s: database %q lacks the extension", consequence, c.Database).
			WithHint("A superuser can run CREATE EXTENSION mcp_endpoint there, or the database's owner mcp-endpoint install.")
	case found.Extension:
		fix = "A superuser can run ALTER EXTENSION mcp_endpoint UPDATE there."
	}
	return fault.New("%s: schema aidb in database %q is at version %s, and this program at %s", consequence, c.Database, found.Version, version.Number).
		WithHint("%s If the schema is the newer one, upgrade and restart the program instead.", fix)
}
