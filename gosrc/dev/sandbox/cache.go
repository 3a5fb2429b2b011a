package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A cache is a directory that all of this user's checkouts share. A process holds a lock on each entry that it uses,
// and whoever comes later deletes the entries that nobody has held for a while.
type cache struct {
	dir  string
	keep time.Duration
}

// openCache does not use the home directory, which the server's OS user may not be allowed to enter.
func openCache(parent, name string, keep time.Duration) (cache, error) {
	dir := filepath.Join(parent, fmt.Sprintf("mcp-%s-%d", name, os.Geteuid()))
	err := os.Mkdir(dir, 0o711)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return cache{}, err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return cache{}, err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return cache{}, fmt.Errorf("%s is not a directory of this user", dir)
	}
	return cache{dir, keep}, os.Chmod(dir, 0o711)
}

// claim makes the entry if it is missing, and keeps it from being deleted until the returned directory is closed.
func (c cache) claim(name string) (*os.File, error) {
	guard, err := lock(c.dir, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer guard.Close()

	dir := filepath.Join(c.dir, name)
	err = errors.Join(os.MkdirAll(dir, 0o700), os.Chtimes(dir, time.Time{}, time.Now()))
	if err != nil {
		return nil, err
	}
	c.sweep()
	return lock(dir, syscall.LOCK_SH)
}

// sweep leaves whatever it cannot delete to the next one.
func (c cache) sweep() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) < c.keep {
			continue
		}
		unused, err := lock(filepath.Join(c.dir, entry.Name()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			_ = os.RemoveAll(unused.Name())
			_ = unused.Close()
		}
	}
}

// lock holds a file or directory until the result is closed or this process ends.
func lock(path string, how int) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), how)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// alone runs work while no other goroutine or process does so for the same path.
func alone(path string, work func() error) error {
	err := os.WriteFile(path+".lock", nil, 0o600)
	if err != nil {
		return err
	}
	held, err := lock(path+".lock", syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer held.Close()
	return work()
}

// makeOnce has create make the path, unless an earlier call, in any process, has succeeded.
func makeOnce(path string, create func() error) error {
	return alone(path, func() error {
		_, err := os.Stat(path + ".done")
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err = os.RemoveAll(path)
		if err != nil {
			return err
		}
		err = create()
		if err != nil {
			return err
		}
		return os.WriteFile(path+".done", nil, 0o600)
	})
}

// digest is a short name that differs when any of the parts does.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:8])
}
