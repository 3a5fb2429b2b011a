package semantic

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxListLength bounds each list in a request, and so the work of planning it.
const maxListLength = 100

// regionName leaves out offsets and abbreviations. Postgres reads "+02" as west of Greenwich, and "CET" without summer time.
var regionName = regexp.MustCompile(`^(?i:UTC|GMT|Etc/GMT[-+]?\d{1,2}|[a-z]{1,20}(/[a-z_-]{1,30}){1,2})$`)

// Request is a question in a catalog's vocabulary.
type Request struct {
	Measures, Dimensions, Segments []string
	Filters                        []Filter
	OrderBy                        []Order
	// Limit is nil for all rows.
	Limit    *int
	TimeZone string
	Params   map[string]string
}

// Filter is a condition on a dimension, a measure or a metric.
type Filter struct {
	Member string   `json:"member"`
	Op     string   `json:"op"`
	Values []string `json:"values,omitempty"`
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
		return errors.New("give at least one measure or dimension\nHINT: describe_semantic_model lists those of a model.")
	case max(len(r.Measures), len(r.Dimensions), len(r.Segments), len(r.Filters), len(r.OrderBy)) > maxListLength:
		return fmt.Errorf("measures, dimensions, segments, filters and order_by take at most %d items each", maxListLength)
	case r.Limit != nil && *r.Limit < 1:
		return errors.New("argument 'limit' must be at least 1")
	case !regionName.MatchString(r.Zone()):
		return fmt.Errorf("time_zone must be UTC or a region such as Europe/Berlin, not '%.60s'", r.TimeZone)
	}
	return nil
}

// Zone is the time zone of the request's days.
func (r Request) Zone() string {
	if r.TimeZone == "" {
		return utc
	}
	return r.TimeZone
}

// NamedModels returns the models whose members the request uses. It is not complete, and any model's
// members may be needed, if the request has a metric or a segment.
func (r Request) NamedModels() (models []string, complete bool) {
	members := slices.Concat(r.Measures, r.Dimensions)
	for _, filter := range r.Filters {
		members = append(members, filter.Member)
	}
	for _, member := range members {
		model, _, qualified := strings.Cut(member, ".")
		if !qualified {
			return nil, false
		}
		models = append(models, model)
	}
	return models, len(r.Segments) == 0
}
