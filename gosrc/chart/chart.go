// Package chart draws a result as a PNG, and refuses one whose picture would mislead.
package chart

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"time"

	"mcp_endpoint/gosrc/export"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
)

const (
	maxSeries = 12
	// maxValue leaves room to subtract any two values.
	maxValue  = 1e300
	shapeHint = "Select x and then numbers, or x, a text that names the series, and one number."
	fewerHint = "Aggregate further, or keep the largest with ORDER BY and a limit."
)

// kinds has the most values that each kind of chart can show, and its word for them.
var kinds = map[string]struct {
	most int
	noun string
}{"bar": {60, "bars"}, "line": {10_000, "points"}, "scatter": {10_000, "points"}, "pie": {12, "slices"}}

// Chart is an export.Writer that gathers rows, and draws them when it is closed.
type Chart struct {
	export.Job
	// PNG is set by Close.
	PNG  []byte
	kind string
	// numbers are the columns that hold values. With named, the second column says which series a row is of.
	numbers []int
	named   bool
	// places has each category's x, counted in the order of the rows. It is nil for an axis of numbers or times.
	places          map[string]float64
	series          []*series
	values, undrawn int
	lacksGlyphs     bool
}

// series has the values at each x, of which only a scatter has several. NaN is a gap.
type series struct {
	name string
	y    map[float64][]float64
	// latest is the x of its last row.
	latest float64
}

// Start checks that the columns can be drawn as that kind of chart.
func Start(kind string, job export.Job) (*Chart, error) {
	c := &Chart{Job: job, kind: kind}
	for i := 1; i < len(job.Columns); i++ {
		if isNumber(job.Columns[i]) {
			c.numbers = append(c.numbers, i)
		}
	}
	c.named = len(job.Columns) == 3 && !isNumber(job.Columns[1])
	switch {
	case c.numbers == nil:
		return nil, fault.New("the result has no number to draw after its first column").WithHint(shapeHint)
	case kind == "pie" && (c.named || len(c.numbers) > 1):
		return nil, fault.New("a pie shows only one series").WithHint("Select a label and one number, or draw a bar chart.")
	case kind == "pie" || !c.hasTimeAxis() && (kind == "bar" || !isNumber(job.Columns[0])):
		c.places = map[string]float64{}
	}
	return c, job.Reserve(drawingMemory)
}

func isNumber(column pg.Column) bool {
	return slices.Contains([]pgjson.Kind{pgjson.Int, pgjson.Decimal, pgjson.Float4, pgjson.Float8}, column.Codec.Kind)
}

func (c *Chart) hasTimeAxis() bool {
	codec := c.Columns[0].Codec
	return codec.Kind == pgjson.Date || codec.Kind == pgjson.Timestamp || codec.Kind == pgjson.Timestamptz || codec.Name == "time"
}

func (c *Chart) Write(cells, texts [][]byte) error {
	// The first two cells may be kept, as a category and as the name of a series.
	err := c.Reserve(len(texts[0]) + len(texts[1]))
	x, limit := c.xOf(cells[0], nameOf(cells[0], texts[0])), kinds[c.kind]
	for n, i := range c.numbers {
		name := c.Columns[i].Name
		if c.named {
			name = nameOf(cells[1], texts[1])
			n = slices.IndexFunc(c.series, func(s *series) bool { return s.name == name })
		}
		if n < 0 || n == len(c.series) {
			n, c.series = len(c.series), append(c.series, &series{name: name, y: map[float64][]float64{}})
		}
		own, y := c.series[n], numberOf(string(texts[i]))
		c.values++
		switch {
		case n >= maxSeries:
			return fault.New("a chart cannot tell more than %d series apart", maxSeries).WithHint("Keep the largest, and add up the others as one.")
		case c.values > limit.most:
			return fault.New("a %s chart cannot show more than %d %s", c.kind, limit.most, limit.noun).WithHint(fewerHint)
		case own.y[x] != nil && c.kind != "scatter":
			return fault.New("x value %.100q is repeated in series %.100q", texts[0], own.name).WithHint("Aggregate to one row for each x, or cast the column that tells the rows apart to text. " + shapeHint)
		case x < own.latest && c.places != nil && c.kind == "line":
			return fault.New("the series have their x values in different orders, as at %.100q", texts[0]).WithHint("Order the rows by the first column.")
		case y < 0 && c.kind == "pie":
			return fault.New("a pie cannot show the negative slice %.100q", texts[0]).WithHint("Draw a bar chart.")
		case math.IsNaN(x) || math.IsNaN(y) && cells[i] != nil:
			c.undrawn++
		}
		if !math.IsNaN(x) {
			own.y[x], own.latest = append(own.y[x], y), x
		}
	}
	return err
}

func nameOf(cell, text []byte) string {
	if cell == nil {
		return "(null)"
	}
	return cmp.Or(string(text), "(empty)")
}

// xOf gives a time as seconds since 1970, and NaN for a value that has no place on the axis.
func (c *Chart) xOf(cell []byte, text string) float64 {
	if c.places != nil {
		c.places[text] = cmp.Or(c.places[text], float64(len(c.places)+1))
		return c.places[text]
	}
	if moment, finite := c.Columns[0].Codec.Value(cell).(time.Time); finite {
		return float64(moment.Unix()) + float64(moment.Nanosecond())/1e9
	}
	if cell != nil && c.Columns[0].Codec.Name == "time" {
		return float64(binary.BigEndian.Uint64(cell)) / 1e6
	}
	return numberOf(text)
}

func numberOf(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.Abs(number) > maxValue {
		return math.NaN()
	}
	return number
}
