package downloads

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/settings"
)

// scratchRatio is how much larger than a file its scratch file may be, which is packed less tightly.
const scratchRatio = 4

// Terms are what a caller's file is saved under.
type Terms struct {
	Role    string
	Allowed settings.Networks
	// BaseURL starts the link.
	BaseURL         string
	MaxBytes, Space int64
}

// File has no name on disk, so nothing is left of it however the process ends.
type File struct {
	Terms
	call          context.Context
	store         *Store
	disk          *os.File
	size, maxSize int64
	scratch       *File
	// link or path is set once it is published.
	link, path string
	readers    sync.WaitGroup
	closed     sync.Once
}

// Receipt tells the caller where its file is.
type Receipt struct {
	URL     string    `json:"url,omitempty"`
	Path    string    `json:"path,omitempty"`
	Size    int64     `json:"size_bytes"`
	Expires time.Time `json:"expires_at,omitzero"`
}

// Create starts a file, which can be written until the call ends. Publish or Discard it.
func (s *Store) Create(call context.Context, terms Terms) (*File, error) {
	if s.Dir != "" {
		_ = os.MkdirAll(s.Dir, 0o700) // CreateTemp reports what is wrong.
	}
	disk, err := os.CreateTemp(s.Dir, "mcp_endpoint-")
	if err != nil {
		return nil, s.diskError(err)
	}
	_ = os.Remove(disk.Name()) // Windows refuses, so close tries again.
	err = s.charge(terms.Role, usage{files: 1}, terms.Space)
	if err != nil {
		closeAndRemove(disk)
		return nil, err
	}
	return &File{Terms: terms, call: call, store: s, disk: disk, maxSize: terms.MaxBytes}, nil
}

// Scratch starts a second file, for a format that takes two passes. It lasts until this one is published.
func (f *File) Scratch() (_ *File, err error) {
	f.scratch, err = f.store.Create(f.call, f.Terms)
	if err == nil {
		f.scratch.maxSize *= scratchRatio
	}
	return f.scratch, err
}

func (f *File) Write(p []byte) (int, error) {
	if f.size+int64(len(p)) > f.maxSize {
		return 0, fault.New("the result is too large for a file of %d bytes, the cap set by %s", f.MaxBytes, fault.Setting("export_max_bytes")).
			WithHint("Save fewer rows or columns, or save the rows in parts.")
	}
	err := context.Cause(f.call)
	if err == nil {
		err = f.store.charge(f.Role, usage{bytes: int64(len(p))}, f.Space)
	}
	if err != nil {
		return 0, err
	}
	f.size += int64(len(p))
	written, err := f.disk.Write(p)
	return written, f.store.diskError(err)
}

// Content reads what has been written.
func (f *File) Content() *io.SectionReader { return io.NewSectionReader(f.disk, 0, f.size) }

// Size is the number of bytes written, and 0 for no file.
func (f *File) Size() int64 {
	if f == nil {
		return 0
	}
	return f.size
}

// Publish hands the file over, under a name with that extension.
func (f *File) Publish(extension string) (Receipt, error) {
	f.scratch.Discard()
	now := time.Now().UTC()
	name := "result-" + now.Format("20060102-150405")
	if f.store.Dir != "" {
		err := f.copyToDir(name + "-*." + extension)
		return Receipt{Path: f.path, Size: f.size}, f.store.diskError(err)
	}
	f.link = Route + rand.Text() + "/" + name + "." + extension
	f.store.setLink(f.link, f)
	time.AfterFunc(Lifetime, f.Discard)
	return Receipt{URL: f.BaseURL + f.link, Size: f.size, Expires: now.Add(Lifetime).Truncate(time.Second)}, nil
}

func (f *File) copyToDir(pattern string) error {
	defer f.close()
	named, err := os.CreateTemp(f.store.Dir, pattern)
	if err != nil {
		return err
	}
	f.path, _ = filepath.Abs(named.Name()) // It fails only without a working directory, as CreateTemp would have.
	_, err = io.Copy(named, f.Content())
	return cmp.Or(err, named.Close())
}

// Discard takes the file back, published or not. There may be none.
func (f *File) Discard() {
	if f == nil {
		return
	}
	f.scratch.Discard()
	f.store.setLink(f.link, nil)
	f.readers.Wait()
	f.close()
	if f.path != "" {
		_ = os.Remove(f.path) // The call's own error is the one to report.
	}
}

func (f *File) close() {
	f.closed.Do(func() {
		closeAndRemove(f.disk)
		_ = f.store.charge(f.Role, usage{-f.size, -1}, f.Space)
	})
}

func closeAndRemove(disk *os.File) {
	_ = disk.Close() // Nobody will read it again.
	_ = os.Remove(disk.Name())
}

func (s *Store) diskError(err error) error {
	failure, found := errors.AsType[*fs.PathError](err)
	if !found {
		return err
	}
	return fault.New("the file cannot be saved in %s: %w", cmp.Or(s.Dir, "the endpoint's temporary directory"), failure.Err).
		WithHint("Tell the user: that directory must be writable and have free space.")
}
