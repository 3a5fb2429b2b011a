package sandbox

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// DefaultHBA trusts the superuser on the socket and asks everyone else for a password.
const DefaultHBA = `local all postgres trust
local replication postgres trust
local all all scram-sha-256
host all all 127.0.0.1/32 scram-sha-256
`

// Options says how a cluster differs from the default one.
type Options struct {
	Settings   map[string]string // by full name
	HBA        string            // all of pg_hba.conf; DefaultHBA when empty
	InitdbArgs []string
	Env        []string // NAME=value, added to the server's environment
}

// Cluster is a PostgreSQL server that ends with this process. Its superuser is postgres.
type Cluster struct {
	Dir          string // scratch space, owned by the server's OS user
	DataDir      string
	SocketDir    string
	Port         int
	EndpointPort int

	installation *Installation
	env          []string
	settings     map[string]string
	portClaims   []io.Closer
	postmaster   *postmaster
}

// NewCluster starts a cluster with the library preloaded. It neither creates
// the extension nor waits for the endpoint.
func (in *Installation) NewCluster(options Options) (*Cluster, error) {
	return in.launch(options, func(c *Cluster) error {
		if len(options.InitdbArgs) > 0 {
			return c.initdb(c.DataDir, options.InitdbArgs)
		}
		return c.copyTemplate()
	})
}

// NewStandby starts a streaming replica of c, with c's settings and ports of its own.
func (c *Cluster) NewStandby() (*Cluster, error) {
	hba, err := os.ReadFile(filepath.Join(c.DataDir, "pg_hba.conf"))
	if err != nil {
		return nil, err
	}
	settings := maps.Clone(c.settings)
	for _, name := range []string{"port", "unix_socket_directories", endpointPortSetting} {
		delete(settings, name)
	}
	return c.installation.launch(Options{Settings: settings, HBA: string(hba), Env: c.env}, func(standby *Cluster) error {
		_, err := run(c.Command("pg_basebackup", "--pgdata", standby.DataDir, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
		return err
	})
}

func (in *Installation) launch(options Options, fillDataDir func(*Cluster) error) (_ *Cluster, err error) {
	dir, err := in.account.makeTempDir("mcp-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, DataDir: filepath.Join(dir, "data"), SocketDir: dir, installation: in, env: options.Env}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Remove())
		}
	}()

	if c.Port, err = c.reservePort(); err != nil {
		return nil, err
	}
	if c.EndpointPort, err = c.reservePort(); err != nil {
		return nil, err
	}
	if err := fillDataDir(c); err != nil {
		return nil, err
	}
	c.settings = c.defaultSettings()
	if err := errors.Join(c.Configure(options.Settings), c.SetHBA(cmp.Or(options.HBA, DefaultHBA))); err != nil {
		return nil, err
	}
	return c, c.Start()
}

func (c *Cluster) initdb(dataDir string, extraArgs []string) error {
	args := []string{"--pgdata", dataDir, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"}
	_, err := run(c.Command("initdb", append(args, extraArgs...)...))
	return err
}

// copyTemplate is many times quicker than initdb, which runs once per installation.
func (c *Cluster) copyTemplate() error {
	in := c.installation
	template := filepath.Join(in.Dir, "template")
	in.templateOnce.Do(func() { in.templateErr = c.initdb(template, nil) })
	if in.templateErr != nil {
		return in.templateErr
	}
	_, err := run(exec.Command("cp", "--archive", template, c.DataDir))
	return err
}

// Remove stops the cluster and deletes its files.
func (c *Cluster) Remove() error {
	err := c.Stop("immediate")
	for _, claim := range c.portClaims {
		err = errors.Join(err, claim.Close())
	}
	c.portClaims = nil
	return errors.Join(err, os.RemoveAll(c.Dir))
}

// Command prepares a Postgres program, given by name or by absolute path, to
// run as the server's OS user and connect to this cluster as postgres.
func (c *Cluster) Command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(c.installation.BinDir, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = c.Dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.installation.account.credential}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PG") })
	cmd.Env = append(cmd.Env, "HOME="+c.Dir, "LC_ALL=C.UTF-8",
		"PGHOST="+c.SocketDir, "PGPORT="+strconv.Itoa(c.Port), "PGUSER=postgres")
	return cmd
}

// Log returns everything that the server has written to its standard error.
func (c *Cluster) Log() string {
	content, err := os.ReadFile(c.logFile())
	if err != nil {
		return err.Error()
	}
	return string(content)
}

func (c *Cluster) logFile() string {
	return filepath.Join(c.Dir, "server.log")
}
