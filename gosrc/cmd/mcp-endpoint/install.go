package main

import (
	_ "embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp_endpoint/extension/sql"
	"mcp_endpoint/extension/updates"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/version"
)

//go:embed install.sql
var prepareInstallSQL string

func installCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "install",
		Short: "Put schema aidb into a database that cannot have the extension",
		Long: "Put schema aidb into a database that cannot have the extension, or update it, in one transaction.\n" +
			"The login must own the database. The first time in a cluster, it also needs CREATEROLE.",
		Args: cobra.NoArgs,
	}
	dsn := addDSNFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		var outcome string
		err := inTransaction(command.Context(), *dsn, "install", pg.ReadWrite, true, func(call *tools.Call) (err error) {
			outcome, err = install(call)
			return err
		})
		if err == nil {
			fmt.Println(outcome)
		}
		return err
	}
	return command
}

func install(call *tools.Call) (outcome string, err error) {
	call.Conn.Queue(prepareInstallSQL)
	found, err := call.Installation()
	script := filesOf(sql.Files, "*.sql")
	switch {
	case err != nil:
		return "", err
	case found.Extension:
		return "", fault.New("database %q has the extension already", call.Database).WithHint("To update it, run ALTER EXTENSION mcp_endpoint UPDATE.")
	case found.Distrust != nil:
		return "", found.Distrust
	case found.Version == "":
		outcome = fmt.Sprintf("installed schema aidb %s in database %q", version.Number, call.Database)
	default:
		script, err = updateScript(updates.Files, found.Version, script)
		if err != nil {
			return "", err
		}
		// What an update adds must belong to the owner of the rest.
		call.Conn.Queue("SELECT set_config('role', pg_get_userbyid(nspowner), true) FROM pg_namespace WHERE nspname = 'aidb'")
		outcome = fmt.Sprintf("updated schema aidb in database %q, which is now at %s", call.Database, version.Number)
	}

	for _, file := range script {
		text := strings.ReplaceAll(file.text, "@VERSION@", version.Number)
		// A connection takes one statement at a time, and EXECUTE takes a whole file.
		_, err = call.Conn.Exec("DO " + sqltext.QuoteLiteral("BEGIN EXECUTE "+sqltext.QuoteLiteral(text)+"; END"))
		if err != nil {
			return "", err
		}
	}
	return outcome, nil
}

type scriptFile struct{ name, text string }

// updateScript runs each release's folder in turn, from the one that is installed. An earlier folder is a whole update.
// The last one's steps are sorted in among the files of the install and of every update, as in the Makefile.
func updateScript(folders fs.FS, from string, install []scriptFile) (script []scriptFile, err error) {
	releases, _ := fs.Glob(folders, "*.*.[0-9]")                  // The pattern is valid.
	last := slices.Concat(filesOf(folders, "*.sql"), install[1:]) // Only a first install runs the first file.
	first := slices.Index(releases, from)
	switch {
	case first >= 0:
		for _, release := range releases[first : len(releases)-1] {
			script = append(script, filesOf(folders, release+"/*.sql")...)
		}
		last = append(last, filesOf(folders, releases[len(releases)-1]+"/*.sql")...)
	case from != version.Number:
		return nil, fault.New("schema aidb is at version %s, which this program (%s) does not know", from, version.Number).
			WithHint("Use a newer mcp-endpoint.")
	}
	slices.SortFunc(last, func(a, b scriptFile) int { return strings.Compare(a.name, b.name) })
	return append(script, last...), nil
}

// filesOf leaves out what needs the library. The files are embedded, so reading them cannot fail.
func filesOf(files fs.FS, pattern string) (script []scriptFile) {
	names, _ := fs.Glob(files, pattern)
	for _, name := range names {
		if !strings.HasSuffix(name, ".library.sql") {
			text, _ := fs.ReadFile(files, name)
			script = append(script, scriptFile{path.Base(name), string(text)})
		}
	}
	return script
}
