package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/specfile"
	"mcp_endpoint/gosrc/tools"
)

func applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Load semantic models and metrics from YAML or JSON",
		Long:  "Create or replace the semantic models and metrics in the files, all in one transaction.\nThe login must be a member of aidb_admins.",
		Args:  cobra.MinimumNArgs(1),
	}
	dsn := addDSNFlag(command)
	command.RunE = func(_ *cobra.Command, files []string) error {
		models, metrics, err := readSpecs(files)
		if err != nil {
			return err
		}
		if err := apply(command.Context(), *dsn, models, metrics); err != nil {
			return err
		}
		fmt.Printf("applied: models %d, metrics %d\n", len(models), len(metrics))
		return nil
	}
	return command
}

func readSpecs(files []string) (models, metrics []specfile.Spec, err error) {
	type identity struct {
		isMetric bool
		name     string
	}
	first := map[identity]string{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, nil, err
		}
		specs, err := specfile.Read(file, content)
		if err != nil {
			return nil, nil, err
		}
		for _, spec := range specs {
			id := identity{spec.IsMetric, spec.Name()}
			if place, twice := first[id]; twice && id.name != "" {
				return nil, nil, fmt.Errorf("%s: %q is already defined at %s", spec.Locate("name"), id.name, place)
			}
			if first[id] = spec.Locate("name"); spec.IsMetric {
				metrics = append(metrics, spec)
			} else {
				models = append(models, spec)
			}
		}
	}
	return models, metrics, nil
}

func apply(ctx context.Context, dsn string, models, metrics []specfile.Spec) error {
	server, login, err := pg.ServerAt(dsn)
	if err != nil {
		return err
	}
	var pool pg.Pool
	pool.Configure(pg.Options{Server: server, MaxConnections: 1})
	loan, err := pool.Acquire(ctx, login, "mcp-endpoint apply", memory.NewBudget(0).Lease(), func() error { return nil })
	if err != nil {
		return err
	}
	defer loan.Release()

	loan.Begin(pg.ReadWrite)
	conn := &loan.Conn
	if err := (&tools.Call{Conn: conn, Database: login.Database}).RequireExtension("cannot apply"); err != nil {
		return err
	}
	if err := defineModels(conn, models); err != nil {
		return err
	}
	if _, err := define(conn, "SELECT aidb.create_metric($1)", metrics); err != nil {
		return err
	}
	return loan.Commit()
}

func defineModels(conn *pg.Conn, models []specfile.Spec) error {
	const create = "SELECT aidb.create_semantic_model($1)"
	failed, faults := define(conn, create, models)
	if faults == nil {
		return nil
	}
	// When both ends of a relationship change, each fits only the other's new form, so the old ones must go first.
	for _, model := range failed {
		if _, err := conn.Exec("SELECT aidb.delete_semantic_model(name) FROM aidb.compiled_models WHERE name = $1", model.Name()); err != nil {
			return faults
		}
	}
	if _, err := define(conn, create, failed); err != nil {
		return faults
	}
	return nil
}

// define goes round again with the specs that failed, since one may build on another that comes later.
// It reports every distinct fault, as the first may be only the effect of another.
func define(conn *pg.Conn, statement string, specs []specfile.Spec) (failed []specfile.Spec, _ error) {
	var faults []error
	seen := map[string]bool{}
	for _, spec := range specs {
		err := conn.Try(func() error {
			_, err := conn.Exec(statement, spec.JSON)
			return err
		})
		if err == nil {
			continue
		}
		if failed = append(failed, spec); !seen[err.Error()] {
			seen[err.Error()], faults = true, append(faults, fmt.Errorf("%s: %w", spec.Locate(err.Error()), err))
		}
	}
	if len(failed) > 0 && len(failed) < len(specs) {
		return define(conn, statement, failed)
	}
	return failed, errors.Join(faults...)
}
