package semantic

import (
	"encoding/json"
	"maps"
	"slices"

	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

// listBudget bounds the models in a listing, and again its metrics, in bytes.
const listBudget = 28_000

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
		return call.WriteJSON(newListing(catalog, report.Room(call)))
	},
}

type listing struct {
	Models      []listedModel  `json:"models"`
	Metrics     []listedMetric `json:"metrics"`
	Truncated   bool           `json:"truncated,omitempty"`
	ModelCount  int            `json:"model_count,omitempty"`
	MetricCount int            `json:"metric_count,omitempty"`
	Hint        string         `json:"hint,omitempty"`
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

func newListing(catalog *semantic.Catalog, room int) listing {
	models, metrics := []listedModel{}, []listedMetric{}
	for _, name := range slices.Sorted(maps.Keys(catalog.Models)) {
		if m := catalog.Shown(catalog.Models[name]); m.State == semantic.Readable {
			models = append(models, listedModel{name, m.Description, m.Source, len(m.Dimensions), len(m.Measures)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(catalog.Metrics)) {
		if m := catalog.Metrics[name]; catalog.Shows(name) {
			metrics = append(metrics, listedMetric{name, m.Description, m.Formula(), m.Format})
		}
	}

	budget := min(listBudget, room/2)
	listed := listing{Models: withinBudget(models, budget), Metrics: withinBudget(metrics, budget)}
	if listed.Truncated = len(listed.Models) < len(models) || len(listed.Metrics) < len(metrics); listed.Truncated {
		listed.ModelCount, listed.MetricCount = len(models), len(metrics)
		listed.Hint = "Search the rest with SQL, by name and description, in the views aidb.semantic_models and aidb.metrics."
	}
	return listed
}

func withinBudget[T any](entries []T, budget int) []T {
	for i, entry := range entries {
		text, _ := json.Marshal(entry) // Strings and numbers always encode.
		if budget -= len(text) + len(","); budget < 0 {
			return entries[:i]
		}
	}
	return entries
}
