// Package downloads keeps the files that calls save: behind a link for a while, or in a directory on stdio.
package downloads

import (
	"errors"
	"net/netip"
	"sync"
	"time"

	"mcp_endpoint/gosrc/fault"
)

const (
	// Route starts the path of every link.
	Route = "/files/"
	// Lifetime is how long a link lasts.
	Lifetime = 15 * time.Minute
	// maxFiles bounds the open files, however small they are.
	maxFiles = 2000
)

// ErrBusy is the refusal of a file for which there is no space now.
var ErrBusy = errors.New("the endpoint is busy")

// MediaTypes are by extension. The system's own table may lack them.
var MediaTypes = map[string]string{
	".csv": "text/csv; charset=utf-8", ".parquet": "application/vnd.apache.parquet", ".png": "image/png",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

// Store holds the files of all callers.
type Store struct {
	mu     sync.Mutex
	total  usage
	byRole map[string]usage
	links  map[string]*File
}

type usage struct{ bytes, files int64 }

func (u usage) plus(more usage) usage { return usage{u.bytes + more.bytes, u.files + more.files} }

// charge adds to what a role holds. Giving back always succeeds.
func (s *Store) charge(role string, more usage, space int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	total, own := s.total.plus(more), s.byRole[role].plus(more)
	const hint = "Files expire 15 minutes after they are saved, so try again later."
	switch {
	case more.bytes > 0 && max(total.bytes, 2*own.bytes) > space:
		return fault.New("%w: saved files would pass %s (%d bytes), of which one role may hold half", ErrBusy, fault.Setting("export_space"), space).
			WithHint(hint + " Or save fewer rows.")
	case max(total.files, 2*own.files) > maxFiles:
		return fault.New("%w: it keeps at most %d saved files, and half of that for one role", ErrBusy, maxFiles).WithHint(hint)
	}
	if s.byRole == nil {
		s.byRole, s.links = map[string]usage{}, map[string]*File{}
	}
	s.total, s.byRole[role] = total, own
	if own.files == 0 {
		delete(s.byRole, role)
	}
	return nil
}

// Open finds the file at a link's path, if a client at that address may have it. The caller is then one of its Readers.
func (s *Store) Open(path string, client netip.Addr) *File {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.links[path]
	if file == nil || len(file.limits.AllowedAddresses) > 0 && !file.limits.AllowedAddresses.Has(client) {
		return nil
	}
	file.Readers.Add(1)
	return file
}

// setLink gives a path a file, or none.
func (s *Store) setLink(path string, file *File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[path] = file
	if file == nil {
		delete(s.links, path)
	}
}
