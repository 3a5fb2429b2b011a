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

// This file is the naive evaluator's axis, windows and offsets. Days and periods are texts such as 2025-03-01.

var (
	daysIn   = map[string]int{"day": 1, "week": 7}
	monthsIn = map[string]int{"month": 1, "quarter": 3, "year": 12}
)

func dayOf(period cell) time.Time {
	day, _ := time.Parse(time.DateOnly, period.(string))
	return day
}

func isFinite(day cell) bool { return day != nil && !dayOf(day).IsZero() }

// moved goes some periods of a grain ahead. From a day that the other month lacks, it gets to that month's last.
func moved(day cell, periods int, grain string) string {
	from := dayOf(day)
	if monthsIn[grain] == 0 {
		return from.AddDate(0, 0, periods*daysIn[grain]).Format(time.DateOnly)
	}
	first := from.AddDate(0, 0, 1-from.Day()).AddDate(0, periods*monthsIn[grain], 0)
	return first.AddDate(0, 0, min(from.Day(), first.AddDate(0, 1, -1).Day())-1).Format(time.DateOnly)
}

func lastDay(period cell, grain string) string { return moved(moved(period, 1, grain), -1, "day") }

// periodsBetween has those that begin from the first day to the last.
func periodsBetween(first, last, grain string) (periods []cell) {
	for period := startOf(dayOf(first), grain); period <= last; period = moved(period, 1, grain) {
		if period >= first {
			periods = append(periods, period)
		}
	}
	return periods
}

func (e *evaluator) grain() string { return grainOf(e.Dimensions[e.axis]) }

func grainOf(member string) string { return member[strings.LastIndex(member, ".")+1:] }

func isTime(member string) bool { return daysIn[grainOf(member)]+monthsIn[grainOf(member)] > 0 }

func (e *evaluator) findAxis() {
	for _, name := range e.Measures {
		e.metric(name).walk(false, func(m *naiveMetric, below bool) {
			if m.isOverTime() || m.fillsGaps {
				e.axis = slices.IndexFunc(e.Dimensions, isTime)
			}
			isRunningTotal := m.kind == "cumulative" && m.choice == "sum" && m.periods == 0 && m.grain == "" && !below
			if m.isOverTime() && e.axis < 0 && !isRunningTotal {
				e.refusals = append(e.refusals, "exactly one time dimension")
			}
		})
	}
}

// addBounds notes how far a filter on the axis reaches.
func (e *evaluator) addBounds(f questionFilter) {
	lows, highs := f.Values, slices.Clone(f.Values)
	switch f.Op {
	case "gt", "gte":
		highs = nil
	case "lt":
		lows, highs = nil, []string{moved(f.Values[0], -1, "day")}
	case "lte":
		lows = nil
	case "in_range":
		lows, highs = lows[:1], highs[1:]
	case "not_equals", "not_in":
		return
	}
	if lows != nil {
		e.floor = max(e.floor, slices.Min(lows))
	}
	for _, day := range highs {
		e.ceiling = min(cmp.Or(e.ceiling, slices.Max(highs)), slices.Max(highs))
		e.endsInPeriod = e.endsInPeriod || !startsGrain(dayOf(day).AddDate(0, 0, 1), e.grain())
	}
}

// periodsShown returns the groups that the axis adds to the answer, given those that have rows.
func (e *evaluator) periodsShown(withRows map[string][]cell, onAxis []questionFilter) map[string][]cell {
	series := slices.DeleteFunc(slices.Collect(maps.Values(withRows)), func(key []cell) bool { return !isFinite(key[e.axis]) })
	first, last := "9999-01-01", "0001-01-01"
	for _, key := range series {
		first, last = min(first, key[e.axis].(string)), max(last, key[e.axis].(string))
	}
	if e.floor != "" && e.ceiling != "" {
		first = min(first, startOf(dayOf(e.floor), e.grain()))
	}
	if len(e.Dimensions) == 1 {
		series = [][]cell{{nil}}
	}
	shown, today := map[string][]cell{}, time.Now().In(e.zone).Format(time.DateOnly)
	for _, period := range periodsBetween(first, max(last, e.ceiling), e.grain()) {
		days := periodsBetween(period.(string), lastDay(period, e.grain()), "day")
		if slices.ContainsFunc(onAxis, func(f questionFilter) bool { return !slices.ContainsFunc(days, f.admits) }) {
			continue
		}
		for _, key := range series {
			key = e.at(naiveScope{key: key}, period, e.grain()).key
			if period.(string) <= today || withRows[fmt.Sprint(key)] != nil {
				shown[fmt.Sprint(key)] = key
			} else {
				e.features = append(e.features, "future")
			}
		}
	}
	return shown
}

