package transport

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"mcp_endpoint/gosrc/cancels"
	"mcp_endpoint/gosrc/engine"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	// closingGrace lets a quick call answer after the input has ended, as it does at once in a shell pipeline.
	closingGrace = time.Second
	// stdioSession is the only one there is.
	stdioSession = "stdio"
)

var errClosing = errors.New("the call was cancelled because the client closed the connection")

// ServeStdio answers the messages on in, one to a line, as the caller. It returns when in or ctx has ended
// and no call is left running.
func ServeStdio(ctx context.Context, served *engine.Engine, caller engine.Caller, in io.Reader, out io.Writer) error {
	d, lines := &dispatcher{engine: served}, &lineWriter{out: out}
	caller.Notify = lines.message
	return serveLines(ctx, in, lines, func(ctx context.Context, line []byte) func() {
		requests, batch := mcp.Parse(line)
		for _, request := range requests {
			request.Classify(nil)
			if request.Method == mcp.Initialize {
				caller.CanAsk = request.CanElicit()
			}
		}
		accepted := d.accept(ctx, stdioSession, caller, requests, batch)
		return func() {
			defer accepted.close()
			var wanted []*mcp.Reply
			for i, reply := range d.answer(accepted) {
				if !wasCancelled(accepted.pending[i].ctx) {
					wanted = append(wanted, reply)
				}
			}
			lines.replies(wanted, batch)
		}
	})
}

// wasCancelled reports whether the client has cancelled the request. On stdio it must then hear no more of it.
func wasCancelled(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), cancels.ErrCancelled)
}

// serveLines calls accept for each line in order, so that a cancel never overtakes its request,
// and runs what accept returns concurrently.
func serveLines(ctx context.Context, in io.Reader, out *lineWriter, accept func(context.Context, []byte) (run func())) error {
	calls, cancelCalls := context.WithCancelCause(ctx)
	defer cancelCalls(nil)
	var running sync.WaitGroup
	defer running.Wait()

	type input struct {
		line    []byte
		refused *mcp.Request
		err     error
	}
	inputs := make(chan input)
	go func() {
		for reader := bufio.NewReader(in); ; {
			line, refused, err := readLine(reader)
			select {
			case inputs <- input{line, refused, err}:
			case <-calls.Done():
				return
			}
			if err != nil {
				return
			}
		}
	}()

	for {
		var next input
		select {
		case next = <-inputs:
		case <-ctx.Done():
			return nil
		}
		if next.refused != nil {
			out.replies([]*mcp.Reply{next.refused.Refuse(next.refused.Fault)}, false)
		} else if len(bytes.TrimSpace(next.line)) > 0 {
			running.Go(accept(calls, next.line))
		}
		if next.err != nil {
			time.AfterFunc(closingGrace, func() { cancelCalls(errClosing) })
			if errors.Is(next.err, io.EOF) {
				return nil
			}
			return next.err
		}
	}
}

// readLine returns the next line. If that is too long to keep, it returns a request to refuse in its place.
func readLine(reader *bufio.Reader) (line []byte, refused *mcp.Request, err error) {
	more := true
	for more && err == nil && len(line) <= mcp.MaxMessageSize {
		var part []byte
		part, more, err = reader.ReadLine()
		line = append(line, part...)
	}
	if len(line) <= mcp.MaxMessageSize {
		return line, nil, err
	}
	// The id may come last.
	var outline rawjson.Outline
	for _, _ = outline.Write(line); more && err == nil; _, _ = outline.Write(line) {
		line, more, err = reader.ReadLine()
	}
	return nil, mcp.Unreadable(&outline, mcp.InvalidRequest, "the message is larger than 4 MiB"), err
}

// lineWriter keeps concurrent messages apart. A write fails only when the client has gone, and then the input ends too.
type lineWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lineWriter) message(text []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.out.Write(mcp.AsLine.Wrap(text))
}

func (w *lineWriter) replies(replies []*mcp.Reply, batch bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(replies) > 0 {
		_ = mcp.AsLine.Write(w.out, replies, batch)
	}
}
