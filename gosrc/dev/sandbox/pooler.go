package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// Pooler is a PgBouncer in front of a cluster. It ends with this process.
type Pooler struct {
	Port    int
	process *postmaster
}

// StartPooler starts PgBouncer for all the cluster's databases. Databases and settings are more lines for those
// sections of pgbouncer.ini, and users is its auth_file.
func (c *Cluster) StartPooler(databases, settings, users string) (*Pooler, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Not on the PATH of ordinary users in Debian.
	}
	port, err := c.reservePort()
	if err != nil {
		return nil, err
	}
	base := filepath.Join(c.Dir, fmt.Sprint("pgbouncer-", port))
	config := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%d\n%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = %s.users\n%s\n", c.Port, databases, port, base, settings)
	account := c.installation.account
	if err := errors.Join(account.writeFile(base+".ini", []byte(config)), account.writeFile(base+".users", []byte(users))); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.logFile(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := c.Command(program, base+".ini")
	cmd.Stdout, cmd.Stderr = log, log
	process, err := startPostmaster(cmd)
	if err != nil {
		return nil, err
	}
	return &Pooler{Port: port, process: process}, c.waitUntil("PgBouncer listens", func() bool { return accepts(port) })
}

// Stop kills the pooler. It fails if that has ended by itself.
func (p *Pooler) Stop() error {
	if !p.process.running() {
		return errors.New("PgBouncer has crashed")
	}
	err := p.process.process.Kill()
	<-p.process.exited
	return err
}

func accepts(port int) bool {
	socket, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	return err == nil && socket.Close() == nil
}
