package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp_endpoint/extension/sql"
	"mcp_endpoint/extension/updates"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/version"
)

// firstInstallFile is the one file that an update leaves out.
const firstInstallFile = "00_schema.sql"

//go:embed install.sql
var prepareInstallSQL string

func installCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "install",
		Short: "Put schema aidb into a database that cannot have the extension",
		Long: "Put schema aidb into a database that cannot have the extension, or update it, in one transaction.\n" +
			"The login must own the database. The first time in a cluster, it also needs CREATEROLE.",
		Args: cobra.NoArgs,
	}
	dsn := addDSNFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		var outcome string
		err := inTransaction(command.Context(), *dsn, "install", pg.ReadWrite, true, func(call *tools.Call) (err error) {
			outcome, err = install(call)
			return err
		})
		if err == nil {
			fmt.Println(outcome)
		}
		return err
	}
	return command
}

func install(call *tools.Call) (outcome string, err error) {
	call.Conn.Queue(prepareInstallSQL)
	var script []string
	switch found, err := call.Installation(); {
	case err != nil:
		return "", err
	case found.Extension:
		return "", fmt.Errorf("database %q has the extension already\nHINT: To update it, run ALTER EXTENSION mcp_endpoint UPDATE.", call.Database)
	case found.Distrust != "":
		return "", errors.New(found.Distrust)
	case found.Standalone:
		var from string
		if err := call.Conn.QueryJSON(&from, "SELECT to_json(aidb.installed_version())"); err != nil {
			return "", err
		}
		if script, err = updateScript(from); err != nil {
			return "", err
		}
		// What an update adds must belong to the owner of the rest.
		call.Conn.Queue("SELECT set_config('role', pg_get_userbyid(nspowner), true) FROM pg_namespace WHERE nspname = 'aidb'")
		outcome = fmt.Sprintf("updated schema aidb in database %q, which is now at %s", call.Database, version.Number)
	default:
		script = append(read(sql.Files, firstInstallFile), repeatableFiles()...)
		outcome = fmt.Sprintf("installed schema aidb %s in database %q", version.Number, call.Database)
	}

	for _, file := range script {
		// A connection takes one statement at a time, and EXECUTE takes a whole file.
		call.Conn.Queue("DO " + sqltext.QuoteLiteral("BEGIN EXECUTE "+sqltext.QuoteLiteral(file)+"; END"))
	}
	_, err = call.Conn.Exec("CREATE OR REPLACE FUNCTION aidb.installed_version() RETURNS text IMMUTABLE RETURN " + sqltext.QuoteLiteral(version.Number))
	return outcome, err
}

// updateScript has the parts of the extension's, which the Makefile joins.
func updateScript(from string) ([]string, error) {
	changes := read(updates.Files, from+".sql")
	if changes == nil && from != version.Number {
		return nil, fmt.Errorf("schema aidb is at version %s, which this program (%s) does not know\nHINT: Use a newer mcp-endpoint.", from, version.Number)
	}
	return slices.Concat(read(updates.Files, "save_grants.sql"), changes, repeatableFiles(), read(updates.Files, "restore_grants.sql")), nil
}

func repeatableFiles() (script []string) {
	names, _ := fs.Glob(sql.Files, "*.sql") // The pattern is valid.
	for _, name := range names {
		if name != firstInstallFile && !strings.HasSuffix(name, ".library.sql") {
			script = append(script, read(sql.Files, name)...)
		}
	}
	return script
}

// read returns the file as a script of one part, or nil if there is no such file.
func read(files fs.FS, name string) []string {
	content, err := fs.ReadFile(files, name)
	if err != nil {
		return nil
	}
	return []string{string(content)}
}
