package pg

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// A reused connection remembers statements in two ways. Postgres checks both at the next Bind, and fails there,
// before anything runs, if the result would have another shape.
//
// The unnamed statement is kept only as a parse tree, which saves a round trip. No SQL can reach it.
// Named statements also keep their plans. They last until a call writes or fails.

const (
	maxRememberedSize = 8 << 10
	maxKeptPlans      = 32
	undefinedPrepared = "26000"
	// extension/reuse.c is the other end of these.
	reuseSetting = "mcp_endpoint.reuse"
	nextCall     = "BEGIN /* mcp_endpoint: next call */"
)

// parsedQuery is a statement that Postgres holds under a name, which may be empty.
type parsedQuery struct {
	name, sql string
	// shape is nil if it returns no rows, or was never described.
	shape *shape
	// planned is set from an unnamed statement's run until the next DISCARD ALL.
	planned bool
}

// parsedTime finds the words that Postgres turns into a constant when it parses a literal, such as '[now,)'. It passes over now().
var parsedTime = regexp.MustCompile(`(?i)\b(now|today|tomorrow|yesterday)\b\s*[^(\s]`)

// KeepPlans asks that the plans of this call's queries serve later calls. Their parameters must have built-in types,
// since Postgres never resolves those again.
//
// It takes effect only in a read-only transaction, and only with the library. That drops the plans after any change
// to the catalogs, and at the rollback it clears all else that a call can leave behind.
func (c *Conn) KeepPlans() { c.keepingPlans = c.mode == ReadOnly && c.watched }

// recall returns the statement if Postgres still has it, and otherwise the name under which to parse it.
func (c *Conn) recall(sql string) (parsed parsedQuery, found bool) {
	parsed, found = c.kept[sql]
	if found && c.keepingPlans {
		return parsed, true
	}
	if c.last.sql == sql && c.last.shape != nil && !c.ran {
		if c.last.planned {
			c.control("DISCARD PLANS") // So that Postgres reads its literals anew.
		}
		return c.last, true
	}
	parsed = parsedQuery{sql: sql}
	if c.keepingPlans && c.named < maxKeptPlans && isQuery(sql) && !parsedTime.MatchString(sql) {
		c.named++
		parsed.name = internalStatement + " " + strconv.Itoa(c.named)
	}
	return parsed, false
}

// remember takes a query that is about to run. An unnamed one must have no parameters, whose types would stay fixed.
// It must also be its call's first, since an earlier statement may have changed how literals are read.
func (c *Conn) remember(ran parsedQuery) {
	if ran.name != "" {
		c.kept[ran.sql] = ran
	} else if c.options.Reuse && !c.ran && len(ran.sql) <= maxRememberedSize && !strings.Contains(ran.sql, "$") && isQuery(ran.sql) {
		ran.planned = true
		c.last = ran
	}
}

func isQuery(sql string) bool {
	word, _ := sqltext.Keyword(sql)
	return word == "SELECT" || word == "WITH"
}

// staleIfForgotten lets the call start over if a remembered statement, which has not started, has changed or gone.
func (c *Conn) staleIfForgotten(err error) error {
	if reported, ok := errors.AsType[*Error](err); ok && (reported.Routine == "RevalidateCachedQuery" || reported.Code == undefinedPrepared) {
		c.state = stale
	}
	return err
}

// announceCall has the library check the login and the plans, ahead of all that the call sends.
func (c *Conn) announceCall() {
	if c.watched {
		c.queueParse(internalStatement, nextCall)
		c.expected = append(c.expected, admission)
	}
}

// Remember keeps a tool's definition for later calls, if the library would tell of a change to it.
func (c *Conn) Remember(name string, definition any) {
	if c.watched && len(c.remembered) < maxKeptPlans {
		c.remembered[name] = definition
	}
}

// Recall returns what Remember has kept, or nil.
func (c *Conn) Recall(name string) any { return c.remembered[name] }
