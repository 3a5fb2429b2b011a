package transport

import (
	"context"
	"io"
	"sync"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/mcp"
)

// ForwardStdio relays the messages on in to an endpoint, and its answers to out, until in or ctx ends.
func ForwardStdio(ctx context.Context, remote *Remote, in io.Reader, out io.Writer) error {
	lines := &lineWriter{out: out}
	var inFlight cancels.Registry[string]
	// questions holds, by its id, the context of the call that each open question belongs to.
	var questions sync.Map
	return serveLines(ctx, in, lines, func(ctx context.Context, line []byte) func() {
		requests, batch := mcp.Parse(line)
		// An answer travels on a connection of its own, so it could reach the endpoint ahead of an earlier hang-up.
		if id := requests[0].RespondsTo; id != "" {
			if call, open := questions.Load(id); !open || wasCancelled(call.(context.Context)) {
				return func() {}
			}
		}
		// Hanging up cancels in every revision. A batch shares one stream, so it relies on the notification, which is sent on too.
		ctx, hangUp := context.WithCancelCause(ctx)
		forget := func() {}
		if first := requests[0]; first.Method == mcp.Cancelled {
			inFlight.Cancel(mcp.IDKey(first.CancelledID))
		} else if !batch && first.ID != nil {
			forget = inFlight.Add(mcp.IDKey(first.ID), hangUp)
		}
		return func() {
			defer hangUp(nil)
			defer forget()
			err := remote.Post(ctx, line, requests[0].RelayHeaders(), func(message []byte) {
				if id, asks := mcp.QuestionID(message); asks {
					questions.Store(id, ctx)
					context.AfterFunc(ctx, func() { questions.Delete(id) })
				}
				if !wasCancelled(ctx) {
					lines.message(message)
				}
			})
			if err != nil && !wasCancelled(ctx) {
				lines.replies(failures(requests, err), batch)
			}
		}
	})
}

// failures answers the requests in the endpoint's place, so that the client does not wait forever.
func failures(requests []*mcp.Request, err error) (replies []*mcp.Reply) {
	for _, request := range requests {
		request.Classify(nil)
		if request.Fault != nil {
			replies = append(replies, request.Refuse(request.Fault))
		} else if request.WantsReply() {
			replies = append(replies, request.Fail(err, ""))
		}
	}
	return replies
}
