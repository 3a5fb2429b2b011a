// Package harness gives the tests in dev/e2e a cluster with the product in it, and clients that call it.
// Its helpers fail the test on any error.
package harness

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"mcp_endpoint/gosrc/dev/sandbox"
)

// Pass is a way to run the product. Every test runs in the first, and in the others that it names to Also.
type Pass string

const (
	// Library is the preloaded library with its default settings.
	Library Pass = "library"
	// WithReuse is the library with reuse_connections on.
	WithReuse Pass = "reuse"
	// ThroughServe is "mcp-endpoint install" and "serve", on a Postgres that has no library.
	ThroughServe Pass = "serve"
)

// Installation is the PostgreSQL that has this source tree's build in it.
var Installation *sandbox.Installation

var (
	passes   = []Pass{Library, WithReuse, ThroughServe}
	onlyPass = flag.String("pass", "", "run the chosen tests in this pass alone, whatever their marks: library, reuse or serve")
	pass     Pass

	marksLock sync.Mutex
	marked    = map[Pass][]string{}
)

// Also marks a top-level test to be run again in these passes.
func Also(t *testing.T, others ...Pass) {
	marksLock.Lock()
	defer marksLock.Unlock()
	for _, other := range others {
		if !slices.Contains(marked[other], t.Name()) {
			marked[other] = append(marked[other], t.Name())
		}
	}
}

// Reusing reports whether this is the pass WithReuse.
func Reusing() bool { return pass == WithReuse }

// Serving reports whether this is the pass ThroughServe.
func Serving() bool { return pass == ThroughServe }

// Main is the TestMain of every package of end-to-end tests.
func Main(m *testing.M) {
	flag.Parse()
	// Property tests draw the same cases on every run, unless -rapid.seed asks for others.
	if seed := flag.Lookup("rapid.seed"); seed != nil && seed.Value.String() == "0" {
		setFlag("rapid.seed", "1")
	}
	var err error
	Installation, err = sandbox.Install()
	if err == nil {
		err = runPasses(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runPasses(m *testing.M) error {
	if *onlyPass != "" {
		return runPass(m, Pass(*onlyPass))
	}
	err := runPass(m, Library)
	if err != nil {
		return err
	}
	setFlag("test.bench", "")
	subtests := ""
	if _, pattern, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		subtests = "/" + pattern
	}
	for _, next := range passes[1:] {
		if marked[next] == nil {
			continue
		}
		setFlag("test.run", "^("+strings.Join(marked[next], "|")+")$"+subtests)
		err = runPass(m, next)
		if err != nil {
			return err
		}
	}
	return nil
}

func runPass(m *testing.M, next Pass) error {
	if !slices.Contains(passes, next) {
		return fmt.Errorf("there is no pass %q: choose one of %s", next, passes)
	}
	pass = next
	if m.Run() != 0 {
		return fmt.Errorf("failed with -pass %s", pass)
	}
	return nil
}

func setFlag(name, value string) {
	_ = flag.Set(name, value) // The flags exist, and take these values.
}
