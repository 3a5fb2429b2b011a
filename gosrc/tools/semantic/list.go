package semantic

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

var listModels = tools.Tool{
	Name:           "list_semantic_models",
	Description:    "List the semantic models and metrics: agreed definitions of business figures. Start here for totals, counts and ratios.",
	Effect:         tools.Reads,
	NeedsExtension: true,
	Run: func(call *tools.Call) error {
		catalog := openCatalog(call.Conn, "UTC")
		if err := catalog.Need(semantic.Wanted{Everything: true}); err != nil {
			return err
		}
		models, metrics := readable(call, catalog)
		return report.Write(call, func(room int) any { return newListing(models, metrics, room) })
	},
}

type listing struct {
	Models      []json.RawMessage `json:"models"`
	Metrics     []json.RawMessage `json:"metrics"`
	Truncated   bool              `json:"truncated,omitempty"`
	ModelCount  int               `json:"model_count,omitempty"`
	MetricCount int               `json:"metric_count,omitempty"`
	Hint        string            `json:"hint,omitempty"`
}

type listedModel struct {
	Name           string `json:"name"`
	Description    string `json:"description"`
	Source         string `json:"source"`
	DimensionCount int    `json:"dimension_count"`
	MeasureCount   int    `json:"measure_count"`
}

type listedMetric struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Formula     string `json:"formula"`
	Format      string `json:"format,omitempty"`
}

func readable(call *tools.Call, catalog *semantic.Catalog) (models, metrics *report.List) {
	models, metrics = report.NewList(call), report.NewList(call)
	models.MaxText, metrics.MaxText = math.MaxInt, math.MaxInt
	for _, name := range slices.Sorted(maps.Keys(catalog.Models)) {
		if m := catalog.Shown(catalog.Models[name]); m.State == semantic.Readable {
			models.AddValue(listedModel{name, m.Description, m.Source, len(m.Dimensions), len(m.Measures)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(catalog.Metrics)) {
		if m := catalog.Metrics[name]; catalog.Lists(name) {
			metrics.AddValue(listedMetric{name, m.Description, m.Formula(), m.Format})
		}
	}
	return models, metrics
}

// newListing lets the metrics take up to half of the room from the models.
func newListing(models, metrics *report.List, room int) listing {
	models = models.Within(room - metrics.Within(room/2).Size())
	metrics = metrics.Within(room - models.Size())
	listed := listing{Models: models.Items, Metrics: metrics.Items}
	if len(models.Items) < models.Total || len(metrics.Items) < metrics.Total {
		listed.Truncated, listed.ModelCount, listed.MetricCount = true, models.Total, metrics.Total
		listed.Hint = "Search the rest with SQL, by name and description, in the views aidb.semantic_models and aidb.metrics."
	}
	return listed
}

// Lists returns the test of whether list_semantic_models has a metric. It changes the transaction's settings.
func Lists(call *tools.Call) func(metric string) bool {
	catalog := openCatalog(call.Conn, "UTC")
	return func(metric string) bool {
		return catalog.Need(semantic.Wanted{Metrics: []string{metric}}) == nil && catalog.Metrics[metric] != nil && catalog.Lists(metric)
	}
}
