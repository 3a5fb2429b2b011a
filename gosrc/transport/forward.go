package transport

import (
	"context"
	"io"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/mcp"
)

// ForwardStdio relays the messages on in to an endpoint, and its answers to out, until in or ctx ends.
func ForwardStdio(ctx context.Context, remote *Remote, in io.Reader, out io.Writer) error {
	lines := &lineWriter{out: out}
	var inFlight cancels.Registry[string]
	return serveLines(ctx, in, lines, func(ctx context.Context, line []byte) func() {
		requests, batch := mcp.Parse(line)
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
		if request.Settle(nil); request.Fault != nil {
			replies = append(replies, request.Refuse(request.Fault))
		} else if request.WantsReply() {
			replies = append(replies, request.Fail(err, ""))
		}
	}
	return replies
}
