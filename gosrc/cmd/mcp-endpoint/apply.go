package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/definitions"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

func applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Load tools, notes, models and metrics from YAML or JSON",
		Long:  "Create or replace the tools, notes, models and metrics in the files, all in one transaction.\nThe login must be a member of aidb_admins.",
		Args:  cobra.MinimumNArgs(1),
	}
	dsn := addDSNFlag(command)
	dryRun := command.Flags().Bool("dry-run", false, "check the files and list the changes, but keep none")
	prune := command.Flags().Bool("prune", false, "also delete every tool, note, model and metric that the files do not define")
	command.RunE = func(_ *cobra.Command, files []string) error {
		specs, notices, err := definitions.Load(files)
		for _, notice := range notices {
			fmt.Fprintln(os.Stderr, "NOTICE:", notice)
		}
		if err != nil {
			return err
		}
		var done definitions.Outcome
		err = inTransaction(command.Context(), *dsn, "apply", pg.ReadWrite, !*dryRun, func(call *tools.Call) (err error) {
			if err := call.RequireExtension("cannot apply"); err != nil {
				return err
			}
			done, err = definitions.Apply(call.Conn, specs, *prune)
			return err
		})
		for _, warning := range done.Warnings {
			fmt.Fprintln(os.Stderr, "WARNING:", warning)
		}
		switch {
		case err != nil:
			return err
		case *dryRun:
			fmt.Printf("%swould apply: %s\n", done.Changes, done.Counts)
		case *prune:
			fmt.Printf("%sapplied: %s\n", done.Changes, done.Counts)
		default:
			fmt.Printf("applied: %s\n", done.Counts)
		}
		return nil
	}
	return command
}
