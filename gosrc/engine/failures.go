package engine

import (
	"errors"
	"sync"
	"time"

	"mcp_endpoint/gosrc/pg"
)

const (
	failureWindow = time.Minute
	// maxTrackedLogins bounds the table, since its keys are whatever callers claim.
	maxTrackedLogins = 4096
)

var errTooManyFailures = errors.New("too many failed logins for this role from this address " +
	"(edb.endpoints_mcp_login_failures_per_minute); try again in a minute")

// loginFailures slows down password guessing, by client address and role.
type loginFailures struct {
	mu     sync.Mutex
	recent map[claimant]failureCount
}

type claimant struct{ address, role string }

type failureCount struct {
	count int
	since time.Time
}

func (f failureCount) current() int {
	if time.Since(f.since) >= failureWindow {
		return 0
	}
	return f.count
}

func claimantOf(caller *Caller) claimant {
	return claimant{caller.Address, shortened(caller.Role)}
}

// check refuses a claimant that is over the limit, whatever password it brings now.
func (l *loginFailures) check(j *job) error {
	if j.LoginFailuresPerMinute == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if failures, tracked := l.recent[claimantOf(j.caller)]; tracked && failures.current() >= j.LoginFailuresPerMinute {
		return errTooManyFailures
	}
	return nil
}

// note counts err if it is a refused login.
func (l *loginFailures) note(j *job, err error) {
	if j.LoginFailuresPerMinute == 0 || !errors.Is(err, pg.ErrLoginRefused) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent == nil {
		l.recent = map[claimant]failureCount{}
	}
	who := claimantOf(j.caller)
	failures, tracked := l.recent[who]
	if !tracked && len(l.recent) >= maxTrackedLogins {
		l.forgetMildest()
	}
	if failures.current() == 0 {
		failures = failureCount{since: time.Now()}
	}
	failures.count++
	l.recent[who] = failures
}

// forgetMildest makes room without letting a flood of made-up roles free a claimant that is blocked.
func (l *loginFailures) forgetMildest() {
	var mildest claimant
	fewest := -1
	for who, failures := range l.recent {
		if count := failures.current(); fewest < 0 || count < fewest {
			mildest, fewest = who, count
		}
		if fewest == 0 {
			break
		}
	}
	delete(l.recent, mildest)
}
