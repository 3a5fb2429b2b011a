package endpoint

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

const maxSockets = 2048

// sockets holds the open client sockets under a ceiling. At the ceiling the one that has been quiet
// longest is closed, so that stalled sockets cannot keep a cancel or a probe out.
type sockets struct {
	mu sync.Mutex
	// open maps a socket to its place in quiet, or to nil while it has a request in flight.
	open    map[net.Conn]*list.Element
	quiet   list.List
	changed sync.Cond
}

func newSockets() *sockets {
	s := &sockets{open: map[net.Conn]*list.Element{}}
	s.changed.L = &s.mu
	return s
}

func (s *sockets) track(socket net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state == http.StateNew {
		s.makeRoom()
	} else if _, known := s.open[socket]; !known {
		return
	}
	s.forget(socket)
	switch state {
	case http.StateActive:
		s.open[socket] = nil
	case http.StateNew, http.StateIdle:
		s.open[socket] = s.quiet.PushBack(socket)
	}
	s.changed.Signal()
}

// makeRoom holds up the accept loop while no socket is quiet. That is brief: the limits on bodies
// and requests add up to less than the ceiling, so the rest are being refused.
func (s *sockets) makeRoom() {
	for len(s.open) >= maxSockets && s.quiet.Len() == 0 {
		s.changed.Wait()
	}
	if len(s.open) < maxSockets {
		return
	}
	oldest := s.quiet.Front().Value.(net.Conn)
	s.forget(oldest)
	if secured, ok := oldest.(*tls.Conn); ok {
		oldest = secured.NetConn() // Closing TLS in order would wait for the peer.
	}
	_ = oldest.Close()
}

func (s *sockets) forget(socket net.Conn) {
	if place := s.open[socket]; place != nil {
		s.quiet.Remove(place)
	}
	delete(s.open, socket)
}
