package pg

import (
	"errors"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

const maxRememberedSize = 8 << 10

// parsedQuery saves a round trip when a reused connection is asked the same query again.
//
// The unnamed statement outlives DISCARD ALL, but only as a parse tree: Postgres resolves it afresh at the next Bind,
// and fails there, before anything runs, if the result would have another shape. No SQL can reach it.
type parsedQuery struct {
	sql   string
	shape *shape
}

// remember takes only what Postgres checks in that way: a query, and one without parameters, whose types would stay fixed.
func (c *Conn) remember(ran parsedQuery) {
	if !c.options.Reuse || len(ran.sql) > maxRememberedSize || strings.Contains(ran.sql, "$") {
		return
	}
	if word, _ := sqltext.Keyword(ran.sql); word == "SELECT" || word == "WITH" {
		c.last = ran
	}
}

// awaitRebind learns whether a repeated query has started. If it certainly has not, the call may start over.
func (c *Conn) awaitRebind() error {
	for {
		kind, err := c.next()
		if reported, ok := errors.AsType[*Error](err); ok && reported.Routine == "RevalidateCachedQuery" {
			c.state = stale
		}
		if err != nil || kind == bindComplete {
			return err
		}
	}
}
