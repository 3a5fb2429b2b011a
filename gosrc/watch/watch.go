// Package watch keeps what was read from files, and reads them again once they have changed.
package watch

import (
	"crypto/sha256"
	"fmt"
	"os"
	"sync"
)

// Files holds what read last made of some small files.
type Files[T any] struct {
	paths []string
	read  func() (T, error)
	warn  func(error)

	mu      sync.Mutex
	seen    [sha256.Size]byte
	value   T
	current bool
}

// Open reads the files for the first time. A later failure goes to warn, once for each change.
func Open[T any](read func() (T, error), warn func(error), paths ...string) (files *Files[T], err error) {
	files = &Files[T]{paths: paths, read: read, warn: warn, seen: digest(paths), current: true}
	files.value, err = read()
	return files, err
}

// Load returns the last value that could be read, and whether it is that of the files as they are now.
func (f *Files[T]) Load() (value T, current bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := digest(f.paths)
	if now == f.seen {
		return f.value, f.current
	}
	fresh, err := f.read()
	f.seen, f.current = now, err == nil
	if err != nil {
		f.warn(err)
	} else {
		f.value = fresh
	}
	return f.value, f.current
}

// digest goes by the content and the mode. A file's time is too coarse to show two quick writes.
func digest(paths []string) [sha256.Size]byte {
	var state []byte
	for _, path := range paths {
		content, _ := os.ReadFile(path) // It is for read to report a missing file.
		state = append(state, content...)
		if info, err := os.Stat(path); err == nil {
			state = fmt.Append(state, info.Mode())
		}
	}
	return sha256.Sum256(state)
}
