package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
)

// makeInstall builds out of tree, so that several builds can run at once.
func (in *Installation) makeInstall(pgConfig string, fromConda bool) error {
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
	if fromConda {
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
