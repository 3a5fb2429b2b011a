package tools

import (
	"fmt"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
)

// minBudget is the least that reply_budget counts as, since every reply needs some room for its keys and its hint.
const minBudget = 1000

// Budget is the most bytes that a reply may have, if its tool can shorten it.
func (c *Call) Budget() int {
	if c.Limits.ReplyBudget == 0 {
		return c.Limits.MaxResultBytes
	}
	return min(max(c.Limits.ReplyBudget, minBudget), c.Limits.MaxResultBytes)
}

// Write adds text to the result.
func (c *Call) Write(text string) error {
	_, err := c.Out.Write([]byte(text))
	return err
}

// WriteJSON makes value, compactly encoded, the result.
func (c *Call) WriteJSON(value any) error {
	text, err := rawjson.Marshal(value)
	if err == nil {
		_, err = c.Out.Write(text)
	}
	return err
}

// Fit is the one way to shorten a reply: it ends the result so that the whole has at most size bytes.
//
// form gives that ending with up to room bytes of content. It need not count its keys, totals and hints, since Fit
// measures what it gives, and asks again with less room until that fits.
func (c *Call) Fit(size int, form func(room int) ([]byte, error)) error {
	size = min(size, c.Limits.MaxResultBytes)
	left := size - c.Out.Len()
	for room, step := max(0, left), 1; ; step *= 2 {
		text, err := form(room)
		switch {
		case err != nil:
			return err
		case len(text) <= left:
			_, err = c.Out.Write(text)
			return err
		case room == 0:
			return c.cannotFit(size)
		}
		room = max(0, room-max(step, len(text)-left))
	}
}

func (c *Call) cannotFit(size int) error {
	refusal := fault.New("the reply cannot be cut to %d bytes, the limit set by %s", size, c.limitOf(size))
	if size < c.Limits.MaxResultBytes && c.Args.Has(MaxBytesParam.Name) {
		return refusal.WithHint("Select fewer columns, or pass a larger max_bytes.")
	}
	return refusal.WithHint("Ask for less, or ask the user to raise that limit.")
}

// limitOf names the setting or argument that holds a reply to this size.
func (c *Call) limitOf(size int) any {
	switch {
	case size >= c.Limits.MaxResultBytes:
		return fault.Setting("max_result_bytes")
	case c.Args.Has(MaxBytesParam.Name):
		return MaxBytesParam.Name
	}
	return fault.Setting("reply_budget")
}

// WriteObjects runs a caller's statement and makes all its rows the result, or the number that it affected.
func (c *Call) WriteObjects(sql string, args ...any) error {
	statement, err := c.Conn.Describe(sql)
	if err != nil {
		return err
	}
	outcome, err := c.WriteAllRows(statement, pg.Bounds{MaxRows: c.Limits.MaxRows, Last: true}, args...)
	if err != nil {
		return err
	}
	c.Rows = int64(outcome.Rows)
	if statement.Columns == nil {
		c.Rows = outcome.Affected
		_, err = fmt.Fprintf(c.Out, `{"rows_affected":%d}`, outcome.Affected)
	}
	return err
}

// WriteAllRows runs the statement and, if it returns rows, adds them to the result as an array of objects.
// A result over a cap is an error.
func (c *Call) WriteAllRows(statement *pg.Statement, bounds pg.Bounds, args ...any) (pg.Outcome, error) {
	if statement.Columns == nil {
		return c.RunAsJSON(statement, JSONRows{Bounds: bounds}, args...)
	}
	if err := c.Write("["); err != nil {
		return pg.Outcome{}, err
	}
	bounds.Whole = true
	outcome, err := c.RunAsJSON(statement, JSONRows{Bounds: bounds, Objects: true, MaxBytes: c.Limits.MaxResultBytes}, args...)
	switch {
	case err != nil:
		return outcome, err
	case outcome.Exceeded == pg.RowCap:
		return outcome, fault.New("the result has more than %d rows, the cap set by %s", c.Limits.MaxRows, fault.Setting("max_rows")).
			WithHint("Add a LIMIT or a filter, or aggregate.")
	case outcome.Exceeded == pg.ByteCap:
		return outcome, c.Out.OverCap()
	}
	return outcome, c.Write("]")
}
