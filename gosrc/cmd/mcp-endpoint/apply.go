package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/specfile"
	"mcp_endpoint/gosrc/tools"
)

// specsByKind is what the files define.
type specsByKind map[specfile.Kind][]specfile.Spec

func applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Load tools, notes, models and metrics from YAML or JSON",
		Long:  "Create or replace the tools, notes, models and metrics in the files, all in one transaction.\nThe login must be a member of aidb_admins.",
		Args:  cobra.MinimumNArgs(1),
	}
	dsn := addDSNFlag(command)
	dryRun := command.Flags().Bool("dry-run", false, "check the files and list the changes, but keep none")
	prune := command.Flags().Bool("prune", false, "also delete every tool, note, model and metric that the files do not define")
	command.RunE = func(_ *cobra.Command, files []string) error {
		specs, err := readSpecs(files)
		if err != nil {
			return err
		}
		var changes string
		err = inTransaction(command.Context(), *dsn, "apply", pg.ReadWrite, !*dryRun, func(call *tools.Call) (err error) {
			changes, err = apply(call, specs, *prune)
			return err
		})
		switch {
		case err != nil:
			return err
		case *dryRun:
			fmt.Printf("%swould apply: %s\n", changes, specs)
		case *prune:
			fmt.Printf("%sapplied: %s\n", changes, specs)
		default:
			fmt.Printf("applied: %s\n", specs)
		}
		return nil
	}
	return command
}

func readSpecs(files []string) (specsByKind, error) {
	loaded, notices, err := specfile.Load(files)
	for _, notice := range notices {
		fmt.Fprintln(os.Stderr, "NOTICE:", notice)
	}
	specs := specsByKind{}
	for _, spec := range loaded {
		specs[spec.Kind] = append(specs[spec.Kind], spec)
	}
	return specs, err
}

func (s specsByKind) String() string {
	counts := fmt.Sprintf("models %d, metrics %d", len(s[specfile.Model]), len(s[specfile.Metric]))
	if s.hasToolsOrNotes() {
		counts += fmt.Sprintf(", tools %d, notes %d", len(s[specfile.Tool]), len(s[specfile.Note]))
	}
	return counts
}

func (s specsByKind) hasToolsOrNotes() bool { return len(s[specfile.Tool])+len(s[specfile.Note]) > 0 }

func (s specsByKind) names(kind specfile.Kind) (names []string) {
	for _, spec := range s[kind] {
		names = append(names, spec.Name())
	}
	return names
}

// apply returns a line for each definition that it has changed.
func apply(call *tools.Call, specs specsByKind, prune bool) (changes string, err error) {
	if err := call.RequireExtension("cannot apply"); err != nil {
		return "", err
	}
	if specs.hasToolsOrNotes() {
		if err := call.RequireUpdate("applying tools and notes"); err != nil {
			return "", err
		}
	}
	conn := call.Conn
	conn.Queue("SET LOCAL client_min_messages = notice")
	// Another author waits, and agents do not.
	conn.Queue("LOCK aidb.tool_definitions, aidb.note_definitions, aidb.model_definitions, aidb.metric_definitions IN SHARE ROW EXCLUSIVE MODE")
	before, err := storedDefinitions(conn)
	if err != nil {
		return "", err
	}
	// Pruning comes first, so that nothing can build on what it deletes. Only Postgres can tell
	// which tool or note a spec means, and nothing builds on those, so they are all made anew.
	if prune {
		conn.Queue("DELETE FROM aidb.tool_definitions")
		conn.Queue("DELETE FROM aidb.note_definitions")
		conn.Queue("SELECT aidb.delete_metric(name) FROM aidb.metric_definitions WHERE name <> ALL ($1)", specs.names(specfile.Metric))
		if _, err := conn.Exec("SELECT aidb.delete_semantic_model(name) FROM aidb.model_definitions WHERE name <> ALL ($1)", specs.names(specfile.Model)); err != nil {
			return "", err
		}
	}
	if err := defineAll(conn, specs); err != nil {
		return "", err
	}
	after, err := storedDefinitions(conn)
	return describeChanges(before, after), err
}

func describeChanges(before, after []definition) string {
	var lines strings.Builder
	left := map[identity]definition{}
	for _, old := range before {
		left[old.identity] = old
	}
	for _, now := range after {
		if old, existed := left[now.identity]; !existed {
			fmt.Fprintln(&lines, "create", now.identity)
		} else if old.JSON != now.JSON || old.Compiled != now.Compiled {
			fmt.Fprintln(&lines, "change", now.identity)
		}
		delete(left, now.identity)
	}
	for _, old := range before {
		if _, gone := left[old.identity]; gone {
			fmt.Fprintln(&lines, "delete", old.identity)
		}
	}
	return lines.String()
}
