package semantic

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
)

// This file is the naive evaluator's measures and metrics. A window collects its rows and aggregates them anew.

// naiveMetric is a metric or, with the kind "measure", a measure.
type naiveMetric struct {
	name, kind string
	operands   []*naiveMetric
	// filter is the metric's, and filters has one for each operand. Each is a key of naiveFilters, or empty.
	filter  string
	filters []string
	// grain and periods are those of the window or offset. choice is its agg or its output.
	grain, choice string
	periods       int
	over          []string
}

var naiveFilters = map[string]func(e *evaluator, row *worldRow) bool{
	"":                     func(*evaluator, *worldRow) bool { return true },
	"n > 0":                func(_ *evaluator, r *worldRow) bool { return r.n != nil && *r.n > 0 },
	"label || '}' <> 'b}'": func(_ *evaluator, r *worldRow) bool { return r.label != nil && *r.label != "b" },
	"{t0.above} <> 'a'":    func(e *evaluator, r *worldRow) bool { return e.dimension(r, "t0.above") != "a" },
}

func (w world) metric(name string) *naiveMetric {
	return cmp.Or(w.metrics[name], &naiveMetric{name: name, kind: "measure"})
}

func (m *naiveMetric) isOverTime() bool { return m.kind == "cumulative" || m.kind == "offset" }

func (m *naiveMetric) walk(allTime bool, visit func(m *naiveMetric, allTime bool)) {
	visit(m, allTime)
	for _, operand := range m.operands {
		operand.walk(allTime || m.isOverTime(), visit)
	}
}

// naiveScope is the rows that a value is computed over.
type naiveScope struct {
	// key has the value of each dimension, or anyValue.
	key []cell
	// since, if set, widens the key's period back to this one.
	since   string
	allTime bool
	filters []string
}

const anyValue = "*"

func (e *evaluator) at(in naiveScope, period string) naiveScope {
	in.key, in.since, in.allTime = slices.Clone(in.key), "", true
	in.key[e.axis] = period
	return in
}

func (e *evaluator) grain() string {
	return e.Dimensions[e.axis][strings.LastIndex(e.Dimensions[e.axis], ".")+1:]
}

func dayOf(period cell) time.Time {
	day, _ := time.Parse(time.DateOnly, period.(string))
	return day
}

func (e *evaluator) daysOf(period cell) []cell {
	days := []cell{period}
	for period != nil {
		next := dayOf(days[len(days)-1]).AddDate(0, 0, 1)
		if startsGrain(next, e.grain()) {
			break
		}
		days = append(days, next.Format(time.DateOnly))
	}
	return days
}

func (e *evaluator) fillGaps(groups map[string][]cell) {
	timed := slices.DeleteFunc(slices.Collect(maps.Values(groups)), func(key []cell) bool { return key[e.axis] == nil })
	if len(timed) == 0 {
		return
	}
	slices.SortFunc(timed, func(a, b []cell) int { return compareCells(a[e.axis], b[e.axis]) })
	for day := dayOf(timed[0][e.axis]); !day.After(dayOf(timed[len(timed)-1][e.axis])); day = day.AddDate(0, 0, 1) {
		if startsGrain(day, e.grain()) {
			e.periods = append(e.periods, day.Format(time.DateOnly))
		}
	}
	for _, key := range timed {
		for _, period := range e.periods {
			filled := e.at(naiveScope{key: key}, period).key
			groups[fmt.Sprint(filled)] = filled
		}
	}
}

func (e *evaluator) value(m *naiveMetric, in naiveScope) cell {
	id := fmt.Sprint(m.name, in)
	if _, found := e.known[id]; !found {
		e.known[id] = e.compute(m, in)
	}
	return e.known[id]
}

func (e *evaluator) compute(m *naiveMetric, in naiveScope) cell {
	operand := func(i int, in naiveScope) cell {
		in.filters = append(slices.Clip(in.filters), m.filter, m.filters[i])
		return e.value(m.operands[i], in)
	}
	switch {
	case m.kind == "measure":
		return e.measure(m.name, in)
	case m.kind == "ratio":
		return divide(operand(0, in), operand(1, in))
	case m.kind == "derived":
		return subtract(operand(0, in), operand(1, in))
	case in.since != "":
		return e.byPeriod("sum", in, func(in naiveScope) cell { return e.value(m, in) })
	case m.kind == "share":
		total := in
		total.key = slices.Clone(in.key)
		for i, dimension := range e.Dimensions {
			if !slices.Contains(m.over, dimension) {
				total.key[i] = anyValue
			}
		}
		return divide(operand(0, in), operand(0, total))
	case in.key[e.axis] == nil || in.key[e.axis] == anyValue:
		return nil
	case m.kind == "offset":
		return e.offset(m, in, func(in naiveScope) cell { return operand(0, in) })
	}
	now := in.key[e.axis].(string)
	in.since, in.allTime = e.periods[0], true
	if m.periods > 0 {
		in.since = e.periods[max(0, slices.Index(e.periods, now)-m.periods+1)]
	} else if m.grain != "" {
		in.since = startOf(dayOf(now), m.grain)
	}
	if m.choice == "sum" {
		return operand(0, in)
	}
	return e.byPeriod(m.choice, in, func(in naiveScope) cell { return operand(0, in) })
}

