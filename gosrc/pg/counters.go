package pg

import "mcp_endpoint/gosrc/pgjson"

// ClearCounters makes sure that the backend's counts of changed rows hold no earlier call's. It hands them in only when
// it is idle, and at most once a second unless it is forced to. Begin must follow.
//
// It cannot be done through a pooler, which would take the backend away at the Sync.
func (l *Loan) ClearCounters() (cleared bool, err error) {
	if l.pooled || !l.reused {
		return !l.pooled, nil
	}
	l.rollBack()
	l.control("SELECT /* mcp_endpoint */ pg_catalog.pg_stat_force_next_flush()")
	l.queueSync()
	if err := l.write(); err != nil {
		return false, err
	}
	return true, l.drain()
}

// MayHaveCommitted reports whether a procedure or a DO block has run outside a transaction block.
func (c *Conn) MayHaveCommitted() bool { return c.transaction == unsettled }

// BetweenStatements keeps what one statement of the caller's has done from garbling the next one's text or result.
func (c *Conn) BetweenStatements() {
	c.RestoreEncoding()
	c.types = pgjson.Types{}
}
