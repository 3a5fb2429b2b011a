package pg

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// slotWait is how long a call waits for a slot before it is told that the endpoint is busy.
	slotWait = 2 * time.Second
	// maxIdle, with the 0.1 s between the library's looks, lets a shutdown or DROP DATABASE wait at most 2 s.
	maxIdle = 1900 * time.Millisecond
)

// Options configure a Pool.
type Options struct {
	Server         *Server
	MaxConnections int
	Reuse          bool
}

// Pool shares a fixed number of slots fairly among roles. A slot is taken from before a login until
// the backend's exit, so also while its connection is kept for reuse. Call Configure first.
type Pool struct {
	mu      sync.Mutex
	options *Options
	taken   int
	byRole  map[string]int
	kept    []*backend
	waiting []*waiter
	// vetted holds every backend whose login has passed all checks, until it exits.
	vetted []*backend
}

// waiter receives a slot: with a connection in it, or empty as nil.
type waiter struct {
	key  key
	slot chan *backend
}

// Configure applies new options and drops every kept connection.
func (p *Pool) Configure(options Options) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byRole == nil {
		p.byRole = map[string]int{}
	}
	p.options = &options
	for len(p.kept) > 0 {
		p.unkeep(0).close(false)
	}
	p.grant()
}

// take returns a kept connection for the key, or nil for an empty slot.
func (p *Pool) take(ctx context.Context, wanted key) (*backend, error) {
	p.mu.Lock()
	now := time.Now()
	for i, kept := range slices.Backward(p.kept) {
		if kept.key == wanted && now.Before(kept.expires) {
			defer p.mu.Unlock()
			return p.unkeep(i), nil
		}
	}
	w := &waiter{key: wanted, slot: make(chan *backend, 1)}
	p.waiting = append(p.waiting, w)
	p.grant()
	if len(w.slot) == 0 {
		p.evictFor(wanted.role)
	}
	p.mu.Unlock()

	err := ErrBusy
	select {
	case slot := <-w.slot:
		return slot, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(slotWait):
	}
	p.mu.Lock()
	stillWaiting := p.unwait(w)
	p.mu.Unlock()
	if !stillWaiting {
		p.giveBack(wanted.role, <-w.slot)
	}
	return nil, err
}

// giveBack undoes take.
func (p *Pool) giveBack(role string, slot *backend) {
	if slot == nil {
		p.free(role)
	} else {
		p.keep(slot)
	}
}

// free empties a slot of the role.
func (p *Pool) free(role string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taken--
	p.byRole[role]--
	if p.byRole[role] == 0 {
		delete(p.byRole, role)
	}
	p.grant()
}

// Vouch returns the session of a running call that has the same credentials, if there is one. That proves them without a login.
func (p *Pool) Vouch(login Login) (Session, bool) {
	wanted := keyOf(login)
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.vetted, func(b *backend) bool { return b.key == wanted && !slices.Contains(p.kept, b) }); i >= 0 {
		return p.vetted[i].Session, true
	}
	return Session{}, false
}

func (p *Pool) noteVetted(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.vetted = append(p.vetted, b)
}

// forget frees the slot of a backend that has exited.
func (p *Pool) forget(b *backend) {
	p.mu.Lock()
	p.vetted = slices.DeleteFunc(p.vetted, func(other *backend) bool { return other == b })
	p.mu.Unlock()
	p.free(b.key.role)
}

// keep takes a clean connection for reuse, unless someone else has a better claim to its slot.
func (p *Pool) keep(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.reused = true
	next, life := p.neediest(b.key.role), time.Until(b.expires)
	switch {
	case life <= 0 || b.options != p.options || next != nil && next.key != b.key:
		b.close(false)
	case next != nil:
		p.unwait(next)
		next.slot <- b
	default:
		p.kept = append(p.kept, b)
		if b.idleTimer == nil {
			b.idleTimer = time.AfterFunc(life, func() { p.expire(b) })
		}
		b.idleTimer.Reset(min(life, maxIdle))
	}
}

func (p *Pool) expire(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.kept, b); i >= 0 {
		p.unkeep(i).close(false)
	}
}

// evictFor closes a kept connection whose slot the role could use.
func (p *Pool) evictFor(role string) {
	i := slices.IndexFunc(p.kept, func(kept *backend) bool { return p.byRole[role] < p.share() || kept.key.role == role })
	if i >= 0 {
		p.unkeep(i).close(false)
	}
}

// grant hands out the empty slots.
func (p *Pool) grant() {
	for p.taken < p.options.MaxConnections {
		next := p.neediest("")
		if next == nil {
			return
		}
		p.unwait(next)
		p.taken++
		p.byRole[next.key.role]++
		next.slot <- nil
	}
}

// neediest picks who gets the next slot: of the roles that hold fewest, the call that has waited longest.
// The role givingUp counts with one slot less, as it is about to give one back.
func (p *Pool) neediest(givingUp string) (best *waiter) {
	fewest := p.share()
	for _, w := range p.waiting {
		held := p.byRole[w.key.role]
		if w.key.role == givingUp {
			held--
		}
		if held < fewest {
			best, fewest = w, held
		}
	}
	return best
}

// share is the most slots that one role may hold: three quarters.
func (p *Pool) share() int { return max(1, p.options.MaxConnections*3/4) }

func (p *Pool) unkeep(i int) *backend {
	b := p.kept[i]
	p.kept = slices.Delete(p.kept, i, i+1)
	return b
}

func (p *Pool) unwait(w *waiter) bool {
	i := slices.Index(p.waiting, w)
	if i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	}
	return i >= 0
}

// InUse counts the slots that are taken, less those of connections that are kept for reuse.
func (p *Pool) InUse() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.taken - len(p.kept)
}

// Waiting counts the calls that wait for a slot.
func (p *Pool) Waiting() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting)
}
