package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// Race reports whether this program was built with -race. If so, the library and mcp-endpoint are too.
func Race() bool {
	info, known := debug.ReadBuildInfo()
	return known && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// RaceEnv is the environment variable that makes a process report its data races in dir. A cluster's use its Dir.
func RaceEnv(dir string) string {
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(dir, "race")
}

// Races returns the reports in dir as an error, if there are any.
func Races(dir string) error {
	reports, err := filepath.Glob(filepath.Join(dir, "race.[0-9]*"))
	for _, name := range reports {
		report, readErr := os.ReadFile(name)
		err = errors.Join(err, readErr, fmt.Errorf("the race detector reports:\n%s", report))
	}
	return err
}

// races also reads the server's logs. The library reports there: the detector
// looks for its options where Postgres has put the process title.
func (c *Cluster) races() error {
	if !Race() {
		return nil
	}
	collected, err := filepath.Glob(filepath.Join(c.DataDir, "log", "*"))
	for _, name := range append(collected, c.logFile()) {
		log, _ := os.ReadFile(name) // A server that never started has none.
		if _, report, found := strings.Cut(string(log), "WARNING: DATA RACE"); found {
			err = errors.Join(err, fmt.Errorf("the race detector reports in %s:%.8000s", name, report))
		}
	}
	return errors.Join(err, Races(c.Dir))
}
