package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/endpoint"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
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
	limits := settings.Defaults[settings.Calls]()
	limits.LogCalls, limits.LoginFailuresPerMinute = "none", 0 // There is one user, who sees every error.
	limits.ExportMaxBytes = 256 << 20
	settings.AddFlags(command.Flags(), &limits)
	files := downloads.Place{Store: new(downloads.Store)}
	if cache, err := os.UserCacheDir(); err == nil {
		files.Dir = filepath.Join(cache, "mcp-endpoint", "exports")
	}
	command.Flags().StringVar(&files.Dir, "export-dir", files.Dir, "the directory that saved files go into")

	command.PreRunE = func(*cobra.Command, []string) (err error) {
		command.Flags().Visit(func(flag *pflag.Flag) {
			if forRemote := flag.Name == "remote" || flag.Name == "cacert"; forRemote && *url == "" {
				err = errors.New("--" + flag.Name + " needs the URL of an endpoint, in --remote")
			} else if !forRemote && *url != "" {
				err = errors.New("--" + flag.Name + " has no effect with --remote")
			}
		})
		return cmp.Or(err, checkLimits(&limits))
	}
	command.RunE = func(*cobra.Command, []string) error {
		if *url != "" {
			remote, err := newRemote(*url, *caFile)
			if err != nil {
				return err
			}
			return transport.ForwardStdio(command.Context(), remote, os.Stdin, os.Stdout)
		}
		if err := engine.CheckToolsets(limits.Toolsets); err != nil {
			return err
		}
		server, login, err := pg.ServerAt(*dsn)
		if err != nil {
			return err
		}
		served := engine.New(func(line string) { fmt.Fprintln(os.Stderr, line) })
		policies := engine.Policies{Typed: settings.Typed(command.Flags())}
		served.Configure(engine.Settings{Calls: limits, Server: server, Policies: policies, Spell: endpoint.Spell})
		return transport.ServeStdio(command.Context(), served, engine.Caller{Login: login, Downloads: files}, os.Stdin, os.Stdout)
	}
	return command
}

func checkLimits(limits *settings.Calls) error {
	if err := materialize.CheckPrefixes(limits.ImportURLs); err != nil {
		return settings.Invalid("import_urls", err)
	}
	return settings.Check(limits)
}
