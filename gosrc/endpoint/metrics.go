package endpoint

import (
	"net/http"

	"mcp_endpoint/gosrc/settings"
)

// serveMetrics opens, moves or closes the port for monitoring. It has the probes too, for a prober that the main port turns away.
func (e *endpoint) serveMetrics(address string) error {
	if e.monitor != nil && e.monitor.address == address {
		return nil
	}
	if e.monitor != nil {
		_ = e.monitor.Close()        // The server may not know its listener yet.
		_ = e.monitor.server.Close() // A scrape that is cut off is repeated.
		e.monitor = nil
		e.engine.StopMetrics()
	}
	if address == "" {
		return nil
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", e.engine.StartMetrics())
	routes.HandleFunc("GET /health", e.handler.Health)
	routes.HandleFunc("GET /ready", e.handler.Ready)
	monitor, err := listen(e.calls, address, nil, nil, routes, e.log)
	if err != nil {
		e.engine.StopMetrics()
		return settings.Invalid("metrics_addr", err)
	}
	e.monitor = monitor
	return nil
}
