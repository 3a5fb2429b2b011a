package sandbox

import (
	"fmt"
	"os"
	"strings"
)

// MemoryMB reads a figure of a process, such as VmRSS or its peak, VmHWM.
func MemoryMB(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), field+":")
	var kilobytes float64
	_, err = fmt.Sscan(line, &kilobytes)
	return kilobytes * 1024 / 1e6, err
}
