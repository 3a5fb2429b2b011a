package sandbox

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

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

// relocateCondaServer writes a copy of the server that looks for its files in
// this installation. conda patches a prefix into its programs, which breaks
// their own relocation but leaves room after each path to patch in another.
func (in *Installation) relocateCondaServer(binDir string, dirs ...string) error {
	server, err := os.ReadFile(filepath.Join(binDir, "postgres"))
	if err != nil {
		return err
	}
	room := strings.Repeat("\x00", len(in.Dir))
	for _, dir := range dirs {
		server = bytes.ReplaceAll(server, []byte(dir+room+"\x00"), []byte(in.Dir+dir+"\x00"))
	}
	return writeProgram(filepath.Join(in.BinDir, "postgres"), server)
}
