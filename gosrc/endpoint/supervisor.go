package endpoint

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// supervisor writes the lines that the C side understands: "@" and a verb, then text.
type supervisor struct {
	mu sync.Mutex
	up io.Writer
	// chatter bounds the HTTP server's complaints, which anyone who can reach the port can cause.
	chatter *rate.Limiter
}

func newSupervisor(up io.Writer) *supervisor {
	return &supervisor{up: up, chatter: rate.NewLimiter(rate.Every(10*time.Second), 10)}
}

func (s *supervisor) send(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = fmt.Fprintln(s.up, strings.ReplaceAll(line, "\n", " ")) // If the supervisor is gone, Run sees its hang-up.
}

func (s *supervisor) log(text string) { s.send("@log " + text) }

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

// Write takes the HTTP server's error log.
func (s *supervisor) Write(complaint []byte) (int, error) {
	if s.chatter.Allow() {
		s.log(fmt.Sprintf("mcp_endpoint: %.2000s", strings.TrimSpace(string(complaint))))
	}
	return len(complaint), nil
}
