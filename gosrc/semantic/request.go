package semantic

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"mcp_endpoint/gosrc/fault"
)

// maxListLength bounds each list in a request, and so the work of planning it.
const maxListLength = 100

// regionName leaves out offsets and abbreviations. Postgres reads "+02" as west of Greenwich, and "CET" without summer time.
var regionName = regexp.MustCompile(`^(?i:UTC|GMT|Etc/GMT[-+]?\d{1,2}|[a-z]{1,20}(/[a-z_-]{1,30}){1,2})$`)

// Request is a question in a catalog's vocabulary.
type Request struct {
	Measures, Dimensions, Segments, Via []string
	Filters                             []Filter
	OrderBy                             []Order
	// Limit is nil for all rows.
	Limit    *int
	TimeZone string
	Params   map[string]string
	// Fresh rules out rollups.
	Fresh bool
}

// Filter is a condition on a dimension, a measure or a metric.
type Filter struct {
	Member string   `json:"member"`
	Op     string   `json:"op"`
	Values []string `json:"values,omitempty"`
	// OrGroup is nil for a filter that must hold in any case.
	OrGroup *int `json:"or_group,omitempty"`
	// Related is "some", "none" or empty.
	Related string `json:"related,omitempty"`
}

// Order sorts by one of the request's dimensions or measures.
type Order struct {
	Member     string
	Descending bool
}

// Check refuses what is wrong with a request whatever the catalog holds.
func (r Request) Check() error {
	switch {
	case len(r.Measures)+len(r.Dimensions) == 0:
		return fault.New("give at least one measure or dimension").WithHint("describe_semantic_model lists those of a model.")
	case max(len(r.Measures), len(r.Dimensions), len(r.Segments), len(r.Filters), len(r.OrderBy), len(r.Via)) > maxListLength:
		return fmt.Errorf("measures, dimensions, segments, filters, order_by and via take at most %d items each", maxListLength)
	case r.Limit != nil && *r.Limit < 1:
		return errors.New("argument 'limit' must be at least 1")
	case !regionName.MatchString(r.Zone()):
		return fmt.Errorf("time_zone must be UTC or a region such as Europe/Berlin, not '%.60s'", r.TimeZone)
	}
	return nil
}

// Zone is the time zone of the request's days.
func (r Request) Zone() string { return cmp.Or(r.TimeZone, utc) }
