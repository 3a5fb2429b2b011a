package main

import (
	_ "embed"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/specfile"
	"mcp_endpoint/gosrc/tools"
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

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export",
		Short: "Print every tool, note, model and metric as YAML",
		Long:  "Print every tool, note, model and metric, in the form that apply reads.\nThe login must be a member of aidb_admins.",
		Args:  cobra.NoArgs,
	}
	dsn := addDSNFlag(command)
	excluded := command.Flags().StringArray("exclude-schema", nil, "leave out what cannot be applied without this `schema`; may be repeated")
	command.RunE = func(*cobra.Command, []string) error {
		var stored []definition
		err := inTransaction(command.Context(), *dsn, "export", pg.ReadOnly, false, func(call *tools.Call) (err error) {
			if err := call.RequireExtension("cannot export"); err != nil {
				return err
			}
			// This refuses a schema that does not exist.
			call.Conn.Queue("SELECT quote_ident(unnest($1::text[]))::regnamespace", *excluded)
			stored, err = storedDefinitions(call.Conn, *excluded...)
			return err
		})
		if err != nil {
			return err
		}
		return export(stored)
	}
	return command
}

func export(stored []definition) error {
	var specs []specfile.Spec
	for _, found := range stored {
		if found.Problem != "" {
			fmt.Fprintf(os.Stderr, "WARNING: %s is left out: %s\n", found.identity, found.Problem)
		} else {
			specs = append(specs, specfile.Spec{Kind: found.Kind, JSON: found.JSON})
		}
	}
	text, err := specfile.Write(specs)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