func (e *evaluator) offset(m *naiveMetric, in naiveScope, operand func(naiveScope) cell) cell {
	now, grain := dayOf(in.key[e.axis]), cmp.Or(m.grain, e.grain())
	then := now.AddDate(0, 0, -m.periods*map[string]int{"day": 1, "week": 7}[grain])
	if months := map[string]int{"month": 1, "quarter": 3, "year": 12}[grain]; months > 0 {
		first := now.AddDate(0, 0, 1-now.Day()).AddDate(0, -m.periods*months, 0)
		then = first.AddDate(0, 0, min(now.Day(), first.AddDate(0, 1, -1).Day())-1)
	}
	if !slices.Contains(e.periods, then.Format(time.DateOnly)) {
		return nil
	}
	before := operand(e.at(in, then.Format(time.DateOnly)))
	change := subtract(operand(e.at(in, now.Format(time.DateOnly))), before)
	return map[string]cell{"value": before, "delta": change, "growth": divide(change, before)}[m.choice]
}

func (e *evaluator) byPeriod(agg string, in naiveScope, value func(naiveScope) cell) cell {
	var values []*big.Rat
	for _, period := range e.periods {
		if period < in.since || period > in.key[e.axis].(string) {
			continue
		}
		if v, isKnown := value(e.at(in, period)).(*big.Rat); isKnown {
			values = append(values, v)
		}
	}
	return aggregated(agg, values)
}

func (e *evaluator) measure(member string, in naiveScope) cell {
	table, name, _ := strings.Cut(member, ".")
	var values []*big.Rat
	counted := map[*worldRow]bool{}
	for _, row := range e.place(naiveSource{table, in.allTime}) {
		if counted[row.worldRow] || !e.covers(in, row) {
			continue
		}
		switch counted[row.worldRow] = true; {
		case row.n == nil, strings.HasSuffix(name, "_a") && (row.label == nil || *row.label != "a"):
		case name != "times_above":
			values = append(values, number(*row.n))
		case e.above(row.worldRow).n != nil:
			values = append(values, number(*row.n**e.above(row.worldRow).n))
		}
	}
	agg := worldMeasures[name].agg
	switch {
	case name == "rows":
		return number(len(counted))
	case agg == "sum" && values == nil && e.axis >= 0:
		return number(0)
	}
	return aggregated(agg, values)
}

func (e *evaluator) covers(in naiveScope, row placedRow) bool {
	for i, wanted := range in.key {
		switch got := row.key[i]; {
		case wanted == anyValue:
		case wanted == nil || got == nil:
			if wanted != got {
				return false
			}
		case i == e.axis && in.since != "":
			if got.(string) < in.since || got.(string) > wanted.(string) {
				return false
			}
		case compareCells(wanted, got) != 0:
			return false
		}
	}
	return !slices.ContainsFunc(in.filters, func(filter string) bool { return !naiveFilters[filter](e, row.worldRow) })
}

func aggregated(agg string, values []*big.Rat) cell {
	slices.SortFunc(values, (*big.Rat).Cmp)
	sum := new(big.Rat)
	for _, value := range values {
		sum.Add(sum, value)
	}
	switch {
	case agg == "count":
		return number(len(values))
	case agg == "count_distinct":
		return number(len(slices.CompactFunc(values, func(a, b *big.Rat) bool { return a.Cmp(b) == 0 })))
	case values == nil:
		return nil
	}
	return map[string]cell{
		"sum": sum, "avg": divide(sum, number(len(values))), "min": values[0], "max": values[len(values)-1], "median": values[(len(values)-1)/2],
	}[agg]
}

func divide(a, b cell) cell {
	if a == nil || b == nil || b.(*big.Rat).Sign() == 0 {
		return nil
	}
	return new(big.Rat).Quo(a.(*big.Rat), b.(*big.Rat))
}

func subtract(a, b cell) cell {
	if a == nil || b == nil {
		return nil
	}
	return new(big.Rat).Sub(a.(*big.Rat), b.(*big.Rat))
}
