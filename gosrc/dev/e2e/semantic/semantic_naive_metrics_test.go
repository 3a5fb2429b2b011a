package semantic

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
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
	periodAgg     string
	fillsGaps     bool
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
	// key has the value of each dimension, or anyValue. On an axis, grain is that of the key's period.
	key   []cell
	grain string
	// since, if set, widens the key's period back to this day.
	since string
	// filled makes a sum of nothing 0.
	allTime, filled bool
	filters         []string
}

const anyValue = "*"

// below is the scope of an operand.
func (m *naiveMetric) below(operand int, in naiveScope) naiveScope {
	in.filters = append(slices.Clip(in.filters), m.filter, m.filters[operand])
	return in
}

// leaf is a measure, and the rows that it is asked about.
type leaf struct {
	table, measure string
	naiveScope
}

func (e *evaluator) leaves(m *naiveMetric, in naiveScope) (leaves []leaf) {
	if table, measure, isMeasure := strings.Cut(m.name, "."); isMeasure {
		return []leaf{{table, measure, in}}
	}
	in.allTime = in.allTime || m.isOverTime() && e.axis >= 0
	for i, operand := range m.operands {
		leaves = append(leaves, e.leaves(operand, m.below(i, in))...)
	}
	return leaves
}

func (l leaf) source() naiveSource {
	return naiveSource{l.table, cmp.Or(worldMeasures[l.measure].time, "at"), l.allTime}
}

// shown is the value in a row of the answer.
func (e *evaluator) shown(name string, key []cell) cell {
	m, in := e.metric(name), naiveScope{key: key}
	if e.axis >= 0 {
		in.grain, in.filled = e.grain(), e.groupsOf(e.leaves(m, in))[fmt.Sprint(key)] == nil
		m.walk(false, func(m *naiveMetric, _ bool) { in.filled = in.filled || m.isOverTime() || m.fillsGaps })
	}
	return e.value(m, in)
}

func (e *evaluator) value(m *naiveMetric, in naiveScope) cell {
	id := fmt.Sprint(m.name, in)
	if _, found := e.known[id]; !found {
		e.known[id] = e.compute(m, in)
	}
	return e.known[id]
}

func (e *evaluator) compute(m *naiveMetric, in naiveScope) cell {
	operand := func(i int, in naiveScope) cell { return e.value(m.operands[i], m.below(i, in)) }
	switch {
	case m.kind == "measure":
		return e.measure(e.leaves(m, in)[0])
	case m.kind == "ratio":
		return divide(operand(0, in), operand(1, in))
	case m.kind == "derived":
		return subtract(operand(0, in), operand(1, in))
	case in.since != "":
		return e.byPeriod("sum", m, in)
	case m.kind == "share":
		total := in
		total.key = slices.Clone(in.key)
		for i, dimension := range e.Dimensions {
			if !slices.Contains(m.over, dimension) {
				total.key[i] = anyValue
			}
		}
		return divide(operand(0, in), operand(0, total))
	case e.axis < 0:
		return operand(0, in)
	case !isFinite(in.key[e.axis]):
		return nil
	case m.kind == "offset":
		return e.offset(m, in)
	}
	return e.cumulative(m, in)
}

func (e *evaluator) measure(l leaf) cell {
	var values []*big.Rat
	counted := map[*worldRow]bool{}
	for _, row := range e.candidates(l) {
		if counted[row.worldRow] || !e.covers(l.naiveScope, row) || !e.passes(l, row) || !e.isPicked(l, row) {
			continue
		}
		switch counted[row.worldRow] = true; {
		case row.n == nil:
		case l.measure != "times_above":
			values = append(values, number(*row.n))
		case e.above(row.worldRow).n != nil:
			values = append(values, number(*row.n**e.above(row.worldRow).n))
		}
	}
	agg := worldMeasures[l.measure].agg
	switch {
	case l.measure == "rows":
		return number(len(counted))
	case agg == "sum" && values == nil && l.filled:
		return number(0)
	}
	return aggregated(agg, values)
}

// passes applies the filters of a measure, and of the metrics above it.
func (e *evaluator) passes(l leaf, row placedRow) bool {
	if strings.HasSuffix(l.measure, "_a") && (row.label == nil || *row.label != "a") {
		return false
	}
	return !slices.ContainsFunc(l.filters, func(filter string) bool { return !naiveFilters[filter](e, row.worldRow) })
}

// candidates are a measure's rows, or those from which its snapshot is picked.
func (e *evaluator) candidates(l leaf) []placedRow {
	rows := e.place(l.source())
	if !worldMeasures[l.measure].isSnapshot {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row placedRow) bool { return row.at == nil || !e.passes(l, row) })
}

// isPicked knows two snapshots: closing is the last for each label, and opening_a the first of all.
func (e *evaluator) isPicked(l leaf, row placedRow) bool {
	if !worldMeasures[l.measure].isSnapshot {
		return true
	}
	period := l.naiveScope
	period.key = slices.Clone(l.key)
	for i, dimension := range e.Dimensions {
		if !isTime(dimension) {
			period.key[i] = anyValue
		}
	}
	beats := map[string]func(other placedRow) bool{
		"opening_a": func(other placedRow) bool { return other.at.Before(*row.at) },
		"closing": func(other placedRow) bool {
			return other.at.After(*row.at) && e.dimension(other.worldRow, ".label") == e.dimension(row.worldRow, ".label")
		},
	}[l.measure]
	return !slices.ContainsFunc(e.candidates(l), func(other placedRow) bool { return beats(other) && e.covers(period, other) })
}

func (e *evaluator) covers(in naiveScope, row placedRow) bool {
	for i, wanted := range in.key {
		switch got := row.key[i]; {
		case wanted == anyValue:
		case i == e.axis && in.allTime:
			if !isFinite(row.day) || row.day.(string) < cmp.Or(in.since, wanted.(string)) || row.day.(string) > lastDay(wanted, in.grain) {
				return false
			}
		case wanted == nil || got == nil:
			if wanted != got {
				return false
			}
		case compareCells(wanted, got) != 0:
			return false
		}
	}
	return true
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
