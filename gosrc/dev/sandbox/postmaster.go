package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience bounds every wait. It is long because test machines are busy.
const patience = time.Minute

var stopSignals = map[string]syscall.Signal{
	"smart":     syscall.SIGTERM,
	"fast":      syscall.SIGINT,
	"immediate": syscall.SIGQUIT,
}

type postmaster struct {
	process *os.Process
	exited  chan struct{}
}

// startPostmaster runs the server as our own child, not through pg_ctl, so
// that the kernel stops it however this process ends.
func startPostmaster(cmd *exec.Cmd) (*postmaster, error) {
	cmd.SysProcAttr.Pdeathsig = stopSignals["immediate"]
	cmd.SysProcAttr.Setpgid = true // so that Ctrl-C reaches only this process, which stops the server
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// Pdeathsig fires when the forking thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // the log says more than the exit status
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return &postmaster{cmd.Process, exited}, nil
}

func (p *postmaster) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Start starts the server and waits until it accepts connections.
func (c *Cluster) Start() error {
	if c.postmaster.running() {
		return errors.New("the server is already running")
	}
	log, err := os.OpenFile(c.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := c.Command("postgres", "-D", c.DataDir)
	cmd.Env = append(cmd.Env, c.env...)
	cmd.Stdout, cmd.Stderr = log, log
	if c.postmaster, err = startPostmaster(cmd); err != nil {
		return err
	}
	return c.waitUntil("the server accepts connections", c.acceptsConnections)
}

// acceptsConnections reads the lock file, as pg_ctl does: its first line is
// the pid and its eighth the state.
func (c *Cluster) acceptsConnections() bool {
	content, err := os.ReadFile(filepath.Join(c.DataDir, "postmaster.pid"))
	lines := strings.Split(string(content), "\n")
	if err != nil || len(lines) < 8 || lines[0] != strconv.Itoa(c.PostmasterPID()) {
		return false
	}
	state := strings.TrimSpace(lines[7])
	return state == "ready" || state == "standby"
}

// Stop shuts the server down, if it runs, in mode "smart", "fast" or "immediate".
func (c *Cluster) Stop(mode string) error {
	signal, known := stopSignals[mode]
	if !known {
		return fmt.Errorf("unknown shutdown mode %q", mode)
	}
	if !c.postmaster.running() {
		return nil
	}
	if err := c.postmaster.process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-c.postmaster.exited:
		return nil
	case <-time.After(patience):
		return fmt.Errorf("the server outlasted a %s shutdown:\n%s", mode, c.Log())
	}
}

// Restart is a fast stop and a start.
func (c *Cluster) Restart() error {
	if err := c.Stop("fast"); err != nil {
		return err
	}
	return c.Start()
}

// Promote turns a standby into a primary and waits until it takes writes.
func (c *Cluster) Promote() error {
	_, err := run(c.Command("pg_ctl", "promote", "--wait", "--pgdata", c.DataDir))
	return err
}

// PostmasterPID is the pid of the latest postmaster, which may have exited.
func (c *Cluster) PostmasterPID() int {
	return c.postmaster.process.Pid
}

func (c *Cluster) waitUntil(goal string, reached func() bool) error {
	deadline := time.After(patience)
	for !reached() {
		select {
		case <-c.postmaster.exited:
			return fmt.Errorf("the server exited while waiting until %s:\n%s", goal, c.Log())
		case <-deadline:
			return fmt.Errorf("timed out waiting until %s:\n%s", goal, c.Log())
		case <-time.After(4 * time.Millisecond):
		}
	}
	return nil
}
