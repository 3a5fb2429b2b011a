// Package memory bounds the bytes that requests and unsent replies hold, all callers together.
package memory

import (
	"errors"
	"sync/atomic"
)

// ErrBusy is the refusal of a reservation that the budget cannot cover.
var ErrBusy = errors.New("the endpoint is busy: its memory for requests and replies is in use; try again shortly")

// allowance is what a lease may hold without drawing on the budget,
// so that cancels and small calls get through while large ones hold all of it.
const allowance = chunkSize + 16<<10

// Budget is a number of bytes that leases share.
type Budget struct{ free atomic.Int64 }

// NewBudget returns a budget of the given size.
func NewBudget(bytes int) *Budget {
	budget := new(Budget)
	budget.free.Store(int64(bytes))
	return budget
}

// Free is how many bytes no lease has taken.
func (b *Budget) Free() int { return int(max(0, b.free.Load())) }

// Lease opens an account for one request. It is for one goroutine at a time.
func (b *Budget) Lease() *Lease { return &Lease{budget: b} }

// Lease is one request's share of a Budget.
type Lease struct {
	budget *Budget
	held   int
}

// Reserve takes more bytes, or fails at once with ErrBusy: waiting while holding some could deadlock.
func (l *Lease) Reserve(bytes int) error {
	if drawn := charge(l.held+bytes) - charge(l.held); drawn > 0 && l.budget.free.Add(-drawn) < 0 {
		l.budget.free.Add(drawn)
		return ErrBusy
	}
	l.held += bytes
	return nil
}

// Return gives back bytes that Reserve took.
func (l *Lease) Return(bytes int) {
	if freed := charge(l.held) - charge(l.held-bytes); freed > 0 {
		l.budget.free.Add(freed)
	}
	l.held -= bytes
}

// Close gives back everything.
func (l *Lease) Close() { l.Return(l.held) }

func charge(held int) int64 { return int64(max(0, held-allowance)) }
