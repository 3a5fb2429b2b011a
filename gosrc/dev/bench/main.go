// Command bench measures the endpoint, two peers and bare Postgres on one throwaway cluster.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"mcp_endpoint/gosrc/dev/sandbox"
)

//go:embed setup.sql
var setupSQL string

var rounds = flag.Int("rounds", 11, "how many times each measurement takes its turn")

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	installation, err := sandbox.Install()
	if err != nil {
		return err
	}
	cluster, err := installation.NewCluster(sandbox.Options{Settings: map[string]string{"dynamic_shared_memory_type": "posix"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Remove()) }()
	if _, err := cluster.Exec("postgres", setupSQL); err != nil {
		return err
	}

	var all servers
	defer all.stop()
	if err := all.start(ctx, installation, cluster); err != nil {
		return err
	}
	idle := all.memory("VmRSS")

	plan := newPlan(cluster, &all)
	// The first round only warms up. Taking turns spreads the machine's noise over every contender alike.
	for round := range *rounds + 1 {
		fmt.Fprintf(os.Stderr, "\rround %d of %d", round, *rounds)
		for _, measurement := range plan.measurements {
			if err := errors.Join(ctx.Err(), measurement.take(round > 0)); err != nil {
				return fmt.Errorf("%s, %s: %w", measurement.contender.name, measurement.workload.name, err)
			}
		}
	}
	fmt.Fprint(os.Stderr, "\n\n")
	return plan.report(os.Stdout, idle, all.memory("VmHWM"))
}
