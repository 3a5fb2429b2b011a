package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const variablePrefix = "MCP_ENDPOINT_"

// setByKubernetes matches the variables that a pod gets for a service whose name starts with mcp-endpoint.
var setByKubernetes = regexp.MustCompile(`_PORT(_|$)|_SERVICE_HOST$`)

// readEnvironment gives each flag that was not typed the value of its variable. It then counts as typed.
func readEnvironment(command *cobra.Command, _ []string) error {
	for _, entry := range os.Environ() {
		variable, value, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, variablePrefix)
		name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
		hasFlag := func(other *cobra.Command) bool { return other.Flags().Lookup(name) != nil }
		switch {
		case !ours || value == "" || command.Flags().Changed(name):
		case hasFlag(command):
			err := command.Flags().Set(name, strings.TrimSpace(value)) // A secret that is made from a file ends with a newline.
			if err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		case !slices.ContainsFunc(command.Root().Commands(), hasFlag) && !setByKubernetes.MatchString(variable):
			command.PrintErrf("warning: %s has no effect, since there is no flag --%s\n", variable, name)
		}
	}
	return nil
}
