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
	Contents   Contents
	InMemory   bool     // keep the files off the disk, where there is room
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
	inMemory     bool
	sparePrefix  string      // starts the paths of the spares of its template
	claims       []io.Closer // on Dir and the ports
	postmaster   *postmaster
}

// NewCluster starts a cluster with the library preloaded. It does not wait for the endpoint.
func (in *Installation) NewCluster(options Options) (*Cluster, error) {
	return in.launch(options, func(c *Cluster) error { return c.copyTemplate(options) })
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
	return c.installation.launch(Options{Settings: settings, HBA: string(hba), Env: c.env, InMemory: c.inMemory}, func(standby *Cluster) error {
		_, err := run(c.Command("pg_basebackup", "--pgdata", standby.DataDir, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
		return err
	})
}

func (in *Installation) launch(options Options, fillDataDir func(*Cluster) error) (_ *Cluster, err error) {
	scratch, err := in.account.claimScratch(options.InMemory)
	if err != nil {
		return nil, err
	}
	dir := scratch.Name()
	c := &Cluster{Dir: dir, DataDir: filepath.Join(dir, "data"), SocketDir: dir, installation: in, env: options.Env, inMemory: options.InMemory}
	c.claims = []io.Closer{scratch}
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

// Remove stops the cluster and deletes its files. It fails if the endpoint had a data race.
func (c *Cluster) Remove() error {
	// Only a postmaster that we stop waits for all its children, so that nothing writes to the spare.
	wasRunning := c.postmaster.running()
	err := errors.Join(c.Stop("immediate"), c.races())
	if err == nil && wasRunning && c.inMemory && c.sparePrefix != "" {
		err = c.leaveSpare()
	}
	err = errors.Join(err, os.RemoveAll(c.Dir))
	for _, claim := range c.claims {
		err = errors.Join(err, claim.Close())
	}
	c.claims = nil
	return err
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
	cmd.Env = append(cmd.Env, "HOME="+c.Dir, "LC_ALL=C.UTF-8", RaceEnv(c.Dir),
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
