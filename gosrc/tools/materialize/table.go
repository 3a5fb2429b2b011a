package materialize

import (
	_ "embed"
	"fmt"
	"regexp"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

const (
	schema = "materialized"

	ordinaryTable    = "r"
	materializedView = "m"

	undefinedTable = "42P01"
)

//go:embed inspect.sql
var inspectSQL string

var tableName = regexp.MustCompile(`^(?:(?:(?i:materialized)|"materialized")\.)?([\pL_][\pL\pM\pN_$]*|"(?:[^"\x00]|"")+")$`)

// table is what the catalog says of a relation.
type table struct {
	Schema, Name, Qualified string
	Kind, Owner, FilePath   string
	// Own is true only for the very owner, not for its members or a superuser.
	Own     bool
	Size    int64
	Columns []column
	// Shape is equal for tables whose rows fit each other.
	Shape string
	// CascadesTo names a table whose rows would change if these were deleted.
	CascadesTo string
	// Origin is nil unless materialize made the table for this role, under this name.
	Origin *origin
}

func (t *table) columnNames() []string {
	return lists.Map(t.Columns, func(c column) string { return c.Name })
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// parseName reads a name as SQL would, so that the same spelling works in both.
func parseName(given string) (string, error) {
	match := tableName.FindStringSubmatch(given)
	if match == nil {
		return "", fault.New("%.100q is not a table name in schema materialized", given).
			WithHint("Use letters, digits and underscores, or double quotes as in SQL.")
	}
	name := sqltext.FoldName(match[1])
	if len(name) > sqltext.MaxNameSize {
		return "", fmt.Errorf("the name is longer than %d bytes", sqltext.MaxNameSize)
	}
	return name, nil
}

func qualified(name string) string { return schema + "." + sqltext.QuoteIdent(name) }

// inspect returns nil if there is no such relation.
func inspect(call *tools.Call, schema, name string) (found *table, err error) {
	err = ownQuery(call, &found, inspectSQL, schema, name)
	return found, err
}

// requireOwner keeps anyone else from running the owner's SQL or triggers with their own rights.
func (t *table) requireOwner() error {
	if t.Own {
		return nil
	}
	return fmt.Errorf("permission denied: %s belongs to role %q, and only that very role may replace, refresh or drop it", t.Qualified, t.Owner)
}

// findOwn returns the caller's table of that name, or nil if the name is free.
func findOwn(call *tools.Call, name string) (*table, error) {
	found, err := inspect(call, schema, name)
	switch {
	case err != nil || found == nil:
		return nil, err
	case found.Kind != ordinaryTable:
		return nil, fmt.Errorf("%s is not an ordinary table", found.Qualified)
	case found.Own && found.Origin == nil: // max_rows_changed does not apply to these tools, so they may touch only what they made.
		return nil, fault.New("%s has no origin: materialize did not make it, or its name or owner has changed", found.Qualified).
			WithHint("Use another name, or remove it with DROP TABLE.")
	}
	return found, found.requireOwner()
}

// lockOwn locks the caller's table of that name, if there is one. It checks the owner before locking, so as never
// to block someone else's table, and again afterwards, since the table may have changed meanwhile.
func lockOwn(call *tools.Call, name, mode string) (*table, error) {
	if found, err := findOwn(call, name); err != nil || found == nil {
		return nil, err
	}
	err := call.Conn.Try(func() error {
		_, err := call.Conn.Exec("LOCK TABLE ONLY " + qualified(name) + " IN " + mode + " MODE")
		return err
	})
	if pg.Code(err) == undefinedTable {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return findOwn(call, name)
}

func requireCreate(call *tools.Call) error {
	var lacking string
	err := ownQuery(call, &lacking, "SELECT to_json(quote_ident(current_user)) WHERE NOT has_schema_privilege($1::text, 'CREATE')", schema)
	if err != nil || lacking == "" {
		return err
	}
	return fault.New("permission denied for schema materialized").
		WithHint("A superuser can run GRANT CREATE ON SCHEMA materialized TO %s.", lacking)
}
