package engine

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// progressSoFar is shared by a tool's own reports and the heartbeat.
type progressSoFar struct {
	mu    sync.Mutex
	done  int64
	ended bool
}

// progress tells a client that has asked how far the call has come. MCP wants each figure to be above the last.
func (j *job) progress(done, total int64, message string) {
	if j.request.ProgressToken == nil {
		return
	}
	j.soFar.mu.Lock()
	defer j.soFar.mu.Unlock()
	if !j.soFar.ended {
		j.soFar.done = max(done, j.soFar.done+1)
		j.caller.Notify(j.request.Progress(j.soFar.done, total, message))
	}
}

// startHeartbeat reports progress until stop, so that the client does not give up on a long statement.
func (j *job) startHeartbeat() (stop func()) {
	if j.request.ProgressToken == nil {
		return func() {}
	}
	started := time.Now()
	beating, stopBeating := context.WithCancel(context.Background())
	go every(beating, j.ProgressEvery, func() { j.progress(0, 0, fmt.Sprintf("running for %.0f s", time.Since(started).Seconds())) })
	return func() {
		stopBeating()
		j.soFar.mu.Lock()
		defer j.soFar.mu.Unlock()
		j.soFar.ended = true
	}
}

// every calls do at each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	for ticks := time.Tick(interval); ctx.Err() == nil; {
		select {
		case <-ticks:
			do()
		case <-ctx.Done():
		}
	}
}
