package engine

import (
	"errors"
	"fmt"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools/execute"
)

// adviseOnSeveral tells an agent that has sent BEGIN, or several statements in one text, what to do in its place.
func (j *job) adviseOnSeveral(err error) error {
	reported, _ := errors.AsType[*pg.Error](err)
	several := reported != nil && reported.Code == "42601" && reported.Routine == "exec_parse_message"
	if !several && !errors.Is(err, pg.ErrTransactionControl) {
		return err
	}
	hint := "Send one statement. To change several things at once, use CTEs."
	if j.offers(execute.TransactionTool) {
		hint = "To run several statements as one transaction, give each its own entry in execute_transaction."
	}
	if several {
		reported.Hint = hint
		return err
	}
	return fmt.Errorf("%w\nHINT: %s", err, hint)
}
