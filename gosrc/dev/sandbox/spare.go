package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A test changes few of a data directory's thousand files. So a removed cluster leaves its directory as a spare,
// and the next one of that template, in any process, copies only the files that differ.

// leaveSpare must follow the server's end. A spare that nobody takes is swept like any entry.
func (c *Cluster) leaveSpare() error {
	spare := c.sparePrefix + filepath.Base(c.Dir)
	return errors.Join(os.Chtimes(c.DataDir, time.Time{}, time.Now()), os.Rename(c.DataDir, spare))
}

// takeSpare makes a spare the data directory, if there is one.
func (c *Cluster) takeSpare() error {
	// This keeps a sweep away.
	guard, err := lock(filepath.Dir(c.Dir), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer guard.Close()
	spares, err := filepath.Glob(c.sparePrefix + "*")
	if err != nil || spares == nil {
		return err
	}
	return os.Rename(spares[0], c.DataDir)
}

// syncDir makes to a copy of from. It keeps a file that has the size, mode and time that a copy was given.
func (a account) syncDir(from, to string) error {
	err := errors.Join(os.MkdirAll(to, 0o700), os.Chmod(to, 0o700), a.own(to))
	if err != nil {
		return err
	}
	wanted, wantedErr := listFiles(from)
	present, presentErr := listFiles(to)
	err = errors.Join(wantedErr, presentErr)
	for name, file := range present {
		if !sameFile(file, wanted[name]) {
			delete(present, name)
			err = errors.Join(err, os.RemoveAll(filepath.Join(to, name)))
		}
	}
	for name, file := range wanted {
		switch {
		case file.IsDir():
			err = errors.Join(err, a.syncDir(filepath.Join(from, name), filepath.Join(to, name)))
		case present[name] == nil:
			err = errors.Join(err, a.copyFile(filepath.Join(from, name), filepath.Join(to, name), file.ModTime()))
		}
	}
	return err
}

func listFiles(dir string) (map[string]fs.FileInfo, error) {
	opened, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	list, err := opened.Readdir(0)
	files := make(map[string]fs.FileInfo, len(list))
	for _, file := range list {
		files[file.Name()] = file
	}
	return files, err
}

func sameFile(copied, original fs.FileInfo) bool {
	if original == nil || copied.Mode() != original.Mode() {
		return false
	}
	return copied.IsDir() || copied.Size() == original.Size() && copied.ModTime().Equal(original.ModTime())
}

func (a account) copyFile(from, to string, modified time.Time) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(a.writeFile(to, content), os.Chtimes(to, time.Time{}, modified))
}
