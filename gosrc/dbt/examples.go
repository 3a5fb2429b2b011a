package dbt

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// addExample writes a saved query as a call of semantic_query, in the note of its first metric's table.
func (t *translator) addExample(query savedQuery) error {
	params, request := query.Params, object{}
	var facts []fact
	var timeGrain string // What metric_time has if it names none.
	for _, name := range params.Metrics {
		found := t.metricNamed(name)
		if found == nil {
			return fault.New("it rests on %q, which is left out or missing", name)
		}
		facts, timeGrain = append(facts, found.facts...), coarser(timeGrain, cmp.Or(t.metrics[name].Grain, "day"))
		request.add("measures", name)
	}
	if facts == nil {
		return fault.New("it has no metric")
	}
	for _, text := range params.GroupBy {
		member, _, err := requestMember(text, facts, timeGrain)
		if err != nil {
			return err
		}
		request.add("dimensions", member)
	}
	for _, text := range params.OrderBy {
		member, m, err := requestMember(text, facts, timeGrain)
		if m.isMetric {
			member = m.name
		} else if err != nil {
			return err
		}
		request.add("order_by", object{"member": member, "direction": map[bool]string{false: "asc", true: "desc"}[m.descending]})
	}
	for _, c := range params.Where.Conditions {
		spec, err := requestFilter(c.Template, facts, timeGrain)
		if err != nil {
			return err
		}
		request.add("filters", spec)
	}
	arguments, err := json.Marshal(request.with("limit", params.Limit))
	home := facts[0].table
	home.examples = append(home.examples, strings.TrimSpace(query.Name+": "+query.Description)+"\nsemantic_query "+string(arguments))
	return err
}

// requestMember names a dimension as a request does. The mention gets the grain that a time then has.
func requestMember(text string, facts []fact, timeGrain string) (string, mention, error) {
	m, err := parseMention(text)
	if err != nil {
		return "", m, err
	}
	var grain string
	member, err := forEveryFact(facts, func(f fact) (string, error) {
		member, e, err := f.dimension(m)
		if err != nil || e.Type != "time" {
			return member, err
		}
		grain = cmp.Or(m.grain, e.Params.Grain)
		if m.name == metricTime {
			member, grain = metricTime, cmp.Or(m.grain, coarser(grain, timeGrain))
		}
		return member + "." + grain, checkGrain(grain, grains)
	})
	m.grain = grain
	return member, m, err
}

const constant = `'(?:[^']|'')*'|-?\d+(?:\.\d+)?|true|false`

var (
	constants  = regexp.MustCompile(`(?i)` + constant)
	comparison = regexp.MustCompile(`(?is)^\{\{([^{}]*)\}\}\s*(?:(=|[<>]=?)\s*(` + constant + `)|(in)\s*\(((?:\s*(?:` + constant + `)\s*,?)+)\))?$`)
	operators  = map[string]string{"": "equals", "=": "equals", "in": "in", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
)

// requestFilter translates a comparison of a dimension with constants, or a boolean dimension alone. A request takes no SQL.
func requestFilter(template string, facts []fact, timeGrain string) (object, error) {
	parts := comparison.FindStringSubmatch(withoutComments(template))
	if parts == nil {
		return nil, fault.New("a request cannot have the filter %.200q", template)
	}
	values := lists.Map(constants.FindAllString(cmp.Or(parts[3], parts[5], "true"), -1), func(value string) string {
		if value[0] == '\'' {
			return strings.ReplaceAll(value[1:len(value)-1], "''", "'")
		}
		return value
	})
	member, m, err := requestMember(parts[1], facts, timeGrain)
	if m.grain != "" && !lists.All(values, func(value string) bool { return beginsPeriod(value, m.grain) }) {
		return nil, fault.New("in %.200q a request would compare with a whole %s, and dbt with one moment", template, m.grain)
	}
	return object{"member": member, "op": operators[strings.ToLower(parts[2]+parts[4])], "values": values}, err
}

// beginsPeriod reports whether a text is the date on which a period of a day or more begins.
func beginsPeriod(text, grain string) bool {
	day, err := time.Parse(time.DateOnly, text)
	begins := map[string]bool{
		"day": true, "week": day.Weekday() == time.Monday, "month": day.Day() == 1, "quarter": day.Day() == 1 && day.Month()%3 == 1, "year": day.YearDay() == 1,
	}
	return err == nil && begins[grain]
}
