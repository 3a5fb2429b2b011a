package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/endpoint"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/sqltext"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP over HTTP beside a database that cannot load the library",
		Long: "Serve MCP over HTTP, for the database that --dsn or the PG* variables name.\n\n" +
			"Each call logs in with the role and password that its client sends, or as the role of its OAuth token.\n" +
			"Audit lines go to standard output. SIGTERM lets the calls in flight finish.",
		Args: cobra.NoArgs,
	}
	var program endpoint.Program
	program.Listener, program.Calls = settings.Defaults[settings.Listener](), settings.Defaults[settings.Calls]()
	program.OAuth = settings.Defaults[settings.OAuth]()
	flags, dsn := command.Flags(), addDSNFlag(command)
	address := flags.String("addr", net.JoinHostPort(program.Host, strconv.Itoa(program.Port)), "`host:port` to listen at; any host but loopback needs TLS or --plain-http-from")
	flags.DurationVar(&program.DrainTimeout, "drain-timeout", 10*time.Second, "how long calls in flight may go on after SIGTERM")
	anyRole := flags.Bool("allow-any-role", false, "also admit the owner of schema aidb, and roles outside aidb_users")
	program.Database = ""
	settings.AddFlags(flags, &program.Listener)
	settings.AddFlags(flags, &program.Calls)
	settings.AddFlags(flags, &program.OAuth)
	settings.AddFlags(flags, &program.Standalone)

	command.PreRunE = func(*cobra.Command, []string) error {
		host, port, err := net.SplitHostPort(*address)
		number, notPort := strconv.ParseUint(port, 10, 16)
		if err != nil || notPort != nil {
			return fmt.Errorf("--addr: %q is not a host and port such as 127.0.0.1:8765", *address)
		}
		program.Host, program.Port = host, int(number)
		if program.DrainTimeout < 0 {
			return errors.New("--drain-timeout cannot be below zero")
		}
		return checkLimits(&program.Calls)
	}
	command.RunE = func(*cobra.Command, []string) error {
		server, database, err := pg.SharedServerAt(*dsn)
		if err != nil {
			return err
		}
		program.Server = server
		program.Policies = engine.Policies{Typed: settings.Typed(flags), MembersOnly: !*anyRole}
		if program.Database == "" {
			program.Database = sqltext.QuoteIdent(database)
		}
		debug.SetMemoryLimit(endpoint.SoftMemoryLimit)
		reloads := make(chan os.Signal, 1)
		signal.Notify(reloads, syscall.SIGHUP)
		// A second signal does not wait for the drain.
		context.AfterFunc(command.Context(), func() { signal.Reset(os.Interrupt, syscall.SIGTERM) })
		return program.Serve(command.Context(), reloads, os.Stdout, os.Stderr)
	}
	return command
}
