package transport

import (
	"hash/maphash"
	"sync"

	"mcp_endpoint/gosrc/engine"
)

// maxRequests bounds the requests being answered. With maxArriving it stays below the ceiling on sockets.
const maxRequests = 1024

// shares divides maxRequests among callers. Each may hold three quarters of what the others have left.
type shares struct {
	mu    sync.Mutex
	total int
	held  map[holder]int
}

// holder is a hash of credentials. The role alone would not do: until the login, anyone can claim it.
type holder uint64

var holderSeed = maphash.MakeSeed()

// shareHolder gives urgent calls a share of their own, so that a caller can cancel the calls that fill its other one.
func shareHolder(caller engine.Caller, urgent bool) holder {
	return holder(maphash.Comparable(holderSeed, struct {
		role, password, subject string
		urgent                  bool
	}{caller.Role, caller.Password, caller.Subject, urgent}))
}

func (s *shares) take(who holder, count int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if leftByOthers := maxRequests - s.total + s.held[who]; s.held[who]+count > leftByOthers*3/4 {
		return false
	}
	if s.held == nil {
		s.held = map[holder]int{}
	}
	s.held[who] += count
	s.total += count
	return true
}

func (s *shares) giveBack(who holder, count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total -= count
	if s.held[who] -= count; s.held[who] == 0 {
		delete(s.held, who)
	}
}
