package materialize

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"mcp_endpoint/gosrc/fault"
)

const importDir fault.Setting = "import_dir"

// source is an open file to import.
type source struct {
	*os.File
	opened fs.FileInfo
	// leftover is the path of a temporary file that could not be removed while open, as on Windows.
	leftover string
}

// openFile opens a regular file under dir. os.Root refuses every way out of it, also through a link.
func openFile(dir, name string) (*source, error) {
	if dir == "" {
		return nil, fault.New("importing files is off").WithHint("A DBA can name a directory in %s.", importDir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fault.New("cannot open the directory in %s: %w", importDir, withoutPath(err))
	}
	defer root.Close()
	if inside, err := filepath.Rel(dir, name); err == nil && filepath.IsAbs(name) {
		name = inside
	}
	if !filepath.IsLocal(name) {
		return nil, fault.New("the file is outside the import directory").WithHint("Give a path relative to %s.", importDir)
	}
	// Opening a named pipe would otherwise wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open %.200q in the import directory: %w", name, withoutPath(err))
	}
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() {
		_ = file.Close()
		return nil, fmt.Errorf("%.200q is not a regular file", name)
	}
	return &source{File: file, opened: opened}, nil
}

// newTemporary makes a file without a name, so that nothing is left however the process ends.
func newTemporary() (*source, error) {
	file, err := os.CreateTemp("", "mcp_endpoint_import_")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file: %w", withoutPath(err))
	}
	made := &source{File: file}
	if os.Remove(file.Name()) != nil {
		made.leftover = file.Name()
	}
	return made, nil
}

// withoutPath keeps the server's directories out of an error.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// requireUnchanged fails if the file was written to, since its types and its rows may then come from different versions.
func (s *source) requireUnchanged() error {
	now, err := s.Stat()
	if err == nil && (now.Size() != s.opened.Size() || !now.ModTime().Equal(s.opened.ModTime())) {
		return errors.New("the file changed while it was being read; try again")
	}
	return withoutPath(err)
}

func (s *source) close() {
	_ = s.Close()
	if s.leftover != "" {
		_ = os.Remove(s.leftover)
	}
}
