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

// Place is where a caller's files go: behind links that start with BaseURL, or else into Dir.
type Place struct {
	Store        *Store
	BaseURL, Dir string
}

// File has no name on disk, so nothing is left of it however the process ends.
type File struct {
	Place
	Role string
	// Readers counts the downloads under way, which outlast the link.
	Readers sync.WaitGroup

	limits        settings.Calls
	call          context.Context
	disk          *os.File
	size, maxSize int64
	scratch       *File
	// link or path is set once it is published.
	link, path string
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
func (p Place) Create(call context.Context, role string, limits settings.Calls) (*File, error) {
	if p.BaseURL+p.Dir == "" {
		return nil, errors.New("there is no directory to save files in: start the program with --export-dir")
	}
	_ = os.MkdirAll(p.Dir, 0o700) // CreateTemp reports what is wrong, and takes no directory for the temporary one.
	disk, err := os.CreateTemp(p.Dir, "mcp_endpoint-")
	if err != nil {
		return nil, p.diskError(err)
	}
	_ = os.Remove(disk.Name()) // Windows refuses, so closeAndRemove tries again.
	err = p.Store.charge(role, usage{files: 1}, limits.ExportSpace)
	if err != nil {
		closeAndRemove(disk)
		return nil, err
	}
	return &File{Place: p, Role: role, limits: limits, call: call, disk: disk, maxSize: limits.ExportMaxBytes}, nil
}

// Scratch starts a second file, for a format that takes two passes. It lasts until this one is published.
func (f *File) Scratch() (_ *File, err error) {
	f.scratch, err = f.Create(f.call, f.Role, f.limits)
	if err == nil {
		f.scratch.maxSize *= scratchRatio
	}
	return f.scratch, err
}

func (f *File) Write(p []byte) (int, error) {
	if f.size+int64(len(p)) > f.maxSize {
		return 0, fault.New("the result is too large for a file of %d bytes, the cap set by %s", f.limits.ExportMaxBytes, fault.Setting("export_max_bytes")).
			WithHint("Save fewer rows or columns, or save the rows in parts.")
	}
	err := context.Cause(f.call)
	if err == nil {
		err = f.Store.charge(f.Role, usage{bytes: int64(len(p))}, f.limits.ExportSpace)
	}
	if err != nil {
		return 0, err
	}
	f.size += int64(len(p))
	written, err := f.disk.Write(p)
	return written, f.diskError(err)
}

// Content reads what has been written.
func (f *File) Content() *io.SectionReader { return io.NewSectionReader(f.disk, 0, f.size) }

// Publish hands the file over, under a name with that extension.
func (f *File) Publish(extension string) (Receipt, error) {
	f.scratch.Discard()
	now := time.Now().UTC()
	name := "result-" + now.Format("20060102-150405")
	if f.Dir != "" {
		err := f.copyToDir(name + "-*." + extension)
		return Receipt{Path: f.path, Size: f.size}, f.diskError(err)
	}
	f.link = Route + rand.Text() + "/" + name + "." + extension
	f.Store.setLink(f.link, f)
	time.AfterFunc(Lifetime, f.Discard)
	return Receipt{URL: f.BaseURL + f.link, Size: f.size, Expires: now.Add(Lifetime).Truncate(time.Second)}, nil
}

func (f *File) copyToDir(pattern string) error {
	defer f.close()
	named, err := os.CreateTemp(f.Dir, pattern)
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
	f.Store.setLink(f.link, nil)
	f.Readers.Wait()
	f.close()
	if f.path != "" {
		_ = os.Remove(f.path) // The call's own error is the one to report.
	}
}

func (f *File) close() {
	f.closed.Do(func() {
		closeAndRemove(f.disk)
		_ = f.Store.charge(f.Role, usage{-f.size, -1}, f.limits.ExportSpace)
	})
}

func closeAndRemove(disk *os.File) {
	_ = disk.Close() // Nobody will read it again.
	_ = os.Remove(disk.Name())
}

func (p Place) diskError(err error) error {
	failure, found := errors.AsType[*fs.PathError](err)
	if !found {
		return err
	}
	return fault.New("the file cannot be saved in %s: %w", cmp.Or(p.Dir, "the endpoint's temporary directory"), failure.Err).
		WithHint("Tell the user: that directory must be writable and have free space.")
}
