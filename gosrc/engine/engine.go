// Package engine answers MCP requests: it logs in as the caller, runs the tool, and commits only what succeeded.
package engine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"mcp_endpoint/gosrc/auth"
	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/tools"
)

const (
	// memoryBudget covers all request bodies and unsent replies.
	memoryBudget = 128 << 20
	// UrgentConnections is how many slots urgent tools have, beside MaxConnections.
	UrgentConnections = 2
)

// Settings are what can change while the engine runs.
type Settings struct {
	settings.Calls
	Server   *pg.Server
	Policies Policies
	// Spell names a setting in the way that this server's administrator sets it.
	Spell fault.Spelling
}

// Caller is who sent a request.
type Caller struct {
	pg.Login
	// Refusal, if set, is why the credentials give no login to try.
	Refusal error
	// Address is the client's, without a port.
	Address string
	// Downloads is where its files go.
	Downloads downloads.Place
	// Lease pays for the memory of the reply.
	Lease *memory.Lease
	// Notify sends the client a message ahead of the reply.
	Notify func(message []byte)
	// CanAsk means that Notify reaches the client, and that its session has declared elicitation.
	CanAsk bool
}

// Engine serves any number of callers at once. Configure it before its first request.
type Engine struct {
	// Memory is the budget that callers take their leases from.
	Memory *memory.Budget
	// ConfirmWithin is how long a person has to answer a question.
	ConfirmWithin time.Duration
	// ProgressEvery is how often a call that has a progress token says that it still runs.
	ProgressEvery time.Duration

	setup        atomic.Pointer[setup]
	pool, urgent pg.Pool
	queries      cancels.Registry[tools.QueryKey]
	guesses      auth.Guesses
	rates        callRates
	audit        *auditLog
	// metrics is nil while they are off.
	metrics atomic.Pointer[metrics]
	// observers take the record of each finished call.
	observers []func(*record)
	states    requestStates
	// questions holds a channel for each call that waits for an answer, by its asked.
	questions sync.Map
}

// New returns an engine that writes its audit lines with log.
func New(log func(line string)) *Engine {
	audit := newAuditLog(log)
	e := &Engine{Memory: memory.NewBudget(memoryBudget), ConfirmWithin: 5 * time.Minute, ProgressEvery: 10 * time.Second, audit: audit}
	e.observers = []func(*record){audit.write, e.countForMetrics}
	return e
}

// Configure applies settings to the calls that start from now on. It leaves out toolsets that CheckToolsets refuses.
func (e *Engine) Configure(next Settings) {
	e.pool.Configure(pg.Options{Server: next.Server, MaxConnections: next.MaxConnections, Reuse: next.ReuseConnections})
	e.urgent.Configure(pg.Options{Server: next.Server, MaxConnections: UrgentConnections})
	e.setup.Store(newSetup(next))
}

// method is an MCP request that the engine answers.
type method struct {
	answer func(*job, context.Context) *mcp.Reply
	// sessionOnly methods are not in the stateless revisions.
	sessionOnly bool
}

var methods = map[string]method{
	mcp.CallTool:   {answer: (*job).callTool},
	mcp.ListTools:  {answer: (*job).listTools},
	mcp.Discover:   {answer: (*job).introduce},
	mcp.Initialize: {answer: (*job).introduce, sessionOnly: true},
	mcp.Ping:       {answer: (*job).pong, sessionOnly: true},
}

// Answer returns the reply to a request that wants one.
func (e *Engine) Answer(ctx context.Context, caller *Caller, request *mcp.Request) *mcp.Reply {
	if request.Fault != nil {
		return request.Refuse(request.Fault)
	}
	found, known := methods[request.Method]
	if !known || found.sessionOnly && request.Stateless {
		return request.Refuse(&mcp.Error{Code: mcp.MethodNotFound, Message: fmt.Sprintf("method %q not found", request.Method)})
	}
	current := e.setup.Load()
	return found.answer(&job{Engine: e, setup: current, Calls: current.configured, caller: caller, request: request}, ctx)
}

// IsUrgent reports whether the request calls a tool that must not wait behind the caller's others.
func (e *Engine) IsUrgent(request *mcp.Request) bool {
	tool := e.setup.Load().builtins[request.Tool]
	return tool != nil && tool.Urgent
}

func (j *job) introduce(context.Context) *mcp.Reply { return j.request.Introduce(instructions) }

func (j *job) pong(context.Context) *mcp.Reply { return j.request.Pong() }
