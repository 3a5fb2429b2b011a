// Package cancels lets one goroutine cancel another's work by name.
package cancels

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// ErrCancelled is the cause of a context that Cancel ended.
var ErrCancelled = errors.New("the call was cancelled")

// Registry holds the work in flight. Callers choose the keys, so several may share one. The zero value is ready.
type Registry[Key comparable] struct {
	mu      sync.Mutex
	running map[Key][]*context.CancelCauseFunc
}

// Add makes Cancel(key) call cancel, until remove is called.
func (r *Registry[Key]) Add(key Key, cancel context.CancelCauseFunc) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil {
		r.running = map[Key][]*context.CancelCauseFunc{}
	}
	entry := &cancel
	r.running[key] = append(r.running[key], entry)

	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running[key] = slices.DeleteFunc(r.running[key], func(other *context.CancelCauseFunc) bool { return other == entry })
		if len(r.running[key]) == 0 {
			delete(r.running, key)
		}
	}
}

// Cancel ends all work under key and reports whether there was any.
func (r *Registry[Key]) Cancel(key Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cancel := range r.running[key] {
		(*cancel)(ErrCancelled)
	}
	return len(r.running[key]) > 0
}
