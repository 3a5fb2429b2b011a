// Package transport carries MCP over HTTP and stdio: it turns bytes into requests, and finds their caller and their cancellation.
package transport

import (
	"context"
	"sync"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/mcp"
)

// requestKey names a request in flight. A session is nothing more than the first half of this key.
type requestKey struct{ session, id string }

// dispatcher is what HTTP and stdio share.
type dispatcher struct {
	engine   *engine.Engine
	inFlight cancels.Registry[requestKey]
}

// exchange is one message or batch on its way to being answered.
type exchange struct {
	pending []*pending
	batch   bool
	// responseError is why a client's answer to a question was refused.
	responseError error
}

type pending struct {
	ctx     context.Context
	caller  engine.Caller
	request *mcp.Request
	reply   *mcp.Reply
	cancel  context.CancelCauseFunc
	forget  func()
}

// accept acts on notifications and responses, and makes the requests cancellable. It never waits. Close what it returns.
func (d *dispatcher) accept(ctx context.Context, session string, caller engine.Caller, requests []*mcp.Request, batch bool) exchange {
	accepted := exchange{batch: batch}
	for _, request := range requests {
		if !request.WantsReply() {
			if request.Method == mcp.Cancelled && session != "" {
				d.inFlight.Cancel(requestKey{session, mcp.IDKey(request.CancelledID)})
			} else if request.RespondsTo != "" {
				accepted.responseError = d.engine.Hear(&caller, request)
			}
			continue
		}
		p := &pending{ctx: ctx, caller: caller, request: request}
		p.caller.Lease = d.engine.Memory.Lease()
		if session != "" {
			p.ctx, p.cancel = context.WithCancelCause(ctx)
			p.forget = d.inFlight.Add(requestKey{session, mcp.IDKey(request.ID)}, p.cancel)
		}
		accepted.pending = append(accepted.pending, p)
	}
	return accepted
}

// answer runs the requests, side by side in a batch, and returns their replies in order.
func (d *dispatcher) answer(accepted exchange) []*mcp.Reply {
	var others sync.WaitGroup
	replies := make([]*mcp.Reply, len(accepted.pending))
	for i, p := range accepted.pending {
		run := func() {
			p.reply = d.engine.Answer(p.ctx, &p.caller, p.request)
			replies[i] = p.reply
		}
		if i < len(replies)-1 {
			others.Go(run)
		} else {
			run()
		}
	}
	others.Wait()
	return replies
}

func (e exchange) close() {
	for _, p := range e.pending {
		if p.forget != nil {
			p.forget()
			p.cancel(nil)
		}
		if p.reply != nil {
			p.reply.Release()
		}
		p.caller.Lease.Close()
	}
}
