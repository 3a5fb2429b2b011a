package auth

import (
	"errors"
	"strings"
	"sync"
	"time"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
)

const (
	failureWindow = time.Minute
	// maxTrackedLogins bounds the table, since its keys are whatever callers claim.
	maxTrackedLogins = 4096
)

// ErrTooManyFailures refuses a claimant that is over its limit.
var ErrTooManyFailures = pg.Refusal("too many failed logins for this role from this address (%s); try again in a minute",
	fault.Setting("login_failures_per_minute"))

// Guesses slows down password guessing. The zero value is ready.
type Guesses struct {
	mu     sync.Mutex
	recent map[Claimant]failureCount
}

// Claimant is who failed logins count against.
type Claimant struct{ address, role, subject string }

// ClaimantOf counts the holder of a token apart, so that nobody who guesses at the role's password can lock them out.
func ClaimantOf(login pg.Login, address string) Claimant {
	// Without the copy, the role would keep all of the credentials in memory.
	return Claimant{address, strings.Clone(login.Role[:min(len(login.Role), sqltext.MaxNameSize+1)]), login.Subject}
}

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

// Check refuses a claimant that is over the limit, whatever password it brings now. A limit of 0 is none.
func (g *Guesses) Check(who Claimant, limit int) error {
	if limit == 0 {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if failures, tracked := g.recent[who]; tracked && failures.current() >= limit {
		return ErrTooManyFailures
	}
	return nil
}

// Note counts err if it is a refused login.
func (g *Guesses) Note(who Claimant, limit int, err error) {
	if limit == 0 || !errors.Is(err, pg.ErrLoginRefused) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.recent == nil {
		g.recent = map[Claimant]failureCount{}
	}
	failures, tracked := g.recent[who]
	if !tracked && len(g.recent) >= maxTrackedLogins {
		g.forgetMildest()
	}
	if failures.current() == 0 {
		failures = failureCount{since: time.Now()}
	}
	failures.count++
	g.recent[who] = failures
}

// forgetMildest drops the claimant with the fewest failures, so that a flood of made-up roles cannot free one that is blocked.
func (g *Guesses) forgetMildest() {
	var mildest Claimant
	fewest := -1
	for who, failures := range g.recent {
		if count := failures.current(); fewest < 0 || count < fewest {
			mildest, fewest = who, count
		}
		if fewest == 0 {
			break
		}
	}
	delete(g.recent, mildest)
}
