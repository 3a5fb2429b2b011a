package dbt

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/sqltext"
)

const metricTime = "metric_time"

// fact is the model of a measure, and the dimension that metric_time means for it.
type fact struct {
	*model
	time string
}

// mention is a call in one of dbt's templates, such as Dimension('customer__country').
type mention struct {
	isMetric, descending bool
	path                 []string
	name, grain          string
}

var (
	placeholder = regexp.MustCompile(`(?s)\{\{-?(.*?)-?\}\}`)
	call        = regexp.MustCompile(`^(Dimension|TimeDimension|Entity|Metric)\((?:\w+=)?'(\w+)'(.*)$`)
	// option matches what can follow the name: a grain, a path, a direction or a bracket.
	option = regexp.MustCompile(`^(?:(?:,(?:time_granularity_name=)?|\.grain\()'(\w+)'|,(?:entity_path=|group_by=)?\[([\w',]*)\]|(?:,descending=|\.descending\()(True|False)|,?\))`)
	word   = regexp.MustCompile(`\w+`)
)

func parseMention(text string) (m mention, err error) {
	parts := call.FindStringSubmatch(strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'"))
	unsupported := fault.New("%.200q is not supported", strings.TrimSpace(text))
	if parts == nil {
		return m, unsupported
	}
	for rest := parts[3]; rest != ""; {
		found := option.FindStringSubmatch(rest)
		if found == nil {
			return m, unsupported
		}
		m.grain, m.path = cmp.Or(strings.ToLower(found[1]), m.grain), append(m.path, word.FindAllString(found[2], -1)...)
		m.descending, rest = m.descending || found[3] == "True", rest[len(found[0]):]
	}
	names := strings.Split(strings.ToLower(parts[2]), "__")
	if last := len(names) - 1; (last > 1 || names[0] == metricTime || last == 1 && m.path != nil) && slices.Contains(dbtGrains, names[last]) {
		m.grain, names = names[last], names[:last]
	}
	m.isMetric, m.path, m.name = parts[1] == "Metric", append(m.path, names[:len(names)-1]...), names[len(names)-1]
	if m.grain != "" {
		err = checkGrain(m.grain, dbtGrains)
	}
	return m, err
}

// dimension finds what a mention means for a fact, and names it as model.dimension.
func (f fact) dimension(m mention) (member string, e element, err error) {
	if m.isMetric {
		return "", e, fault.New("Metric() in a filter is not supported")
	} else if m.name == metricTime {
		m.name = f.time
	}
	home, err := f.follow(m.path, m.name)
	if err != nil {
		return "", e, err
	}
	return home.Name + "." + m.name, home.elements[m.name], nil
}

// forEveryFact returns the text that all the facts agree on, since one filter or column must serve them all.
func forEveryFact(facts []fact, translate func(fact) (string, error)) (agreed string, err error) {
	for i, f := range facts {
		text, err := translate(f)
		if err != nil {
			return "", err
		} else if i > 0 && text != agreed {
			return "", fault.New("one name means both %s and %s, for different measures", agreed, text)
		}
		agreed = text
	}
	return agreed, nil
}

// filterSQL is the condition on an operand's rows. In it, metric_time has the given grain unless it names its own.
func filterSQL(conditions []condition, on *operand, grain string) (string, error) {
	var all []string
	for _, c := range conditions {
		sql, err := conditionSQL(c.Template, on, grain)
		if err != nil {
			return "", err
		} else if len(conditions) > 1 {
			sql = "(" + sql + ")"
		}
		all = append(all, sql)
	}
	return strings.Join(all, " AND "), nil
}

func conditionSQL(template string, on *operand, grain string) (string, error) {
	template = withoutComments(template)
	plain := placeholder.ReplaceAllString(template, "NULL")
	err := checkSQL(plain)
	replaceColumns(plain, func(name string) string {
		folded := sqltext.FoldName(name)
		if strings.Contains(name, "__") || folded == metricTime || slices.ContainsFunc(on.facts, func(f fact) bool { return f.redefines(folded) }) {
			err = fault.New("its filter names %q without Dimension() or Entity()", name)
		}
		return name
	})
	sql := placeholder.ReplaceAllStringFunc(template, func(text string) string {
		m, unread := parseMention(placeholder.FindStringSubmatch(text)[1])
		if m.name == metricTime {
			m.grain = cmp.Or(m.grain, grain, "day")
		}
		sql, unfit := forEveryFact(on.facts, func(f fact) (string, error) { return f.mentionSQL(m, on.overTime) })
		err = cmp.Or(err, unread, unfit)
		return sql
	})
	return sql, err
}

// redefines reports whether a name that we would read as a column means something else in dbt's filters.
func (m *model) redefines(name string) bool {
	differs := func(member, expr string) bool { return member == name && columnOf(memberSQL(member, expr)) != name }
	return slices.ContainsFunc(m.Entities, func(e element) bool { return differs(e.Name, e.Expr) }) ||
		slices.ContainsFunc(m.Measures, func(e measure) bool { return differs(e.Name, e.Expr) })
}

func (f fact) mentionSQL(m mention, overTime bool) (string, error) {
	member, e, err := f.dimension(m)
	switch {
	case err != nil || e.Type != "time":
		return "{" + member + "}", err
	case overTime && member == f.Name+"."+f.time:
		return "", fault.New("dbt filters its time after the window or offset, and we would do so before")
	case m.grain == "" || m.grain == e.Params.Grain:
		// dbt's times are timestamps. A date would cut the time of day from what it is compared with.
		return "{" + member + "}::timestamp", nil
	}
	return "date_trunc('" + m.grain + "', {" + member + "}::timestamp)", nil
}
