package semantic

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp_endpoint/gosrc/sqltext"
)

// RequiredParams lists the params that the model's predicates take.
func (m *Model) RequiredParams() []string {
	names := []string{}
	for _, predicate := range m.Predicates {
		// A malformed placeholder is reported when the predicate is bound.
		_, _ = sqltext.ReplaceParams(predicate, func(name string) (string, error) {
			names = append(names, name)
			return "", nil
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkRequirements names all that is missing at once, so that one more call is enough.
func (c *compiler) checkRequirements() error {
	var faults []string
	for _, source := range c.sources {
		if missing := c.missingFor(source.model); missing != nil {
			faults = append(faults, fmt.Sprintf("semantic model '%s' requires %s", source.model.Name, strings.Join(missing, " and ")))
		}
	}
	if faults == nil {
		return nil
	}
	return fmt.Errorf("%s\nHINT: Add what is missing to params or filters. A model's requirements hold also when it is only joined through.",
		strings.Join(faults, "; "))
}

func (c *compiler) missingFor(model *Model) (missing []string) {
	for _, name := range model.RequiredParams() {
		if _, given := c.request.Params[name]; !given {
			missing = append(missing, fmt.Sprintf("param '%s'", name))
		}
	}
	var filtered []string
	for _, filter := range c.rowFilters {
		if filter.model == model {
			filtered = append(filtered, filter.dimension.Name)
		}
	}
	for _, name := range model.RequiredFilters {
		if !slices.Contains(filtered, name) {
			missing = append(missing, fmt.Sprintf("a filter on '%s.%s'", model.Name, name))
		}
	}
	if model.NeedsFilter && filtered == nil {
		missing = append(missing, "at least one filter on its dimensions")
	}
	return missing
}

// obey applies a model's limits to the query, where they are the strictest so far.
func (q *Query) obey(model *Model) {
	if model.MaxRows > 0 && (q.MaxRows == 0 || model.MaxRows < q.MaxRows) {
		q.MaxRows = model.MaxRows
	}
	if timeout := time.Duration(model.TimeoutMS) * time.Millisecond; timeout > 0 && (q.Timeout == 0 || timeout < q.Timeout) {
		q.Timeout, q.TimeoutModel = timeout, model.Name
	}
	used := model.RequiredParams()
	q.UnusedParams = slices.DeleteFunc(q.UnusedParams, func(name string) bool { return slices.Contains(used, name) })
}
