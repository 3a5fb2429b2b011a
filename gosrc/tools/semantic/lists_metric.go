package semantic

import (
	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/tools"
)

// Lists returns the test of whether list_semantic_models has a metric. It changes the transaction's settings.
func Lists(call *tools.Call) func(metric string) bool {
	catalog := openCatalog(call.Conn, "UTC")
	return func(metric string) bool {
		return catalog.Need(semantic.Wanted{Metrics: []string{metric}}) == nil && catalog.Metrics[metric] != nil && catalog.Lists(metric)
	}
}
