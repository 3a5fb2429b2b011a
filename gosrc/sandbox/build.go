package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// makeInstall builds out of tree, so that several builds can run at once.
func (in *Installation) makeInstall(pgConfig, compiler string) error {
	buildDir := filepath.Join(in.Dir, "build")
	if err := os.Mkdir(buildDir, 0o755); err != nil {
		return err
	}
	pgConfig, err := exec.LookPath(pgConfig)
	if err != nil {
		return err
	}
	if pgConfig, err = filepath.Abs(pgConfig); err != nil {
		return err
	}
	args := []string{"-f", filepath.Join(in.SourceDir, "Makefile"), "-j2", "install", "PG_CONFIG=" + pgConfig, "DESTDIR=" + in.Dir}
	if strings.Contains(compiler, "-conda-") {
		overrides, err := condaOverrides(pgConfig, buildDir)
		if err != nil {
			return err
		}
		args = append(args, overrides...)
	}

	cmd := exec.Command("make", args...)
	cmd.Dir = buildDir
	// The options of an enclosing make are not meant for this one.
	cmd.Env = append(os.Environ(), "MAKEFLAGS=")
	_, err = run(cmd)
	return err
}

// condaOverrides lets the system's gcc stand in for conda-forge's, which is
// newer and comes with a C library that still has xlocale.h.
func condaOverrides(pgConfig, buildDir string) ([]string, error) {
	flags, err := run(exec.Command(pgConfig, "--cflags"))
	if err != nil {
		return nil, err
	}
	flags = strings.ReplaceAll(strings.TrimSpace(flags), "-Wmissing-variable-declarations", "")
	err = os.WriteFile(filepath.Join(buildDir, "xlocale.h"), []byte("#include <locale.h>\n"), 0o644)
	return []string{"CC=gcc", "CFLAGS=" + flags}, err
}
