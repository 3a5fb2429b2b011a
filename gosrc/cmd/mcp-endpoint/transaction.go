package main

import (
	"context"
	"fmt"
	"math"
	"os"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

// inTransaction logs in and runs a command's work in one transaction, which it commits only if asked to.
// Names resolve in pg_catalog alone, and Postgres's warnings go to standard error.
func inTransaction(ctx context.Context, dsn, command string, mode pg.Mode, commit bool, work func(*tools.Call) error) error {
	server, login, err := pg.ServerAt(dsn)
	if err != nil {
		return err
	}
	var pool pg.Pool
	pool.Configure(pg.Options{Server: server, MaxConnections: 1})
	loan, err := pool.Acquire(ctx, login, "mcp-endpoint "+command, memory.NewBudget(math.MaxInt).Lease(), func() error { return nil })
	if err != nil {
		return err
	}
	defer loan.Release()

	loan.Begin(mode)
	loan.Queue("SET LOCAL search_path = pg_catalog, pg_temp")
	loan.Queue("SET LOCAL client_min_messages = warning")
	if err := work(&tools.Call{Conn: &loan.Conn, Database: login.Database}); err != nil {
		return err
	}
	if notices := loan.Notices(); notices != "" {
		fmt.Fprintln(os.Stderr, notices)
	}
	if !commit {
		return nil
	}
	return loan.Commit()
}
