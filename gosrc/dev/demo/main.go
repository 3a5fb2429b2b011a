// Command demo serves a small shop from a throwaway cluster until it is interrupted.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"mcp_endpoint/gosrc/dev/sandbox"
)

const usualPort = 8765

func main() {
	// SIGPIPE too: a reader that goes away must not cut the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	// Ctrl-C during the set-up also hits make and initdb, so their failure is not worth reporting then.
	if err := run(ctx); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	fmt.Println("Building the extension (the first time takes a minute or two)...")
	installation, err := sandbox.Install()
	if err != nil {
		return err
	}

	fmt.Println("Starting a throwaway cluster...")
	settings := map[string]string{}
	if sandbox.PortIsFree(usualPort) {
		settings["edb.endpoints_mcp_port"] = strconv.Itoa(usualPort)
	}
	cluster, err := installation.NewCluster(sandbox.Options{Settings: settings})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Remove()) }()

	if err := createShop(cluster); err != nil {
		return err
	}
	reader, err := createAgent(cluster, "'reader', read => '{shop}'")
	if err != nil {
		return err
	}
	writer, err := createAgent(cluster, "'writer', write => '{shop}'")
	if err != nil {
		return err
	}
	if err := cluster.WaitServing(); err != nil {
		return err
	}
	if err := showCalls(ctx, cluster.URL(), reader, writer); err != nil {
		return err
	}
	if err := saveFiles(ctx, cluster, reader); err != nil {
		return err
	}
	showHowToConnect(cluster, reader, writer)

	<-ctx.Done()
	fmt.Println("\nRemoving the cluster.")
	return nil
}
