//go:build !linux

package pg

import "net"

// limitUnacknowledged has no effect outside Linux, as in libpq.
func limitUnacknowledged(*net.Dialer, int) {}
