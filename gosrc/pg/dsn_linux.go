package pg

import (
	"errors"
	"net"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnacknowledged is libpq's tcp_user_timeout.
func limitUnacknowledged(dialer *net.Dialer, milliseconds int) {
	dialer.Control = func(network, _ string, socket syscall.RawConn) (err error) {
		if milliseconds <= 0 || !strings.HasPrefix(network, "tcp") {
			return nil
		}
		closed := socket.Control(func(fd uintptr) {
			err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
		})
		return errors.Join(closed, err)
	}
}
