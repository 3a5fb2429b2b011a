package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// StartAuthoring returns a cluster with the demo's shop, and a role author who may define things on it.
func StartAuthoring(t testing.TB) *Cluster {
	db := Start(t, "database", "postgres, restored")
	db.Admin(ReadSource(t, "gosrc/dev/demo/shop.sql"))
	db.Admin("CREATE ROLE author LOGIN PASSWORD 'sesame' IN ROLE aidb_admins, pg_read_all_data")
	return db
}

// Save writes a file where runs finds it, and returns its name.
func (c *Cluster) Save(name, content string) string {
	require.NoError(c.T, os.WriteFile(filepath.Join(c.Dir, name), []byte(content), 0o600))
	return name
}

// BootOwned returns a cluster whose database postgres belongs to role keeper, who has CREATEROLE and is no superuser.
// The library is there only to serve the tests' calls.
func BootOwned(t testing.TB) *Cluster {
	db := Boot(t, sandbox.Options{Settings: EndpointSettings([]string{"database", "postgres, restored"})})
	require.NoError(t, db.WaitServing())
	db.Admin("CREATE ROLE keeper LOGIN CREATEROLE PASSWORD 'sesame'; ALTER DATABASE postgres OWNER TO keeper")
	return db
}

// Runs runs the program as the role, expects the exit code, and returns all its output.
func (c *Cluster) Runs(role string, code int, arguments ...string) string {
	c.T.Helper()
	command := Program(c.T, c.LoginEnv(role), arguments...)
	command.Dir = c.Dir
	got, output := Finish(c.T, command)
	require.Equal(c.T, code, got, output)
	return output
}

func ProgramPath() string { return filepath.Join(Installation.BinDir, "mcp-endpoint") }

// LoginEnv is all the environment that the program gets, for the role.
func (c *Cluster) LoginEnv(role string) []string {
	return []string{"PGHOST=" + c.SocketDir, fmt.Sprint("PGPORT=", c.Port), "PGDATABASE=postgres", "PGUSER=" + role, "PGPASSWORD=sesame"}
}

// Program prepares mcp-endpoint. A data race in it fails the test.
func Program(t testing.TB, env []string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), ProgramPath(), arguments...)
	reports := t.TempDir()
	t.Cleanup(func() { require.NoError(t, sandbox.Races(reports)) })
	command.Env = append([]string{sandbox.RaceEnv(reports)}, env...)
	return command
}

// Finish runs the command and returns its exit code and all its output.
func Finish(t testing.TB, command *exec.Cmd) (int, string) {
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	require.NoError(t, command.Start())
	_ = command.Wait()
	return command.ProcessState.ExitCode(), output.String()
}
