package semantic

import "mcp_endpoint/gosrc/tools"

// Shows returns the test of whether a metric is described to the caller. It changes the transaction's settings.
func Shows(call *tools.Call) func(metric string) bool { return openCatalog(call.Conn, "UTC").Shows }
