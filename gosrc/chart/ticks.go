package chart

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/plot"

	"mcp_endpoint/gosrc/lists"
)

const (
	hour, day, month = 3600, 24 * 3600, 30.436875 * 24 * 3600
	// monday is the first one of 1970. Weeks are counted from it.
	monday = 4 * day
	// maxTicks is about the most that an axis of numbers or times has.
	maxTicks = 8
)

var (
	clockSteps = []float64{1, 5, 15, 30, 60, 300, 900, 1800, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 14 * day}
	monthSteps = []float64{1, 3, 6}
	thousands  = regexp.MustCompile(`^(-?\d+)(\d{3})`)
)

// fit sets an axis to hold the sorted values, with at least that margin.
func fit(axis *plot.Axis, values []float64, margin float64) {
	low, high := values[0], values[len(values)-1]
	if low == high && margin == 0 {
		margin = cmp.Or(math.Abs(high)/10, 1)
	}
	// The last two keep the ticks apart where the values differ by next to nothing.
	margin = max(margin, (high-low)/30, math.Abs(high)/1e12, 1/maxValue)
	axis.Min, axis.Max = low-margin, high+margin
}

// roundStep is the next 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	return power * stepOf(least/power, []float64{1, 2, 5}, 10)
}

func stepOf(least float64, steps []float64, otherwise float64) float64 {
	i, _ := slices.BinarySearch(steps, least)
	return append(slices.Clip(steps), otherwise)[i]
}

func multiples(low, high, step float64) (values []float64) {
	for n := int64(math.Ceil(low / step)); float64(n)*step <= high; n++ {
		values = append(values, float64(n)*step)
	}
	return values
}

func numberTicks(axis *plot.Axis, values []float64) plot.ConstantTicks {
	step, size := roundStep((axis.Max-axis.Min)/maxTicks), max(-axis.Min, axis.Max)
	if !slices.ContainsFunc(values, func(value float64) bool { return value != math.Trunc(value) }) {
		step = max(step, 1)
	}
	return lists.Map(multiples(axis.Min, axis.Max, step), func(value float64) plot.Tick {
		label := strconv.FormatFloat(value, 'f', max(0, int(math.Ceil(-math.Log10(step)-0.01))), 64)
		if size >= 1e15 || step < 1e-6 {
			label = strconv.FormatFloat(value, 'g', 14, 64)
		}
		for size >= 10_000 && thousands.MatchString(label) { // A year has no comma.
			label = thousands.ReplaceAllString(label, "$1,$2")
		}
		return plot.Tick{Value: value, Label: label}
	})
}

// calendar returns round times from low to high.
func calendar(low, high float64) []float64 {
	least := (high - low) / maxTicks
	if least <= slices.Max(clockSteps) {
		step := stepOf(least, clockSteps, 0)
		if least < 1 {
			step = roundStep(least)
		}
		return lists.Map(multiples(low-monday, high-monday, step), func(since float64) float64 { return since + monday })
	}
	// Months are counted from the year 0, so that a step of ten years falls on a decade.
	step := stepOf(least/month, monthSteps, 12*roundStep(max(1, least/month/12)))
	return lists.Map(multiples(low/month+1970*12-1, high/month+1970*12+1, step), func(months float64) float64 {
		return float64(time.Date(0, time.Month(months+1), 1, 0, 0, 0, 0, time.UTC).Unix())
	})
}

// timeTicks leaves off the end of the labels for as long as that says nothing.
func timeTicks(times []float64, layout string) plot.ConstantTicks {
	ticks := lists.Map(times, func(at float64) plot.Tick {
		seconds, fraction := math.Modf(at)
		return plot.Tick{Value: at, Label: time.Unix(int64(seconds), int64(fraction*1e9)).UTC().Round(time.Microsecond).Format(layout)}
	})
	for _, end := range []string{"000", ".000", ":00", " 00:00", "-01", "-01"} {
		if slices.ContainsFunc(ticks, func(tick plot.Tick) bool { return !strings.HasSuffix(tick.Label, end) }) {
			break
		}
		for i := range ticks {
			ticks[i].Label = strings.TrimSuffix(ticks[i].Label, end)
		}
	}
	return ticks
}
