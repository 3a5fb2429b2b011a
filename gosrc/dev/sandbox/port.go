package sandbox

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

// Below the range that Linux gives to outgoing connections.
const firstPort, portCount = 20000, 12000

// reservePort finds a free port and holds it for this cluster, also while the
// server is down. The claim is an abstract socket, which other processes see
// and which cannot outlive this one.
func (c *Cluster) reservePort() (int, error) {
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		claim, err := net.Listen("unix", fmt.Sprintf("@mcp-endpoint-sandbox-%d", port))
		if err != nil {
			continue
		}
		c.claims = append(c.claims, claim)
		if PortIsFree(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free port")
}

// PortIsFree reports whether a server could listen on the loopback port now.
func PortIsFree(port int) bool {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	return err == nil && listener.Close() == nil
}
