// Command regress runs the tests in sql/ with pg_regress on a throwaway
// cluster: those named as arguments, or all of them. Their output is left in
// results/, from where an intended change can be copied to expected/.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mcp_endpoint/gosrc/dev/sandbox"
)

const database = "contrib_regression"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "regress:", err)
		os.Exit(1)
	}
}

func run(tests []string) (err error) {
	installation, err := sandbox.Install()
	if err != nil {
		return err
	}

	cluster, err := installation.NewCluster(sandbox.Options{
		Settings: map[string]string{"edb.endpoints_mcp_database": database},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Remove()) }()
	if err := cluster.WaitServing(); err != nil {
		return err
	}

	if len(tests) == 0 {
		if tests, err = allTests(installation.SourceDir); err != nil {
			return err
		}
	}
	return regress(installation, cluster, tests)
}

func allTests(sourceDir string) ([]string, error) {
	tests, err := fs.Glob(os.DirFS(filepath.Join(sourceDir, "sql")), "*.sql")
	for i, file := range tests {
		tests[i] = strings.TrimSuffix(file, ".sql")
	}
	return tests, err
}

func regress(installation *sandbox.Installation, cluster *sandbox.Cluster, tests []string) error {
	source := installation.SourceDir
	if err := os.RemoveAll(filepath.Join(source, "regression.diffs")); err != nil {
		return err
	}
	options := []string{"--bindir", installation.BinDir, "--dbname", database, "--encoding=UTF8", "--no-locale"}
	cmd := cluster.Command(filepath.Join(installation.LibDir, "pgxs/src/test/regress/pg_regress"), append(options, tests...)...)
	// The server's OS user may have no access to the source tree.
	cmd.SysProcAttr.Credential = nil
	cmd.Dir = source
	cmd.Env = append(cmd.Env, "MCP_URL="+cluster.URL())
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr

	if err := cmd.Run(); err != nil {
		diffs, _ := os.ReadFile(filepath.Join(source, "regression.diffs")) // absent if no test ran
		return fmt.Errorf("pg_regress: %w\n%s", err, diffs)
	}
	return nil
}