func (e *evaluator) at(in naiveScope, period cell, grain string) naiveScope {
	in.key, in.grain, in.since, in.allTime = slices.Clone(in.key), grain, "", true
	in.key[e.axis] = period
	return in
}

// origin is the first period in which a metric has rows.
func (e *evaluator) origin(m *naiveMetric, in naiveScope) string {
	first := "9999-01-01"
	in.allTime = true
	for _, leaf := range e.leaves(m, in) {
		for _, row := range e.candidates(leaf) {
			if isFinite(row.day) {
				first = min(first, row.day.(string))
			}
		}
	}
	return startOf(dayOf(first), in.grain)
}

func (e *evaluator) offset(m *naiveMetric, in naiveScope) cell {
	in = m.below(0, in)
	now := in.key[e.axis]
	then := moved(now, -m.periods, cmp.Or(m.grain, e.grain()))
	if then < e.origin(m.operands[0], in) {
		return nil
	}
	before := e.value(m.operands[0], e.at(in, then, in.grain))
	change := subtract(e.value(m.operands[0], e.at(in, now, in.grain)), before)
	if m.choice == "growth" && before != nil {
		return divide(change, new(big.Rat).Abs(before.(*big.Rat)))
	}
	return map[string]cell{"value": before, "delta": change}[m.choice]
}

// unitOf is the grain of the periods that a window is made of. Days will do for one that only collects rows.
func (e *evaluator) unitOf(m *naiveMetric, grain string) string {
	length, byValue := cmp.Or(m.grain, e.grain()), m.choice != "sum"
	m.operands[0].walk(false, func(below *naiveMetric, _ bool) { byValue = byValue || below.isOverTime() })
	divides := func(unit string, periods int, whole string) bool {
		return daysIn[unit]*daysIn[whole] > 0 && periods*daysIn[whole]%daysIn[unit] == 0 ||
			monthsIn[unit]*monthsIn[whole] > 0 && periods*monthsIn[whole]%monthsIn[unit] == 0
	}
	switch {
	case m.periodAgg == "first" || m.periodAgg == "average":
	case m.periods > 0 && m.grain == "":
		return grain
	case !byValue, m.periods > 0 && m.choice == "sum" && e.endsInPeriod:
	case m.periods > 0 && m.choice != "sum" && divides(length, 1, grain):
		return length
	case m.grain == "", divides(grain, max(1, m.periods), length):
		return grain
	case m.periods > 0 && divides(length, 1, grain):
		return length
	}
	return "day"
}

func (e *evaluator) cumulative(m *naiveMetric, in naiveScope) cell {
	unit, end := e.unitOf(m, in.grain), lastDay(in.key[e.axis], in.grain)
	periods := periodsBetween(in.key[e.axis].(string), min(end, cmp.Or(e.ceiling, end)), unit)
	switch m.periodAgg {
	case "first":
		return e.window(m, e.at(in, periods[0], unit))
	case "average":
		return aggregatedCells("avg", periods, func(period cell) cell { return e.window(m, e.at(in, period, unit)) })
	}
	return e.window(m, e.at(in, periods[len(periods)-1], unit))
}

func (e *evaluator) window(m *naiveMetric, in naiveScope) cell {
	in = m.below(0, in)
	end, length := lastDay(in.key[e.axis], in.grain), cmp.Or(m.grain, e.grain())
	switch {
	case m.periods > 0 && monthsIn[e.grain()] > 0 && cmp.Or(m.periodAgg, "last") == "last":
		in.since = moved(moved(end, 1, "day"), -m.periods, length)
	case m.periods > 0:
		in.since = moved(moved(end, -m.periods, length), 1, "day")
	case m.grain != "":
		in.since = startOf(dayOf(end), m.grain)
	default:
		in.since = "0001-01-01"
	}
	if m.choice == "sum" {
		return e.value(m.operands[0], in)
	}
	return e.byPeriod(m.choice, m.operands[0], in)
}

func (e *evaluator) byPeriod(agg string, m *naiveMetric, in naiveScope) cell {
	periods := periodsBetween(max(in.since, e.origin(m, in)), in.key[e.axis].(string), in.grain)
	return aggregatedCells(agg, periods, func(period cell) cell { return e.value(m, e.at(in, period, in.grain)) })
}

func aggregatedCells(agg string, periods []cell, value func(period cell) cell) cell {
	var values []*big.Rat
	for _, period := range periods {
		if v, isKnown := value(period).(*big.Rat); isKnown {
			values = append(values, v)
		}
	}
	return aggregated(agg, values)
}
