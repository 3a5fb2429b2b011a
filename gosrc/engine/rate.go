package engine

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
)

const (
	rateWindow = time.Minute
	// refusalMemory is how long a refusal is repeated without a login, and so how late a raised limit can apply.
	refusalMemory = 2 * time.Second
	// refusalPause slows a client that answers a refusal by calling again.
	refusalPause = 100 * time.Millisecond
)

var credentialsSeed = maphash.MakeSeed()

// callRates enforces calls_per_minute. Only callers that have logged in take room in it.
type callRates struct {
	mu sync.Mutex
	// recent holds the times of the calls in the window, oldest first.
	recent map[rateKey][]time.Time
	// refused is keyed by a hash of the credentials, so that nobody learns of it or causes it by claiming a role.
	refused map[uint64]rateRefusal
	swept   time.Time
}

// rateKey is who has an allowance of calls: a role, or each person who signs in as it.
type rateKey struct{ role, subject string }

type rateRefusal struct {
	limit     int
	at, until time.Time
}

func (r rateRefusal) fault() *fault.Error {
	return fault.New("this role may make %d calls a minute (%s); try again in %.0f seconds",
		r.limit, fault.Setting("calls_per_minute"), max(1, math.Ceil(time.Until(r.until).Seconds())))
}

// repeatedRefusal is one that was given from memory.
type repeatedRefusal struct{ error }

func (r repeatedRefusal) Unwrap() error { return r.error }

func credentialsOf(caller *Caller) uint64 {
	return maphash.Comparable(credentialsSeed, struct {
		pg.Login
		address string
	}{caller.Login, caller.Address})
}

// isRated leaves out listings, and the tool that stops other calls.
func (j *job) isRated() bool {
	return j.request.Method == mcp.CallTool && (j.tool == nil || !j.tool.Urgent)
}

// countCall counts the job against its role's rate, once.
func (j *job) countCall() error {
	if j.CallsPerMinute == 0 || j.rated || !j.isRated() {
		return nil
	}
	j.rated = true
	return j.rates.count(j.caller, j.CallsPerMinute)
}

func (r *callRates) count(caller *Caller, limit int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, who := time.Now(), rateKey{caller.Role, caller.Subject}
	r.sweep(now)
	times := r.recent[who]
	expired, _ := slices.BinarySearchFunc(times, now.Add(1-rateWindow), time.Time.Compare)
	times = times[expired:]
	if len(times) < limit {
		r.recent[who] = append(times, now)
		return nil
	}
	refusal := rateRefusal{limit: limit, at: now, until: times[len(times)-limit].Add(rateWindow)}
	r.refused[credentialsOf(caller)] = refusal
	return refusal.fault()
}

// sweep forgets idle callers, once in a window.
func (r *callRates) sweep(now time.Time) {
	if r.recent == nil {
		r.recent, r.refused = map[rateKey][]time.Time{}, map[uint64]rateRefusal{}
	}
	if now.Sub(r.swept) >= rateWindow {
		r.swept = now
		maps.DeleteFunc(r.recent, func(_ rateKey, times []time.Time) bool { return now.Sub(times[len(times)-1]) >= rateWindow })
		clear(r.refused)
	}
}

// recall repeats a fresh refusal, so that a caller who loops at its limit takes no connection and costs no login.
func (r *callRates) recall(caller *Caller) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.refused) == 0 {
		return nil
	}
	refusal, found := r.refused[credentialsOf(caller)]
	if !found || time.Since(refusal.at) >= refusalMemory || time.Until(refusal.until) <= 0 {
		return nil
	}
	return repeatedRefusal{refusal.fault()}
}

func isRepeatedRefusal(err error) bool {
	_, repeated := errors.AsType[repeatedRefusal](err)
	return repeated
}

func pauseAfterRepeatedRefusal(ctx context.Context, err error) {
	if isRepeatedRefusal(err) {
		select {
		case <-time.After(refusalPause):
		case <-ctx.Done():
		}
	}
}
