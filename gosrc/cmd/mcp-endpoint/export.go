package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/definitions"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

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
		return inTransaction(command.Context(), *dsn, "export", pg.ReadOnly, false, func(call *tools.Call) error {
			if err := call.RequireExtension("cannot export"); err != nil {
				return err
			}
			text, warnings, err := definitions.Export(call.Conn, *excluded)
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				fmt.Fprintln(os.Stderr, "WARNING:", warning)
			}
			_, err = os.Stdout.Write(text)
			return err
		})
	}
	return command
}
