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
	"syscall"
	"time"
)

// Installation is a copy of a PostgreSQL tree with the extension in it. Processes that
// have the same sources share it, so it must not be changed.
type Installation struct {
	Dir       string // the root of the copy
	BinDir    string
	LibDir    string // holds mcp_endpoint.so and the Go library
	SourceDir string // the source tree that was built

	account account
	entry   *os.File // our claim on the cache's entry, which holds Dir and the templates
}

// Install builds the extension for $PG_CONFIG, or else for pg_config.
func Install() (*Installation, error) {
	return InstallFor(cmp.Or(os.Getenv("PG_CONFIG"), "pg_config"))
}

// InstallFor builds the extension for the PostgreSQL that pgConfig describes, unless an earlier
// process has built the same sources. The working directory must be inside the source tree.
func InstallFor(pgConfig string) (*Installation, error) {
	build, err := newBuild(pgConfig)
	if err != nil {
		return nil, err
	}
	for {
		in, err := install(build)
		if !errors.Is(err, errSourcesChanged) {
			return in, err
		}
	}
}

var errSourcesChanged = errors.New("the sources changed during the build")

func install(b *build) (*Installation, error) {
	account, err := serverAccount()
	if err != nil {
		return nil, err
	}
	builds, err := openCache(os.TempDir(), "builds", time.Hour)
	if err != nil {
		return nil, err
	}
	key, err := b.key()
	if err != nil {
		return nil, err
	}
	entry, err := builds.claim(key)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(entry.Name(), "root")
	in := &Installation{Dir: dir, BinDir: filepath.Join(dir, b.binDir), LibDir: filepath.Join(dir, b.libDir),
		SourceDir: b.sourceDir, account: account, entry: entry}
	err = makeOnce(dir, func() error {
		err := b.install(builds, dir)
		if err != nil {
			return err
		}
		built, err := b.key()
		if err != nil || built != key {
			return cmp.Or(err, errSourcesChanged)
		}
		return in.addPostgres(b)
	})
	if err != nil {
		return nil, errors.Join(err, entry.Close())
	}
	return in, nil
}

// Remove lets a later build delete the installation. So does the end of this process.
func (in *Installation) Remove() error {
	return in.entry.Close()
}

// addPostgres relies on Postgres finding its files relative to its programs. It
// resolves symbolic links to do so, which is why the programs are real files.
func (in *Installation) addPostgres(b *build) error {
	if b.fromConda {
		err := in.relocateCondaServer(b.binDir, b.libDir, b.shareDir)
		if err != nil {
			return err
		}
	}
	return errors.Join(
		mirror(b.binDir, in.BinDir, linkOrCopy),
		mirror(b.libDir, in.LibDir, os.Symlink),
		mirror(b.shareDir, filepath.Join(in.Dir, b.shareDir), os.Symlink),
		in.account.ownDirs(in.entry.Name()),
	)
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
