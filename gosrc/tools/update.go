package tools

import "fmt"

// RequireUpdate fails, saying how to update, while the database's schema aidb is that of release 0.1.0.
// Call it before using an object that 0.1.0 lacks. The feature completes "... needs a newer schema aidb".
func (c *Call) RequireUpdate(feature string) error {
	if err := c.RequireExtension(feature + " is not available"); err != nil {
		return err
	}
	outdated, err := c.Conn.Exec(`SELECT FROM pg_catalog.pg_extension
		WHERE extname OPERATOR(pg_catalog.=) 'mcp_endpoint' AND extversion OPERATOR(pg_catalog.=) '0.1.0'`)
	if err != nil || outdated == 0 {
		return err
	}
	return fmt.Errorf("%s needs a newer schema aidb: database %q is at version 0.1.0\n"+
		"HINT: A superuser can run ALTER EXTENSION mcp_endpoint UPDATE there.", feature, c.Database)
}
