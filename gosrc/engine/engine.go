// Package engine answers MCP requests: it logs in as the caller, runs the tool, and commits only what succeeded.
package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

const (
	// memoryBudget covers all request bodies and unsent replies.
	memoryBudget = 128 << 20
	// UrgentConnections is how many slots urgent tools have, beside Settings.MaxConnections.
	UrgentConnections = 2
)

// Settings are what a DBA can change while the engine runs.
type Settings struct {
	pg.Options
	tools.Limits
	Toolsets                   []string
	CallTimeout, ImportTimeout time.Duration
	LoginFailuresPerMinute     int
	// LogCalls is "none", "errors" or "all".
	LogCalls string
}

// Caller is who sent a request.
type Caller struct {
	pg.Login
	// Address is the client's, without a port.
	Address string
	// Lease pays for the memory of the reply.
	Lease *memory.Lease
	// Notify sends the client a notification ahead of the reply.
	Notify func(message []byte)
}

// Engine serves any number of callers at once. Configure it before its first request.
type Engine struct {
	// Memory is the budget that callers take their leases from.
	Memory *memory.Budget

	setup        atomic.Pointer[setup]
	pool, urgent pg.Pool
	queries      cancels.Registry[tools.QueryKey]
	failures     loginFailures
	audit        *auditLog
}

// New returns an engine that writes its audit lines with log.
func New(log func(line string)) *Engine {
	return &Engine{Memory: memory.NewBudget(memoryBudget), audit: newAuditLog(log)}
}

// Configure applies settings to the calls that start from now on.
func (e *Engine) Configure(settings Settings) error {
	next, err := newSetup(settings)
	if err != nil {
		return err
	}
	e.pool.Configure(settings.Options)
	e.urgent.Configure(pg.Options{Server: settings.Server, MaxConnections: UrgentConnections})
	e.setup.Store(next)
	return nil
}

// Answer returns the reply to a request that wants one.
func (e *Engine) Answer(ctx context.Context, caller *Caller, request *mcp.Request) *mcp.Reply {
	current := e.setup.Load()
	switch method := request.Method; {
	case request.Fault != nil:
		return request.Refuse(request.Fault)
	case method == mcp.CallTool:
		return e.callTool(ctx, current, caller, request)
	case method == mcp.ListTools:
		return e.listTools(ctx, current, caller, request)
	case method == mcp.Discover, method == mcp.Initialize && !request.Stateless:
		return request.Introduce(current.instructions)
	case method == mcp.Ping && !request.Stateless:
		return request.Pong()
	}
	return request.Refuse(&mcp.Error{Code: mcp.MethodNotFound, Message: fmt.Sprintf("method %q not found", request.Method)})
}
