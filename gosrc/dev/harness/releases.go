package harness

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

const CreateRelease = "CREATE EXTENSION mcp_endpoint VERSION '0.1.0'"

func MustRun(t testing.TB, command *exec.Cmd) {
	t.Helper()
	code, output := Finish(t, command)
	require.Zero(t, code, output)
}

// RestoreCopy dumps the database, with the least rights that the docs allow, into a new one named "restored".
func (c *Cluster) RestoreCopy() {
	c.T.Helper()
	c.Admin("CREATE DATABASE restored OWNER " + c.Value("SELECT datdba::regrole FROM pg_database WHERE datname = 'postgres'"))
	c.Admin("CREATE ROLE backup IN ROLE pg_read_all_data")
	MustRun(c.T, c.Command("pg_dump", "--role", "backup", "-Fc", "-f", "dump", "postgres"))
	MustRun(c.T, c.Command("pg_restore", "--exit-on-error", "-d", "restored", "dump"))
}
