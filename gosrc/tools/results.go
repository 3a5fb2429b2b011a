package tools

import (
	"encoding/json"
	"fmt"

	"mcp_endpoint/gosrc/pg"
)

// WriteJSON makes value, compactly encoded, the result.
func (c *Call) WriteJSON(value any) error {
	encoder := json.NewEncoder(withoutNewline{c})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// withoutNewline drops the newline that ends an Encoder's one write.
type withoutNewline struct{ call *Call }

func (w withoutNewline) Write(p []byte) (int, error) {
	_, err := w.call.Out.Write(p[:len(p)-1])
	return len(p), err
}

// WriteObjects runs a caller's statement and makes all its rows the result, or the number that it affected.
// A result over a cap is an error, so the statement is not committed.
func (c *Call) WriteObjects(sql string, args ...any) error {
	statement, err := c.Conn.Describe(sql)
	if err != nil {
		return err
	}
	layout := pg.Layout{Objects: true, MaxRows: c.Limits.MaxRows, MaxBytes: c.Limits.MaxResultBytes, Last: true}
	outcome, err := statement.Run(c.Out, layout, args...)
	if err != nil {
		return err
	} else if outcome.Exceeded != pg.NoCap {
		return c.OverCap(outcome.Exceeded)
	}
	c.Rows = outcome.Affected
	if statement.Columns == nil {
		_, err = fmt.Fprintf(c.Out, `{"rows_affected":%d}`, outcome.Affected)
	} else {
		c.Rows = int64(outcome.Rows)
	}
	return err
}

// OverCap is the error for a result that must be whole, and is over a cap.
func (c *Call) OverCap(exceeded pg.Cap) error {
	if exceeded == pg.RowCap {
		return fmt.Errorf("the result has more than %d rows, the cap set by edb.endpoints_mcp_max_rows; nothing was committed\n"+
			"HINT: Add a LIMIT or a filter, or aggregate.", c.Limits.MaxRows)
	}
	counted := ""
	if c.Out.CountsEscapes() {
		counted = " (on stdio, the escaped line counts too)"
	}
	return fmt.Errorf("the result has more than %s of JSON, the cap set by edb.endpoints_mcp_max_result_bytes%s; nothing was committed\n"+
		"HINT: Select fewer rows, or fewer or shorter columns.", byteSize(c.Limits.MaxResultBytes), counted)
}

func byteSize(bytes int) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB (%d bytes)", bytes>>20, bytes)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
