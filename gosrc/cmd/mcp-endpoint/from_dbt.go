package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/dbt"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/specfile"
)

func fromDbtCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "from-dbt TARGET_DIR",
		Short: "Print a dbt project's notes, models and metrics as YAML",
		Long: "Translate dbt's manifest.json and semantic_manifest.json into a file for apply. It needs no database.\n" +
			"What cannot be translated exactly is left out, and named on standard error.",
		Args: cobra.ExactArgs(1),
	}
	strict := command.Flags().Bool("strict", false, "exit with 1 if anything is left out")
	command.RunE = func(_ *cobra.Command, args []string) error {
		specs, leftOut, err := dbt.Translate(os.DirFS(args[0]))
		if err != nil {
			return err
		}
		text, err := specfile.Write(specs)
		if err != nil {
			return err
		}
		for _, line := range leftOut {
			fmt.Fprintln(os.Stderr, "WARNING:", line)
		}
		_, err = os.Stdout.Write(text)
		if err == nil && *strict && leftOut != nil {
			return fault.New("--strict allows nothing to be left out")
		}
		return err
	}
	return command
}
