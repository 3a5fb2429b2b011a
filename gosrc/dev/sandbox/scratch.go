package sandbox

import (
	"crypto/rand"
	"os"
	"syscall"
	"time"
)

const (
	memoryDir = "/dev/shm"
	// Containers often have far less, and then the disk is used.
	leastFreeMemory = 2 << 30
)

// claimScratch makes a cluster's directory. It keeps other users out, as the superuser needs no password inside.
// It also deletes the directories that killed processes have left.
func (a account) claimScratch(inMemory bool) (*os.File, error) {
	parent := os.TempDir()
	if inMemory && freeBytes(memoryDir) >= leastFreeMemory {
		parent = memoryDir
	}
	clusters, err := openCache(parent, "clusters", time.Minute)
	if err != nil {
		return nil, err
	}
	dir, err := clusters.claim(rand.Text()[:10])
	if err != nil {
		return nil, err
	}
	return dir, a.own(dir.Name())
}

func freeBytes(dir string) uint64 {
	var system syscall.Statfs_t
	err := syscall.Statfs(dir, &system)
	if err != nil {
		return 0
	}
	return system.Bavail * uint64(system.Bsize)
}
