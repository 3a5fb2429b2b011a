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
			"Each call logs in with the role and password that its client sends; none is needed here.\n" +
			"SIGTERM lets the calls in flight finish. SIGHUP reads the certificate again.",
		Args: cobra.NoArgs,
	}
	beside := endpoint.Beside{Listener: settings.Defaults[settings.Listener](), Calls: settings.Defaults[settings.Calls]()}
	flags, dsn := command.Flags(), addDSNFlag(command)
	address := flags.String("addr", net.JoinHostPort(beside.Host, strconv.Itoa(beside.Port)), "`host:port` to listen at; any host but loopback needs TLS")
	flags.DurationVar(&beside.DrainTimeout, "drain-timeout", 10*time.Second, "how long calls in flight may go on after SIGTERM")
	beside.Database = ""
	settings.AddFlags(flags, &beside.Listener)
	settings.AddFlags(flags, &beside.Calls)

	command.PreRunE = func(*cobra.Command, []string) error {
		host, port, err := net.SplitHostPort(*address)
		number, notPort := strconv.ParseUint(port, 10, 16)
		if err != nil || notPort != nil {
			return fmt.Errorf("--addr: %q is not a host and port such as 127.0.0.1:8765", *address)
		}
		beside.Host, beside.Port = host, int(number)
		if beside.Calls.LoginFailuresPerMinute < 0 || beside.DrainTimeout < 0 {
			return errors.New("--login-failures-per-minute and --drain-timeout cannot be below zero")
		}
		return checkLimits(&beside.Calls)
	}
	command.RunE = func(*cobra.Command, []string) error {
		if err := engine.CheckToolsets(beside.Calls.Toolsets); err != nil {
			return err
		}
		server, database, err := pg.SharedServerAt(*dsn)
		if err != nil {
			return err
		}
		if beside.Server = server; beside.Database == "" {
			beside.Database = sqltext.QuoteIdent(database)
		}
		debug.SetMemoryLimit(endpoint.SoftMemoryLimit)
		reloads := make(chan os.Signal, 1)
		signal.Notify(reloads, syscall.SIGHUP)
		// A second signal does not wait for the drain.
		context.AfterFunc(command.Context(), func() { signal.Reset(os.Interrupt, syscall.SIGTERM) })
		return beside.Serve(command.Context(), reloads, os.Stderr)
	}
	return command
}
