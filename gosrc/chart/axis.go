package chart

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pgjson"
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

// axis has a label for each of its ticks.
type axis struct {
	title     string
	low, high float64
	ticks     []float64
	labels    []string
}

// share is how far along the axis a value lies, from 0 to 1.
func (a *axis) share(value float64) float64 { return (value - a.low) / (a.high - a.low) }

// around returns an axis that holds the sorted values, with at least that margin.
func around(values []float64, margin float64) axis {
	low, high := values[0], values[len(values)-1]
	if low == high && margin == 0 {
		margin = cmp.Or(math.Abs(high)/10, 1)
	}
	// The last two keep the ticks apart where the values differ by next to nothing.
	margin = max(margin, (high-low)/30, math.Abs(high)/1e12, 1/maxValue)
	return axis{low: low - margin, high: high + margin}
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

func (a *axis) markNumbers(values []float64) {
	step, size := roundStep((a.high-a.low)/maxTicks), max(-a.low, a.high)
	if !slices.ContainsFunc(values, func(value float64) bool { return value != math.Trunc(value) }) {
		step = max(step, 1)
	}
	a.ticks = multiples(a.low, a.high, step)
	a.labels = lists.Map(a.ticks, func(value float64) string {
		label := strconv.FormatFloat(value, 'f', max(0, int(math.Ceil(-math.Log10(step)-0.01))), 64)
		if size >= 1e15 || step < 1e-6 {
			label = strconv.FormatFloat(value, 'g', 14, 64)
		}
		for size >= 10_000 && thousands.MatchString(label) { // A year has no comma.
			label = thousands.ReplaceAllString(label, "$1,$2")
		}
		return label
	})
}

// calendar returns round times from about low to about high.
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

// markTimes leaves off the end of the labels for as long as that says nothing.
func (a *axis) markTimes(times []float64, codec *pgjson.Codec) {
	layout := time.DateTime
	if codec.Name == "time" {
		layout = time.TimeOnly
	}
	a.ticks, a.labels = times, lists.Map(times, func(at float64) string {
		seconds, fraction := math.Modf(at)
		return time.Unix(int64(seconds), int64(fraction*1e9)).UTC().Round(time.Microsecond).Format(layout + ".000000")
	})
	for _, end := range []string{"000", ".000", ":00", " 00:00", "-01", "-01"} {
		if slices.ContainsFunc(a.labels, func(label string) bool { return !strings.HasSuffix(label, end) }) {
			break
		}
		a.labels = lists.Map(a.labels, func(label string) string { return strings.TrimSuffix(label, end) })
	}
}
