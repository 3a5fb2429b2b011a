package engine

import (
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics counts calls for Prometheus.
type metrics struct {
	calls, rowsChanged *prometheus.CounterVec
	// durations has no label for the role, since a histogram makes a dozen series for each set of labels.
	durations *prometheus.HistogramVec
}

// StartMetrics counts calls from zero, and returns the handler that shows the counts.
func (e *Engine) StartMetrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("mcp_endpoint_", registry))
	e.metrics.Store(&metrics{
		calls: add.NewCounterVec(prometheus.CounterOpts{Name: "calls_total", Help: "Tool calls. A role or tool that may be made up is empty."},
			[]string{"role", "database", "tool", "outcome"}),
		rowsChanged: add.NewCounterVec(prometheus.CounterOpts{Name: "rows_changed_total", Help: "Rows that committed calls inserted, updated or deleted."},
			[]string{"role", "database", "tool"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "call_duration_seconds", Help: "Time from the start of a tool call to its result.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 11),
		}, []string{"database", "tool"}),
	})
	gauge := func(name, help string, read func() int) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("connections_in_use", "Postgres connections that calls hold.", func() int { return e.pool.InUse() + e.urgent.InUse() })
	gauge("connections_waiting", "Calls that wait for a connection.", func() int { return e.pool.Waiting() + e.urgent.Waiting() })
	gauge("memory_budget_bytes", "Memory for requests and unsent replies.", func() int { return memoryBudget })
	gauge("memory_used_bytes", "The part of that budget that is taken.", func() int { return memoryBudget - e.Memory.Free() })
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// StopMetrics drops the counts.
func (e *Engine) StopMetrics() { e.metrics.Store(nil) }

// countForMetrics leaves out names that may be made up, so that no caller can add labels at will.
func (e *Engine) countForMetrics(call *record) {
	counts := e.metrics.Load()
	if counts == nil || !call.isCall {
		return
	}
	role, database, tool := label(call.Role, call.realRole), label(call.Database, true), label(call.Tool, call.realTool)
	counts.calls.WithLabelValues(role, database, tool, call.Outcome).Inc()
	counts.durations.WithLabelValues(database, tool).Observe(time.Duration(call.Duration).Seconds())
	if call.Outcome == outcomeOK && call.RowsChanged != nil && *call.RowsChanged > 0 {
		counts.rowsChanged.WithLabelValues(role, database, tool).Add(float64(*call.RowsChanged))
	}
}

// label is valid UTF-8, which a name in Postgres need not be. Without the copy, it would keep the whole request in memory.
func label(name string, real bool) string {
	if !real {
		return ""
	}
	return strings.Clone(strings.ToValidUTF8(name, "?"))
}
