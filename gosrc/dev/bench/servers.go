package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// server is an MCP server on loopback.
type server struct {
	port, pid int
	process   *exec.Cmd
}

type servers struct{ endpoint, toolbox, dbhub server }

// toolboxConfig gives Toolbox the same Unix socket that the endpoint uses, and the same tools.
const toolboxConfig = `
sources:
  db: {kind: postgres, host: 127.0.0.1, port: %d, database: postgres, user: bench, password: bench,
       queryParams: {host: %q, sslmode: disable}}
tools:
  execute_sql: {kind: postgres-execute-sql, source: db, description: Runs SQL}
  add_one:
    {kind: postgres-sql, source: db, description: Adds one, statement: "SELECT $1::int + 1 AS answer",
     parameters: [{name: n, type: integer, description: A number}]}
  query: {kind: postgres-execute-sql, source: db, description: Runs SQL}
  find_track:
    {kind: postgres-sql, source: db, description: Finds a track, statement: %q, parameters: [{name: id, type: integer, description: Its id}]}
  play_track:
    {kind: postgres-sql, source: db, description: Counts a play, statement: %q, parameters: [{name: id, type: integer, description: Its id}]}
`

func (s *servers) start(ctx context.Context, installation *sandbox.Installation, cluster *sandbox.Cluster) error {
	if err := cluster.WaitServing(); err != nil {
		return err
	}
	status, err := cluster.Exec("postgres", "SELECT pid FROM aidb.endpoint_status")
	if err != nil {
		return err
	}
	s.endpoint.port = cluster.EndpointPort
	if s.endpoint.pid, err = strconv.Atoi(status[0][0]); err != nil {
		return err
	}

	tools := filepath.Join(installation.SourceDir, ".tools")
	packages := filepath.Join(tools, "bench/node_modules")
	toolbox, config := filepath.Join(packages, "@toolbox-sdk/server-linux-x64/bin/toolbox"), filepath.Join(cluster.Dir, "toolbox.yaml")
	configured := fmt.Appendf(nil, toolboxConfig, cluster.Port, cluster.SocketDir, lookUpSQL+"$1", fmt.Sprintf(playSQL, "$1"))
	if err := errors.Join(os.Chmod(toolbox, 0o755), os.WriteFile(config, configured, 0o600)); err != nil {
		return err
	}
	// Its telemetry is off unless asked for. At the default level it would log every request.
	err = s.toolbox.launch(ctx, cluster.Dir, nil, toolbox,
		"--config", config, "--address", "127.0.0.1", "--disable-version-check", "--disable-reload", "--log-level", "ERROR")
	if err != nil {
		return err
	}
	dsn := fmt.Sprintf("postgres://bench:bench@127.0.0.1:%d/postgres?sslmode=disable", cluster.Port)
	return s.dbhub.launch(ctx, cluster.Dir, []string{"DBHUB_HOST=127.0.0.1", "NODE_ENV=production"}, filepath.Join(tools, "node/bin/node"),
		filepath.Join(packages, "@bytebase/dbhub/dist/index.js"), "--transport", "http", "--dsn", dsn)
}

func (s *server) launch(ctx context.Context, dir string, env []string, program string, args ...string) error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.port = free.Addr().(*net.TCPAddr).Port
	if err := free.Close(); err != nil {
		return err
	}
	var output strings.Builder
	process := exec.CommandContext(ctx, program, append(args, "--port", strconv.Itoa(s.port))...)
	process.Dir, process.Env, process.Stderr = dir, append(env, "HOME="+dir), &output
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.pid = process, process.Process.Pid
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if socket, err := s.dial(); err == nil {
			return socket.Close()
		}
	}
	s.stop()
	return fmt.Errorf("%s did not start listening:\n%s", program, &output)
}

func (s *server) dial() (net.Conn, error) { return net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(s.port)) }

func (s *server) stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait() // It reports the kill.
		s.process = nil
	}
}

func (s *servers) stop() {
	s.toolbox.stop()
	s.dbhub.stop()
}

// memory is a figure of each server's process, in MB.
type memory struct{ endpoint, toolbox, dbhub float64 }

func (s *servers) memory(field string) memory {
	read := func(of server) float64 {
		megabytes, _ := sandbox.MemoryMB(of.pid, field) // A process that has died shows as 0, after its calls have failed.
		return megabytes
	}
	return memory{read(s.endpoint), read(s.toolbox), read(s.dbhub)}
}
