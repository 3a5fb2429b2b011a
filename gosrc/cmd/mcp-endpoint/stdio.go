package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/materialize"
	"mcp_endpoint/gosrc/transport"
)

func stdioCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "stdio",
		Short: "Speak MCP on standard input and output",
		Long: "Speak MCP on standard input and output, until the input is closed.\n\n" +
			"With --remote, messages go to that endpoint, as the role in PGUSER with the password in PGPASSWORD.\n" +
			"Without it, the tools run in this process, on the database that --dsn or the PG* variables name.",
		Args: cobra.NoArgs,
	}
	url, caFile, dsn := command.Flags().String("remote", "", "`URL` of the endpoint to forward to"), addCACertFlag(command), addDSNFlag(command)
	settings := addEngineFlags(command.Flags())

	command.PreRunE = func(*cobra.Command, []string) (err error) {
		command.Flags().Visit(func(flag *pflag.Flag) {
			if forRemote := flag.Name == "remote" || flag.Name == "cacert"; forRemote && *url == "" {
				err = errors.New("--" + flag.Name + " needs the URL of an endpoint, in --remote")
			} else if !forRemote && *url != "" {
				err = errors.New("--" + flag.Name + " has no effect with --remote")
			}
		})
		if settings.MaxRows < 1 || settings.CallTimeout <= 0 {
			return errors.New("--max-rows and --call-timeout must be above zero")
		}
		if err := materialize.CheckPrefixes(settings.ImportURLs); err != nil {
			return fmt.Errorf("--import-urls: %w", err)
		}
		return err
	}
	command.RunE = func(*cobra.Command, []string) error {
		if *url != "" {
			remote, err := newRemote(*url, *caFile)
			if err != nil {
				return err
			}
			return transport.ForwardStdio(command.Context(), remote, os.Stdin, os.Stdout)
		}
		server, login, err := pg.ServerAt(*dsn)
		if err != nil {
			return err
		}
		settings.Server = server
		served := engine.New(nil)
		if err := served.Configure(*settings); err != nil {
			return err
		}
		return transport.ServeStdio(command.Context(), served, engine.Caller{Login: login}, os.Stdin, os.Stdout)
	}
	return command
}

// addEngineFlags offers the settings that matter to one user. The rest keep the extension's defaults.
func addEngineFlags(flags *pflag.FlagSet) *engine.Settings {
	settings := &engine.Settings{
		Options:       pg.Options{MaxConnections: 32},
		Limits:        tools.Limits{MaxResultBytes: 10 << 20, ImportMaxBytes: 1 << 30},
		ImportTimeout: 10 * time.Minute,
		LogCalls:      "none",
	}
	flags.StringSliceVar(&settings.Toolsets, "toolsets", engine.ToolsetNames(), "built-in `toolsets` to offer")
	flags.DurationVar(&settings.CallTimeout, "call-timeout", 30*time.Second, "the most that one call may take")
	flags.IntVar(&settings.MaxRows, "max-rows", 10000, "the most rows in one result")
	flags.BoolVar(&settings.Reuse, "reuse-connections", false, "let a connection serve later calls for up to 2 s")
	flags.StringVar(&settings.ImportDir, "import-dir", "", "the `directory` that materialize may read files from")
	flags.StringSliceVar(&settings.ImportURLs, "import-urls", nil, "URL `prefixes` that materialize may read from")
	return settings
}
