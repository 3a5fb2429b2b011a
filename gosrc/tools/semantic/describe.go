package semantic

import (
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

var describeModel = tools.Tool{
	Name: "describe_semantic_model",
	Description: "Show one model's dimensions, measures, segments and related models, " +
		"and the filters and params that semantic_query requires for it.",
	Params:         []tools.Param{{Name: "name", Kind: tools.String, Required: true}},
	Effect:         tools.Reads,
	NeedsExtension: true,
	Run: func(call *tools.Call) error {
		catalog := openCatalog(call.Conn, "UTC")
		model, err := catalog.Model(call.Args.String("name"))
		if err != nil {
			return err
		}
		neighbours, err := catalog.Neighbours(model)
		if err != nil {
			return err
		}
		return report.WriteObject(call, describe(catalog.Shown(model), neighbours),
			"Search the rest with SQL, in the column spec of the view aidb.semantic_models.")
	},
}

// description gives every member its full name, ready to be copied into a request.
type description struct {
	Name            string               `json:"name"`
	Description     string               `json:"description,omitempty"`
	Source          string               `json:"source"`
	Dimensions      []describedMember    `json:"dimensions"`
	DefaultTime     string               `json:"default_time,omitempty"`
	Measures        []describedMember    `json:"measures"`
	Relationships   []semantic.Neighbour `json:"relationships"`
	Segments        []describedMember    `json:"segments"`
	RequiredFilters []string             `json:"required_filters"`
	RequiredParams  []string             `json:"required_params"`
	NeedsFilter     bool                 `json:"require_at_least_one_filter,omitempty"`
	MaxRows         int                  `json:"max_rows,omitempty"`
}

type describedMember struct {
	Name        string             `json:"name"`
	Type        string             `json:"type,omitempty"`
	Grains      []string           `json:"grains,omitempty"`
	Agg         string             `json:"agg,omitempty"`
	Only        []string           `json:"only,omitempty"`
	Time        string             `json:"time,omitempty"`
	Snapshot    *semantic.Snapshot `json:"snapshot,omitempty"`
	Format      string             `json:"format,omitempty"`
	Filters     []semantic.Filter  `json:"filters,omitempty"`
	Description string             `json:"description,omitempty"`
}

func describe(model *semantic.Model, neighbours []semantic.Neighbour) description {
	prefix := model.Name + "."
	return description{
		Name: model.Name, Description: model.Description, Source: model.Source, Relationships: neighbours, DefaultTime: model.DefaultTime,
		Dimensions: lists.Map(model.Dimensions, func(d semantic.Dimension) describedMember {
			return describedMember{Name: prefix + d.Name, Type: d.Type, Grains: d.Grains, Description: d.Description}
		}),
		Measures: lists.Map(model.Measures, func(m semantic.Measure) describedMember {
			return describedMember{Name: prefix + m.Name, Agg: m.Agg, Only: m.Filters, Time: m.Time, Snapshot: m.Snapshot, Format: m.Format, Description: m.Description}
		}),
		Segments: lists.Map(model.Segments, func(s semantic.Segment) describedMember {
			return describedMember{Name: prefix + s.Name, Filters: s.Filters, Description: s.Description}
		}),
		RequiredFilters: lists.Map(model.RequiredFilters, func(name string) string { return prefix + name }),
		RequiredParams:  model.RequiredParams(), NeedsFilter: model.NeedsFilter, MaxRows: model.MaxRows,
	}
}
