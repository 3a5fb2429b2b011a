// Package sandbox runs throwaway PostgreSQL clusters with the extension built
// from this source tree. It installs nothing system-wide and touches no
// existing cluster. The demo, the tests and the benchmark share it.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Installation is a private copy of a PostgreSQL tree with the extension in it.
type Installation struct {
	Dir       string // the root of the copy
	BinDir    string
	LibDir    string // holds mcp_endpoint.so and the Go library
	SourceDir string // the source tree that was built

	account account

	templateOnce sync.Once
	templateErr  error
}

// Install builds the extension for $PG_CONFIG, or else for pg_config.
func Install() (*Installation, error) {
	return InstallFor(cmp.Or(os.Getenv("PG_CONFIG"), "pg_config"))
}

// InstallFor builds the extension for the PostgreSQL that pgConfig describes.
// The working directory must be inside the source tree.
func InstallFor(pgConfig string) (*Installation, error) {
	source, err := findSourceDir()
	if err != nil {
		return nil, err
	}
	account, err := serverAccount()
	if err != nil {
		return nil, err
	}
	dir, err := account.makeTempDir("mcp-install-")
	if err != nil {
		return nil, err
	}
	in := &Installation{Dir: dir, SourceDir: source, account: account}
	if err := in.populate(pgConfig); err != nil {
		return nil, errors.Join(err, in.Remove())
	}
	return in, nil
}

// Remove deletes the installation. Remove its clusters first.
func (in *Installation) Remove() error {
	return os.RemoveAll(in.Dir)
}

// populate relies on Postgres finding its files relative to its programs. It
// resolves symbolic links to do so, which is why the programs are real files.
func (in *Installation) populate(pgConfig string) error {
	answer, err := run(exec.Command(pgConfig, "--bindir", "--pkglibdir", "--sharedir", "--cc"))
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(answer), "\n")
	if len(lines) != 4 {
		return fmt.Errorf("unexpected answer from %s: %q", pgConfig, answer)
	}
	binDir, libDir, shareDir, compiler := lines[0], lines[1], lines[2], lines[3]
	in.BinDir, in.LibDir = filepath.Join(in.Dir, binDir), filepath.Join(in.Dir, libDir)
	fromConda := strings.Contains(compiler, "-conda-")

	if err := in.makeInstall(pgConfig, fromConda); err != nil {
		return err
	}
	if fromConda {
		if err := in.relocateCondaServer(binDir, libDir, shareDir); err != nil {
			return err
		}
	}
	return errors.Join(
		mirror(binDir, in.BinDir, linkOrCopy),
		mirror(libDir, in.LibDir, os.Symlink),
		mirror(shareDir, filepath.Join(in.Dir, shareDir), os.Symlink),
		in.account.ownDirs(in.Dir),
	)
}

func findSourceDir() (string, error) {
	goMod, err := run(exec.Command("go", "env", "GOMOD"))
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(strings.TrimSpace(goMod))
	if _, err := os.Stat(filepath.Join(dir, "control.in")); err != nil {
		return "", fmt.Errorf("the working directory is outside the mcp_endpoint source tree: %w", err)
	}
	return dir, nil
}

// mirror places each entry of from in to, keeping those that to already has.
func mirror(from, to string, place func(from, to string) error) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		existing, err := os.Lstat(target)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = place(source, target)
		case err == nil && existing.IsDir():
			err = mirror(source, target, place)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func linkOrCopy(from, to string) error {
	if info, err := os.Lstat(from); err != nil || !info.Mode().IsRegular() {
		return os.Symlink(from, to)
	}
	if os.Link(from, to) == nil {
		return nil
	}
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeProgram(to, program)
}

func writeProgram(path string, program []byte) error {
	// A concurrent fork would inherit the open file, which could then not be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, program, 0o755), os.Chmod(path, 0o755))
}

// run returns what the command printed, or an error that includes it.
func run(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), nil
}
