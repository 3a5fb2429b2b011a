package execute

import (
	"errors"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

// AdviseOnSeveral tells an agent that has sent BEGIN, or several statements in one text, what to do in its place.
func AdviseOnSeveral(call *tools.Call, err error) error {
	reported, _ := errors.AsType[*pg.Error](err)
	several := reported != nil && reported.Code == "42601" && reported.Routine == "exec_parse_message"
	switch {
	case !several && !errors.Is(err, pg.ErrTransactionControl):
		return err
	case several && call.Args.Has("statements"):
		return fault.New("%w", err).WithHint(`Split that entry at each semicolon, into entries of one statement: [{"sql": ...}, {"sql": ...}].`)
	case call.Offers(transaction.Name):
		return fault.New("%w", err).WithHint("To run several statements as one transaction, give each its own entry in execute_transaction.")
	}
	return fault.New("%w", err).WithHint("Send one statement. To change several things at once, use CTEs.")
}
