package dbt

import (
	"encoding/json"

	"mcp_endpoint/gosrc/fault"
)

type semanticManifest struct {
	Models        []semanticModel `json:"semantic_models"`
	Metrics       []metric
	SavedQueries  []savedQuery `json:"saved_queries"`
	Configuration struct {
		Version struct {
			Major string `json:"major_version"`
		} `json:"dsi_package_version"`
	} `json:"project_configuration"`
}

func (m *semanticManifest) decode(decoder *json.Decoder) error {
	err := decoder.Decode(m)
	if major := m.Configuration.Version.Major; major != "" && major != "0" {
		return fault.New("unknown version %.20q: only 0.x can be read", major)
	} else if err == nil && m.Models == nil {
		return fault.New("it has no semantic_models, so it is not dbt's")
	}
	return err
}

type semanticModel struct {
	Name, Description string
	Relation          relation `json:"node_relation"`
	PrimaryEntity     string   `json:"primary_entity"`
	Defaults          struct {
		Time string `json:"agg_time_dimension"`
	}
	Entities, Dimensions []element
	Measures             []measure
}

// element is an entity or a dimension.
type element struct {
	Name, Description, Type, Expr string
	IsPartition                   bool `json:"is_partition"`
	Params                        struct {
		Grain    string `json:"time_granularity"`
		Validity struct {
			IsStart bool `json:"is_start"`
			IsEnd   bool `json:"is_end"`
		} `json:"validity_params"`
	} `json:"type_params"`
}

func (e element) isUnique() bool { return e.Type == "primary" || e.Type == "unique" }

// identifies also holds for a natural entity, which is unique at each time.
func (e element) identifies() bool { return e.isUnique() || e.Type == "natural" }

type measure struct {
	Name, Description, Agg, Expr string
	// Model is set where a metric has its own aggregate.
	Model  string `json:"semantic_model"`
	Time   string `json:"agg_time_dimension"`
	Params struct {
		Percentile  float64
		Discrete    bool `json:"use_discrete_percentile"`
		Approximate bool `json:"use_approximate_percentile"`
	} `json:"agg_params"`
	NonAdditive *struct {
		Name   string
		Choice string   `json:"window_choice"`
		Per    []string `json:"window_groupings"`
	} `json:"non_additive_dimension"`
}

type metric struct {
	Name, Description, Label, Type string
	Filter                         filter
	Grain                          string `json:"time_granularity"`
	Params                         struct {
		filling
		window
		Measure                *input
		Aggregate              *measure `json:"metric_aggregation_params"`
		Numerator, Denominator input
		Metrics                []input
		Expr                   string
		IsPrivate              bool `json:"is_private"`
		Cumulative             struct {
			window
			PeriodAgg string `json:"period_agg"`
			Metric    input
		} `json:"cumulative_type_params"`
	} `json:"type_params"`
}

// input is a measure or a metric, as a metric uses it.
type input struct {
	filling
	Name, Alias   string
	Filter        filter
	Offset        *length `json:"offset_window"`
	OffsetToGrain string  `json:"offset_to_grain"`
}

type filling struct {
	FillsGaps bool        `json:"join_to_timespine"`
	NullsAs   json.Number `json:"fill_nulls_with"`
}

type window struct {
	Trailing *length `json:"window"`
	ToDate   string  `json:"grain_to_date"`
}

type length struct {
	Count int
	Grain string `json:"granularity"`
}

type filter struct {
	Conditions []condition `json:"where_filters"`
}

type condition struct {
	Template string `json:"where_sql_template"`
}

type savedQuery struct {
	Name, Description string
	Params            struct {
		Metrics []string
		GroupBy []string `json:"group_by"`
		OrderBy []string `json:"order_by"`
		Where   filter
		Limit   int
	} `json:"query_params"`
}
