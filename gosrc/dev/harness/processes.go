package harness

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
)

func PeakMB(t testing.TB, pid int) float64 {
	peak, err := sandbox.MemoryMB(pid, "VmHWM")
	require.NoError(t, err)
	return peak
}

func ProcFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

// AwaitNewEndpoint waits until a Go process other than the old one serves.
func (c *Cluster) AwaitNewEndpoint(old int) int {
	c.T.Helper()
	if c.Beside != nil {
		c.serveWith(nil) // As its service manager would.
	} else {
		c.Await(fmt.Sprintf("SELECT state = 'serving' AND pid <> %d FROM aidb.endpoint_status", old))
	}
	return c.EndpointPID()
}

func InParallel(workers int, work func(worker int)) {
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() { work(worker) })
	}
	group.Wait()
}
