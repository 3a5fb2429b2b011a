package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// build is all that decides what "make install" gives, but for the sources.
type build struct {
	sourceDir, pgConfig      string
	binDir, libDir, shareDir string
	fromConda                bool
	goFlags                  string
	// toolchain changes with Go and with PostgreSQL's files.
	toolchain string
}

func newBuild(pgConfig string) (*build, error) {
	pgConfig, err := exec.LookPath(pgConfig)
	if err != nil {
		return nil, err
	}
	pgConfig, err = filepath.Abs(pgConfig)
	if err != nil {
		return nil, err
	}
	pg, err := ask(pgConfig, nil, "--bindir", "--pkglibdir", "--sharedir", "--cc", "--version")
	if err != nil {
		return nil, err
	}
	goEnv, err := ask("go", []string{"env"}, "GOMOD", "GOFLAGS", "GOVERSION")
	if err != nil {
		return nil, err
	}
	b := &build{sourceDir: filepath.Dir(goEnv[0]), pgConfig: pgConfig, binDir: pg[0], libDir: pg[1], shareDir: pg[2]}
	b.fromConda = strings.Contains(pg[3], "-conda-")
	_, err = os.Stat(filepath.Join(b.sourceDir, "control.in"))
	if err != nil {
		return nil, fmt.Errorf("the working directory is outside the mcp_endpoint source tree: %w", err)
	}

	// Linking is much quicker without DWARF.
	b.goFlags = goEnv[1] + " -ldflags=-w"
	if Race() {
		// The detector can only watch data at low addresses, so the library asks to be loaded there.
		b.goFlags = goEnv[1] + " -race '-ldflags=-w -extldflags=-Wl,-Ttext-segment=0x10000000'"
	}
	facts := slices.Concat(pg, goEnv[2:], []string{b.goFlags})
	for _, dir := range []string{b.binDir, b.libDir, filepath.Join(b.shareDir, "extension")} {
		info, err := os.Stat(dir)
		if err != nil {
			return nil, err
		}
		facts = append(facts, info.ModTime().UTC().String())
	}
	b.toolchain = digest(facts...)
	return b, nil
}

// ask runs a program that prints a line for each question.
func ask(program string, command []string, questions ...string) ([]string, error) {
	output, err := run(exec.Command(program, append(command, questions...)...))
	if err != nil {
		return nil, err
	}
	answers := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	if len(answers) != len(questions) {
		return nil, fmt.Errorf("unexpected answer from %s: %q", program, output)
	}
	return answers, nil
}

// key changes with the toolchain, with what is shipped and with this package, but not with the tests.
func (b *build) key() (string, error) {
	parts := []string{b.toolchain}
	source := os.DirFS(b.sourceDir)
	add := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == "gosrc/dev" || entry.Name() == "testdata":
			return fs.SkipDir
		case !entry.Type().IsRegular() || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		content, err := fs.ReadFile(source, path)
		parts = append(parts, path, string(content))
		return err
	}
	for _, root := range []string{"Makefile", "control.in", "go.mod", "go.sum", "extension", "gosrc", "gosrc/dev/sandbox"} {
		err := fs.WalkDir(source, root, add)
		if err != nil {
			return "", err
		}
	}
	return digest(parts...), nil
}

// install builds in a directory that is kept for this checkout, so that only what has changed is compiled and linked.
func (b *build) install(builds cache, destination string) error {
	makefile, err := os.ReadFile(filepath.Join(b.sourceDir, "Makefile"))
	if err != nil {
		return err
	}
	dir, err := builds.claim(digest(b.toolchain, b.sourceDir, string(makefile)))
	if err != nil {
		return err
	}
	defer dir.Close()
	return alone(filepath.Join(dir.Name(), "make"), func() error { return b.runMake(dir.Name(), destination) })
}

func (b *build) runMake(dir, destination string) error {
	// Make does not notice a source that was deleted, so the scripts are joined again and Go is always asked.
	scripts, _ := filepath.Glob(filepath.Join(dir, "*.sql")) // The pattern is valid.
	for _, script := range scripts {
		err := os.Remove(script)
		if err != nil {
			return err
		}
	}
	args := []string{"-f", filepath.Join(b.sourceDir, "Makefile"), "--assume-new", filepath.Join(b.sourceDir, "go.mod"),
		"-j2", "install", "PG_CONFIG=" + b.pgConfig, "DESTDIR=" + destination}
	if Race() {
		args = append(args, "PROGRAM_CGO=1")
	}
	if b.fromConda {
		overrides, err := condaOverrides(b.pgConfig, dir)
		if err != nil {
			return err
		}
		args = append(args, overrides...)
	}

	cmd := exec.Command("make", args...)
	cmd.Dir = dir
	// The options of an enclosing make are not meant for this one.
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "GOFLAGS="+b.goFlags)
	_, err := run(cmd)
	return err
}
