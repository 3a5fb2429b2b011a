package harness

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Node prepares a script from where "make conformance" has installed it.
func Node(t *testing.T, script string, arguments ...string) *exec.Cmd {
	tools := filepath.Join(Installation.SourceDir, ".tools")
	command := exec.CommandContext(t.Context(), filepath.Join(tools, "node/bin/node"), append([]string{script}, arguments...)...)
	command.Dir = filepath.Join(tools, "conformance")
	return command
}
