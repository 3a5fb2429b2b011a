package endpoint

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// supervisor writes the lines that the C side understands: "@" and a verb, then text.
type supervisor struct {
	mu sync.Mutex
	up io.Writer
}

func (s *supervisor) send(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = fmt.Fprintln(s.up, strings.ReplaceAll(line, "\n", " ")) // If the supervisor is gone, Run sees its hang-up.
}

func (s *supervisor) log(text string) { s.send("@log " + text) }

func (s *supervisor) warn(err error) { s.send("@warning " + err.Error()) }

func (s *supervisor) report(url string, err error) {
	switch {
	case err != nil:
		s.send("@idle " + err.Error())
	case url == "":
		s.send("@off")
	default:
		s.send("@serving " + url)
	}
}
